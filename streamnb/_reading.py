"""A model with a schema: keeping it, storing it, and putting it in front of the engine."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar

from ._configured import Configured
from ._core.engine import insight
from ._core.engine.context import Context
from ._schema.inference import infer_kinds
from ._schema.reader import RowReader
from ._schema.roles import ROLES, as_used, named_kinds
from ._schema.schema import Column, Schema, take_schema
from ._schema.slips import Slips

_OBSERVED = "observed_label_delay"  # The delay last measured, or None if the user has chosen it.


class Reading(Configured):
    """A model made in Python has no schema, and takes values as they come."""

    _infers_dates: ClassVar[bool] = False
    _sparse_is_absent: ClassVar[bool] = False  # what a sparse frame of words does not store

    _name: ClassVar[str]  # on the command line and in snapshots
    _schema: Schema | None
    _slips: Slips

    def _configure(self, **options: Any) -> None:
        super()._configure(**options)
        self._slips = Slips()
        self._set_schema(None)

    def _start(self, context: Context, makers: Any, kinds: dict[Any, str], *rest: Any) -> None:
        # A date reaches the engine only as the features that stand for it.
        kinds = {name: "ignore" if kind == "datetime" else kind for name, kind in kinds.items()}
        super()._start(context, makers, kinds, *rest)

    def _clear(self) -> None:
        super()._clear()
        self._gate = None  # It holds the features too.

    def _set_schema(self, schema: Schema | None) -> None:
        self._schema = schema
        if schema is None:
            self._metadata.pop("schema", None)
        else:
            self._metadata["schema"] = schema.to_data()
        if schema is None and (self._infers_dates or "datetime" in named_kinds(self).values()):
            schema = Schema(partial=True)
        self._gate = schema and RowReader(self, schema)

    def _take_columns(self, frame: Any) -> None:
        """If the model is new, read rows from now on as a file of this frame would be read."""
        if self.classes_ or self._schema:
            return
        named = named_kinds(self)
        kinds = infer_kinds(
            frame, self._slips.report, dates=self._infers_dates, settled=named, parses=True
        )
        columns = [Column(name, ROLES.get(kind, kind)) for name, kind in kinds.items()]
        if hasattr(self, "kinds") and (texts := {n: k for n, k in kinds.items() if k == "text"}):
            self._configure(**self._option_values() | {"kinds": texts | named})
        used = as_used(self, columns)
        if left_out := [one.name for one in columns if used[one.name].kind != one.kind]:
            self._slips.tell(f"the {self._name} model cannot use {left_out}; the mixed model can")
        if columns:
            self._set_schema(Schema(columns=tuple(columns), partial=True))

    def _event_reader(self) -> RowReader:
        """Events are read as files are, even for a model made in Python."""
        return RowReader(self, self._schema or Schema(), events=True)

    def _take_metadata(self, metadata: dict[str, Any]) -> None:
        self._metadata = dict(metadata)
        self._set_schema(take_schema(self._metadata))

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        self._take_metadata(self._metadata)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "positive" and len(self.classes_) > 1:
            self._slips.check_positive(self)

    def _observe_delay(self, rows: float, tolerance: float = 0) -> None:
        """Follow a measured delay of the labels, unless the user has chosen `label_delay`."""
        current = getattr(self, "label_delay", None)
        measured = current is not None and current == self._metadata.get(_OBSERVED, 0)
        if current is not None and measured and abs(round(rows) - current) > tolerance * current:
            self.label_delay = self._metadata[_OBSERVED] = round(rows)

    def _choose_delay(self, rows: int) -> None:
        """Set the delay as the user's own choice, even if it is 0."""
        self.label_delay = rows
        self._metadata[_OBSERVED] = None

    # What the engine calls.

    def _review(self) -> int:
        return self._slips.after_rows(self) if self._slips else 0

    def _found_nothing(self, x: Any) -> None:
        if self._slips and hasattr(x, "items") and not self._reads_bags:
            self._slips.check_query(self, [name for name, _ in x.items()])

    # For the schema, the consumer and `_inner`.

    def _describe(self) -> list[dict[str, Any]]:
        """Each feature's name, kind and vocabulary size."""
        return insight.describe(self)

    def _kind(self, name: Hashable) -> str | None:
        """The kind that a feature has or will get; None if its first value will decide."""
        return insight.kind_of(self, name)

    def _levels(self, name: Hashable, step: int = 1) -> list[Any]:
        """The levels or tokens of a feature, or one in every `step` of them."""
        return insight.levels(self, name, step)

    def _last_row(self) -> tuple[list[Hashable], tuple[int, int, int, int]]:
        """The features of the row just predicted; its tokens and levels, each all and unknown."""
        return insight.last_row(self)

    def _knows(self, name: Hashable, level: Hashable = None) -> bool:
        """Whether it has learned this feature or, if one is given, this level or token of it."""
        return insight.knows(self, name, level)
