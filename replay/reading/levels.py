"""The cells of a categorical column or of the target, as levels."""

from __future__ import annotations

from streamnb._schema.numerals import is_number
from streamnb._schema.schema import AS_ASKED, DECLARED, Column
from streamnb._schema.schema import Schema as Layout
from streamnb._schema.spellings import Missing, Spellings, fold, lookalike_warning, read_level

from .problems import Problems, shown

_REMEMBERED = 5_000  # distinct cells a column, which bounds memory
_MANY_NUMBERS = 100


class Levels(dict[str, str | None]):
    """Maps a cell to its level, or to None. A cell is examined when it is first looked up."""

    def __init__(self, column: Column, layout: Layout, problems: Problems) -> None:
        self._name, self._problems = column.name, problems
        self._is_target = column.name == layout.target
        self._missing = Missing(layout.missing)
        self._fold = layout.fold_spelling
        self._own = Spellings(layout.labels if self._is_target else (), self._fold)
        self._lookalikes = Lookalikes(column.name, problems)
        self._numbers = None if column.reason in (AS_ASKED, DECLARED) else 0

    def __missing__(self, cell: str) -> str | None:
        level = cell if cell in self._own else read_level(cell, self._missing, self._fold)
        if level is None:
            warn_of_missing(self._problems, self._name, cell, self._missing, self._is_target)
        else:
            level = str(self._own[level])
        if len(self) < _REMEMBERED:
            self[cell] = level
            if level and not self._is_target:
                self._examine(level)
        return level

    def _examine(self, level: str) -> None:
        self._lookalikes.add(level)
        if self._numbers is not None and level[-1].isdigit() and is_number(level):
            self._numbers += 1
            if self._numbers >= max(_MANY_NUMBERS, 0.9 * len(self)):
                self._numbers = None
                self._problems.warn(
                    f"{self._name!r} is read as levels but has come to hold many numbers, such "
                    f"as {shown(level)}. --numeric {self._name!r} reads it as numbers",
                    (self._name, "late type"),
                )


class Lookalikes:
    """Warns of two values of a column that differ only in their spelling."""

    def __init__(self, name: str, problems: Problems) -> None:
        self._name, self._problems = name, problems
        self._first: dict[str, str] = {}

    def add(self, value: str) -> None:
        if (first := self._first.setdefault(fold(value), value)) != value:
            self._problems.warn(
                lookalike_warning(self._name, first, value), (self._name, "lookalikes")
            )


def warn_of_missing(
    problems: Problems, name: str, cell: str, missing: Missing, is_target: bool = False
) -> None:
    """Announce a usual spelling of "missing" that could be a real value, such as NA."""
    if doubt := missing.doubt(name, cell, is_label=is_target):
        problems.warn(doubt, (name, "missing", cell.lower()))
