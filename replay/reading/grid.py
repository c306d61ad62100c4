"""A block of rows of equal width, as every file format delivers them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from . import spans as _spans
from .options import MAX_CELL
from .problems import ReadError

Fault = tuple[int, str]  # the line of a row that could not be read, and the cause
GRID_CELLS = 200_000  # Rows that are mostly blanks or zeros must not fill memory with them.
_Record = TypeVar("_Record")


class BadRow(Exception):
    """A row cannot be read, though those after it can. The message is the cause."""


@dataclass
class Grid:
    """Trimmed cells in one buffer, each row's line number, and the bad rows among them."""

    data: bytes
    spans: NDArray[np.int32]
    lines: NDArray[np.int64]
    faults: list[Fault] = field(default_factory=list)

    @classmethod
    def of(
        cls, rows: list[list[str]], width: int, lines: Sequence[int], faults: Sequence[Fault] = ()
    ) -> Grid:
        return cls(*_spans.gather(rows, width), np.array(lines, np.int64), list(faults))

    @classmethod
    def joined(cls, grids: Sequence[Grid]) -> Grid:
        if len(grids) == 1:
            return grids[0]
        spans, start = [], 0
        for grid in grids:
            spans.append(grid.spans + start)
            start += len(grid.data)
        return cls(
            b"".join(grid.data for grid in grids),
            np.concatenate(spans),
            np.concatenate([grid.lines for grid in grids]),
            [fault for grid in grids for fault in grid.faults],
        )

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: slice | NDArray[np.bool_]) -> Grid:
        """Some of the rows, and all of the faults."""
        return Grid(self.data, self.spans[rows], self.lines[rows], self.faults)

    def without(self, rows: list[int]) -> Grid:
        if not rows:
            return self
        keep = np.ones(len(self), np.bool_)
        keep[rows] = False
        return self.take(keep)

    def check_cells(self, source: str) -> None:
        """Refuse a cell that is over the limit."""
        if len(self.data) > MAX_CELL:
            sizes = (self.spans[..., 1] - self.spans[..., 0]).max(axis=1)
            for row in np.flatnonzero(sizes > MAX_CELL).tolist():
                check_cell(source, int(self.lines[row]), max(map(len, self.row(row))))

    def cell(self, row: int, column: int) -> str:
        start, end = self.spans[row, column].tolist()
        return self.data[start:end].decode()

    def row(self, row: int) -> list[str]:
        return [self.data[start:end].decode() for start, end in self.spans[row].tolist()]

    def sizes(self, column: int) -> NDArray[np.int32]:
        return self.spans[:, column, 1] - self.spans[:, column, 0]

    def strings(self, column: int) -> list[str]:
        return _spans.strings(self.data, self.spans, column)

    def levels(self, column: int) -> tuple[list[str], NDArray[np.int32]]:
        return _spans.levels(self.data, self.spans, column)

    def numbers(self, column: int, decimal: str) -> tuple[NDArray[np.float64], list[int]]:
        return _spans.numbers(self.data, self.spans, column, ord(decimal))

    def unusual_rows(self, *openers: str) -> list[int]:
        return _spans.unusual_rows(self.data, self.spans, tuple(map(str.encode, openers)))


def check_cell(source: str, line: int, size: int) -> None:
    if size > MAX_CELL:
        raise ReadError(
            f"{source}, line {line}: a cell is over the limit of {MAX_CELL:,} characters"
        )


def gathered(
    records: Iterable[tuple[int, _Record]],
    cells_of: Callable[[_Record, int], list[str] | None],
    width: int,
    rows: int = GRID_CELLS,
) -> Iterator[Grid]:
    """Grids of numbered records. `cells_of` may raise `BadRow`, or give None for no row at all."""
    held, lines, faults = list[list[str]](), list[int](), list[Fault]()
    for line, record in records:
        try:
            row = cells_of(record, line)
        except BadRow as error:
            faults.append((line, str(error)))
            continue
        if row is not None:
            held.append(row)
            lines.append(line)
        if len(held) * width >= GRID_CELLS or len(held) == rows:
            yield Grid.of(held, width, lines, faults)
            held, lines, faults = [], [], []
    yield Grid.of(held, width, lines, faults)
