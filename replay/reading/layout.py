"""How each column is read. A saved model carries this, so later files need no flags."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .problems import ReadError

KINDS = ("numeric", "categorical", "text", "counts", "ignored")
EMPTY = "empty"  # The reason of a column that is ignored only for want of values.
AS_ASKED = "as asked"  # The reason of a column whose kind was given by a flag.
DECLARED = "as declared"  # And of one whose kind was given by its file.
_VERSION = 1


@dataclass(frozen=True)
class Column:
    """One column other than the target. `decimal` and `percent` are None until data shows them."""

    name: str
    kind: str
    reason: str = ""
    decimal: str | None = None
    unit: str = ""
    percent: bool | None = None


@dataclass(frozen=True)
class Layout:
    """The target and the other columns. `header` holds all their names, in the file's order."""

    target: str | None
    columns: tuple[Column, ...]
    header: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None
    fold_spelling: bool = False

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns}

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignored"]

    def to_data(self) -> dict[str, Any]:
        return {"version": _VERSION, **asdict(self)}

    @classmethod
    def from_data(cls, data: Any) -> Layout:
        try:
            if data["version"] > _VERSION:
                raise ReadError("the model's columns were saved by a newer streamnb: upgrade it")
            columns = tuple(Column(**column) for column in data["columns"])
            if unknown := {column.kind for column in columns}.difference(KINDS):
                raise KeyError(*unknown)
            missing = None if data["missing"] is None else tuple(data["missing"])
            header = tuple(data["header"])
            return cls(data["target"], columns, header, missing, data["fold_spelling"])
        except (KeyError, TypeError) as error:
            raise ReadError(f"the model's record of its columns is corrupt: {error!r}") from error
