"""How each column is read. A saved model carries this, so later data needs no flags."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

KINDS = ("numeric", "categorical", "text", "datetime", "vector", "counts", "ignored")
EMPTY = "empty"  # The reason of a column that is ignored only for want of values.
AS_ASKED = "as asked"  # The reason of a column whose kind was given by a flag.
DECLARED = "as declared"  # And of one whose kind was given by its file.
_VERSION = 1


@dataclass(frozen=True)
class Column:
    """One column other than the target. What is None has not shown in the data."""

    name: str
    kind: str
    reason: str = ""
    decimal: str | None = None
    unit: str = ""
    percent: bool | None = None
    date_order: str | None = None
    unspaced: bool = False  # Whether its text has no spaces between words.
    length: int | None = None  # of its vectors


class Kinds(dict[str, str]):
    """Each column's kind. `columns` has the rest of what is known of them."""

    columns: tuple[Column, ...] = ()


def columns_of(kinds: Mapping[str, str]) -> Iterable[Column]:
    """The columns behind `Schema.kinds`. Those of any other mapping count as asked for."""
    if isinstance(kinds, Kinds):
        return kinds.columns
    return [Column(name, kind, AS_ASKED) for name, kind in kinds.items()]


@dataclass(frozen=True)
class Schema:
    """The target and the other columns. `header` holds all their names, in the file's order.

    A `partial` schema is that of a model made in Python: labels, and the values of columns that
    it does not list, are taken as they come.
    """

    target: str | None = None
    columns: tuple[Column, ...] = ()
    header: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None
    fold_spelling: bool = False
    partial: bool = False
    labels: tuple[str, ...] = field(default=(), compare=False)  # the model's own; never stored

    @property
    def kinds(self) -> Kinds:
        kinds = Kinds({column.name: column.kind for column in self.columns})
        kinds.columns = self.columns
        return kinds

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignored"]

    def with_kinds(self, kinds: Mapping[Any, str]) -> Schema:
        """The schema with these kinds asked for, where a column has none or another."""
        columns = {column.name: column for column in self.columns}
        for column in columns_of(kinds):
            old = columns.get(column.name)
            if old is None or old.kind != column.kind or old.reason == EMPTY:
                columns[column.name] = column
        return replace(self, columns=tuple(columns.values()))

    def merged(self, other: Schema, warn: Callable[[str], object]) -> Schema:
        """A schema that reads every column that either model has learned from."""
        if self.partial and not other.partial:
            return other.merged(self, warn)
        if None not in (self.target, other.target) and self.target != other.target:
            warn(f"one predicts the column {other.target!r}, and the other {self.target!r}")
        spelling = set(self.missing or "?"), self.fold_spelling
        if not other.partial and spelling != (set(other.missing or "?"), other.fold_spelling):
            warn("they differ in --missing or --fold-spelling; those of the first model are kept")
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
        del data["labels"]
        return data

    @classmethod
    def from_data(cls, data: Any) -> Schema:
        try:
            if data["version"] > _VERSION:
                raise ValueError("the model's columns were saved by a newer streamnb: upgrade it")
            columns = tuple(Column(**column) for column in data["columns"])
            if unknown := {column.kind for column in columns}.difference(KINDS):
                raise KeyError(*unknown)
            missing = None if data["missing"] is None else tuple(map(str.strip, data["missing"]))
            spelling = missing, data["fold_spelling"], data.get("partial", False)
            return cls(data["target"], columns, tuple(data["header"]), *spelling)
        except (KeyError, TypeError) as error:
            raise ValueError(f"the model's record of its columns is corrupt: {error!r}") from error


def take_schema(metadata: dict[str, Any]) -> Schema | None:
    """Remove the schema from a stored model's metadata. Format 1 kept it in two parts."""
    stored = metadata.pop("layout", metadata.pop("schema", None))
    schema = None if stored is None else Schema.from_data(stored)
    if (named := metadata.pop("event_columns", None)) is None:
        return schema
    if not isinstance(named, dict):
        raise ValueError("the model's record of its columns is corrupt")
    return Schema.from_data((schema or Schema()).with_kinds(named).to_data())
