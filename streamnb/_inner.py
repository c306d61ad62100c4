"""All that `streamnb.replay` may use of the library beyond its public names and its schema.

None of this is public. The consumer's counterpart is `streamnb.consume._inner`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ._answers import Answering
from ._atomic import replacing
from ._classifier import Classifier, zeros
from ._core.batch import loops
from ._core.batch.rows import Columns, Rows, WholeRows
from ._core.engine.engine import decide
from ._registry import DEFAULT_MODEL, MODELS
from ._schema.roles import layout_of
from ._schema.schema import Schema
from ._schema.spellings import fold, tidy
from ._snapshot import is_snapshot

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Answering",
    "Classifier",
    "Inner",
    "decide",
    "is_snapshot",
    "replacing",
]


class Inner:
    """A model as the application sees it.

    A chunk is named columns (arrays of doubles, or lists), or with no names a single list of
    whole rows. Its labels are int32 `codes` into `labels`.
    """

    def __init__(self, model: Classifier) -> None:
        self._model = model
        self.name = model._name
        self.reads_bags = model._reads_bags  # whether a whole row is one bag of tokens
        self.tunable = model._tunable  # the options that can be assigned
        self.metadata = model._metadata  # the application's notes, saved with the model
        self.schema = model._schema
        self.infers_dates = model._infers_dates

    def freeze(self) -> None:
        """Make the model what `frozen()` returns, without the cost of a copy."""
        self._model._freeze()

    def settle(self) -> None:
        """Make the model answer as `frozen()` would, until it learns again."""
        if hasattr(self._model, "_settle"):
            self._model._settle()

    def set_schema(self, schema: Schema) -> None:
        self._model._set_schema(schema)
        self.schema = schema

    def take_columns(self, frame: Any) -> None:
        """If the model is new, have it read rows as a file of this frame would be read."""
        self._model._take_columns(frame)

    def layout(self) -> Schema:
        """How to read a file for this model: its schema, and what it has learned besides."""
        return layout_of(self._model)

    def role(self, column: str) -> str | None:
        """The kind that a column is read as, if that is settled."""
        return self._model._event_reader().role(column)

    def label(self, text: str) -> Hashable:
        """The model's own label for one that the user has typed."""
        word = fold(text) if self.schema and self.schema.fold_spelling else tidy(text)
        return self._model._event_reader().labels()[word]

    def report_slips(self, report: Callable[[str], object]) -> None:
        """Have the model's warnings given to `report`, and not as a `DataWarning`."""
        self._model._slips.report = report

    def observe_delay(self, rows: float) -> None:
        self._model._observe_delay(rows)

    def choose_delay(self, rows: int) -> None:
        self._model._choose_delay(rows)

    def options(self) -> dict[str, Any]:
        return self._model._option_values()

    def features(self) -> list[dict[str, Any]]:
        """Each feature's name, kind and vocabulary size."""
        return self._model._describe()

    def levels(self, feature: Hashable) -> list[Any]:
        return self._model._levels(feature)

    def expect(self, rows: Sequence[Any]) -> None:
        """Encode together the texts of rows that will come one by one."""
        self._model._expect(WholeRows(rows))

    def learn_columns(
        self, names: Sequence[Any] | None, columns: Sequence[Any], labels: Sequence[Any], codes: Any
    ) -> None:
        loops.learn(self._model, _chunk(names, columns, len(codes)), labels, codes)

    def predict_columns(
        self, names: Sequence[Any] | None, columns: Sequence[Any], n_rows: int
    ) -> tuple[Any, Any]:
        """The probabilities and each row's predicted class, both by the order of `classes_`."""
        return self._model._predict_rows(_chunk(names, columns, n_rows))[1:]

    def prequential_columns(
        self, names: Sequence[Any] | None, columns: Sequence[Any], labels: Sequence[Any], codes: Any
    ) -> tuple[Any, Any, list[tuple[int, Exception]]]:
        """Test, then train, row by row. `labels` includes `classes_`, and orders the results."""
        rows = _chunk(names, columns, len(codes))
        probabilities, best, refused = loops.prequential(self._model, rows, labels, codes, zeros)
        return probabilities.reshape(rows.size, len(labels)), best, refused


def _chunk(names: Sequence[Any] | None, columns: Sequence[Any], size: int) -> Rows:
    return WholeRows(columns[0]) if names is None else Columns(names, columns, size)
