"""How each column is read. A saved model carries this, so later data needs no flags."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .column import AS_ASKED, EMPTY, Column
from .kinds import KINDS
from .wording import option

_VERSION = 1


@dataclass(frozen=True)
class Schema:
    """The target and the other columns. `header` holds all their names, in the file's order.

    A `partial` schema is that of a model made in Python: labels, and the values of columns that
    it does not list, are taken as they come.
    """

    target: str | None = None
    columns: tuple[Column, ...] = ()
    header: tuple[Any, ...] = ()
    missing: tuple[str, ...] | None = None
    fold_spelling: bool = False
    partial: bool = False
    multilabel: bool = False  # whether the target holds sets of labels,
    label_separator: str | None = None  # and what stands between them in a cell
    labels: tuple[str, ...] = field(default=(), compare=False)  # the model's own; never stored

    @property
    def kinds(self) -> dict[Any, str]:
        return {column.name: column.kind for column in self.columns}

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignored"]

    def with_kinds(self, kinds: Mapping[Any, str]) -> Schema:
        """The schema with these kinds asked for, where a column has none or another."""
        columns = {column.name: column for column in self.columns}
        for name, kind in kinds.items():
            old = columns.get(name)
            if old is None or old.kind != kind or old.reason == EMPTY:
                columns[name] = Column(name, kind, AS_ASKED)
        return replace(self, columns=tuple(columns.values()))

    def merged(self, other: Schema, warn: Callable[[str], object]) -> Schema:
        """A schema that reads every column that either model has learned from."""
        if self.partial and not other.partial:
            return other.merged(self, warn)
        if None not in (self.target, other.target) and self.target != other.target:
            warn(f"one predicts the column {other.target!r}, and the other {self.target!r}")
        spelling = set(self.missing or "?"), self.fold_spelling
        if not other.partial and spelling != (set(other.missing or "?"), other.fold_spelling):
            differing = f"{option('missing')} or {option('fold_spelling')}"
            warn(f"they differ in {differing}; those of the first model are kept")
        columns = {column.name: column for column in self.columns}
        for column in other.columns:
            known = columns.get(column.name)
            if known is None or known.reason == EMPTY:
                columns[column.name] = column
            elif known.kind == "ignored" != column.kind:
                warn(f"the later model learned from {column.name!r}, which the first ignores")
            elif column.kind not in (known.kind, "ignored"):
                raise ValueError(
                    f"one reads {column.name!r} as {known.kind}, the other as {column.kind}"
                )
        return replace(self, columns=tuple(columns.values()))

    def to_data(self) -> dict[str, Any]:
        data = {"version": _VERSION, **vars(self), "columns": [*map(vars, self.columns)]}
        data.pop("labels", None)
        return data

    @classmethod
    def from_data(cls, data: Any) -> Schema:
        import msgspec  # It would slow the start of a program that loads nothing.

        try:
            if data["version"] > _VERSION:
                raise ValueError("the model's columns were saved by a newer streamnb: upgrade it")
            schema = msgspec.convert(data, cls, strict=False)
            if unknown := {column.kind for column in schema.columns}.difference(KINDS):
                raise KeyError(*unknown)
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise ValueError(f"the model's record of its columns is corrupt: {error!r}") from error
        return replace(schema, missing=schema.missing and tuple(map(str.strip, schema.missing)))


def take_schema(metadata: dict[str, Any]) -> Schema | None:
    """Remove the schema from a stored model's metadata. Format 1 kept it in two parts."""
    stored = metadata.pop("layout", metadata.pop("schema", None))
    schema = None if stored is None else Schema.from_data(stored)
    if (named := metadata.pop("event_columns", None)) is None:
        return schema
    if not isinstance(named, dict):
        raise ValueError("the model's record of its columns is corrupt")
    return Schema.from_data((schema or Schema()).with_kinds(named).to_data())
