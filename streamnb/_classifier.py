"""What every model offers beyond the engine's per-event methods."""

from __future__ import annotations

import copy
import os
import sys
from numbers import Integral
from typing import Any, Self

from river import base

from . import _options, _snapshot
from ._atomic import replacing
from ._core.batch import loops
from ._core.batch.rows import Rows
from ._core.engine import insight, state
from ._explain import Contribution, Evidence, as_table
from ._reading import Reading
from ._schema.schema import Schema
from ._tokenizer import Tokenizer


class Classifier(Reading, base.Classifier):  # type: ignore[misc]
    """The base of every streamnb model."""

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, with one weight or one per row. One bad row refuses them all.

        `X` is a pandas, polars or Arrow table, a numpy array, a scipy.sparse matrix, or a list of
        rows. The columns of an array or matrix are named 0, 1, 2 and so on.
        """
        from . import _batches  # numpy and narwhals are slow to import

        schema = self._schema
        if coded := _batches.coded_columns(X, self):
            self._set_schema((schema or Schema(partial=True)).with_kinds(coded))
        try:
            rows, names = _batches.to_rows(X, self)
            labels, codes = _batches.to_labels(y, self._gate)
            loops.learn(self, rows, labels, codes, _batches.to_weights(w, rows.size))
        except BaseException:
            if coded:
                self._set_schema(schema)
            raise
        self._slips.after_batch(self, rows.size, names)

    def predict_many(self, X: Any) -> Any:
        """Each row's `predict_one`: a series for a frame, otherwise an array."""
        from . import _batches

        labels, _, best = self._predict_rows(self._rows(X), probabilities=False)
        return _batches.label_column(X, labels, best)

    def predict_proba_many(self, X: Any) -> Any:
        """One column per class, in the order of `classes_`: a frame like `X`, or an array."""
        from . import _batches

        labels, probabilities, _ = self._predict_rows(self._rows(X))
        return _batches.probability_table(X, labels, probabilities)

    def merge(self, other: Self) -> None:
        """Take in `other`, as if its rows had been learned after this model's."""
        if not isinstance(other, Classifier) or other._name != self._name:
            raise (ValueError if isinstance(other, Classifier) else TypeError)(
                f"cannot merge {type(other).__name__} into {type(self).__name__}"
            )
        for name in self._option_names:
            ours, theirs = getattr(self, name), getattr(other, name)
            if name not in _FREE_IN_MERGE and _meaning(name, ours) != _meaning(name, theirs):
                raise ValueError(f"cannot merge: {name} differs ({ours!r:.99} and {theirs!r:.99})")
        schema = self._schema or other._schema
        if self._schema and other._schema:
            schema = self._schema.merged(other._schema, self._slips.report)
        state.merge(self, copy.copy(other) if other is self else other)
        self._set_schema(schema)

    def frozen(self) -> Self:
        """A read-only copy, for answering many rows without learning from them."""
        twin = copy.deepcopy(self)
        twin._freeze()
        return twin

    def explain_one(self, x: Any) -> list[Contribution]:
        """Tuples (feature, value, scores) that add up to `joint_log_likelihood`, prior first."""
        return [Contribution(*part) for part in insight.explain(self, x)]

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table of text."""
        return as_table(self.explain_one(x), self.predict_proba_one(x))

    def strongest_evidence(self, n: int = 10) -> dict[Any, list[Evidence]]:
        """For each label, the `n` tuples (feature, value, strength) that speak most for it."""
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number from 0, got {n!r}")
        return {
            label: sorted(
                (Evidence(*item) for item in found if item[2] > 0), key=lambda item: -item.strength
            )[:n]
            for label, found in insight.evidence(self, min(int(n), sys.maxsize)).items()
        }

    def to_bytes(self) -> bytes:
        """A snapshot for `streamnb.from_bytes`. It holds data only, so no function of yours."""
        return _snapshot.encode(self, self._name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot for `streamnb.load`. The file is replaced atomically."""
        with replacing(path) as file:
            file.write(self.to_bytes())

    def _repr_html_(self) -> str:
        from ._summary import as_html

        return as_html(self)

    # For river.

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same options: empty, unless `include_attributes` is set."""
        if not include_attributes:
            return super().clone(new_params)
        twin = copy.deepcopy(self)
        for name, value in (new_params or {}).items():
            if name not in self._option_names:
                raise TypeError(f"{type(self).__name__} has no option {name!r}")
            setattr(twin, name, value)
        return twin

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self._tunable.intersection(self._option_names))

    # For the consumer and `_inner`.

    def _rows(self, X: Any) -> Rows:
        from . import _batches

        rows, names = _batches.to_rows(X, self)
        self._slips.check_query(self, names or (), batch=True)
        return rows

    def _predict_rows(
        self, rows: Rows, probabilities: bool = True, normalised: bool = True
    ) -> tuple[list[Any], Any, Any]:
        labels, flat, best = loops.predict(self, rows, zeros, probabilities, normalised)
        return labels, flat.reshape(rows.size, len(labels) * probabilities), best


_FREE_IN_MERGE = _options.LIMITS | {"label_delay", "order", "positive", "threshold"}


def _meaning(name: str, value: Any) -> Any:
    """An option's value, with different spellings of one setting made equal."""
    if name in ("classes", "vocabulary"):
        return value and set(value)
    if name == "encoder":  # Functions are compared by what they give.
        return getattr(value, "identity", callable(value))
    if name == "kinds":
        return value or {}
    return Tokenizer() if name == "tokenizer" and value is None else value


def zeros(count: int, dtype: str) -> Any:
    import numpy as np

    return np.zeros(count, dtype)
