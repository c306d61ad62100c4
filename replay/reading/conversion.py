"""Grids of cells to typed columns. Python code sees only the distinct and the unusual cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb._schema.dates import read_cell
from streamnb._schema.numerals import is_ambiguous, read_number
from streamnb._schema.schema import Column
from streamnb._schema.spellings import Missing

from .formats.sparse import counts_in
from .grid import Grid
from .levels import Levels, warn_of_missing
from .planning import Field, Plan, warn_of_guess
from .problems import Problems, shown
from .records import RecordGrid
from .vectors import read_vectors

_LATE_TYPE = 10  # bad cells in one column, before it is said to have changed type


@dataclass
class Chunk:
    """Consecutive rows of one file, as the models' `..._columns` methods take them.

    A column is a float64 array (NaN is missing) or a list of strings, counts or vectors (None is
    missing). `labels` are those of this chunk in the order first seen, and `codes` each
    row's position among them.
    """

    names: list[str]
    columns: list[Any]
    labels: list[str]
    codes: NDArray[np.int32]
    source: str
    lines: NDArray[np.int64]
    extra: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)


class Converter:
    """Turns the grids of one file into chunks, and reports the rows that it leaves out."""

    def __init__(self, plan: Plan, problems: Problems) -> None:
        self.plan = plan
        self._problems = problems
        self._missing = Missing(plan.layout.missing)
        self._levels: dict[str, Levels] = {}
        self._bad_cells: dict[str, int] = {}

    def chunks(self, grids: Iterable[Grid]) -> Iterator[Chunk]:
        for grid in grids:
            chunk, faults = self._convert(grid)
            if len(chunk):
                yield chunk
            for line, cause in faults:
                self._problems.skip(self.plan.source, line, cause)

    def newly_filled(self, grid: Grid) -> list[str]:
        """The columns that were left out as empty, and have a value in this grid."""
        return [
            name
            for name, position in self.plan.empty.items()
            if grid.sizes(position).any()
            and not all(map(self._missing.as_word, grid.levels(position)[0]))
        ]

    def _convert(self, grid: Grid) -> tuple[Chunk, list[tuple[int, str]]]:
        plan = self.plan
        several = grid.lists.get(plan.target, []) if isinstance(grid, RecordGrid) else []
        labels, codes = self._labels(grid)
        if None in labels:
            labelled = codes != labels.index(None)
            self._problems.unlabelled += len(grid) - int(labelled.sum())
            grid = grid.take(labelled)
        bad = dict.fromkeys(
            np.flatnonzero(np.isin(grid.lines, several)).tolist() if several else (),
            f"{plan.layout.target!r} holds a list, but a row has one label",
        )
        numbers = {
            field.position: self._numbers(grid, field, field.position, bad)
            for field in plan.fields
            if field.column.kind == "numeric" and field.position is not None
        }
        parsers = {"datetime": self._dates, "vector": self._vectors}
        parsed = {
            field.position: parsers[field.column.kind](grid, field.column, field.position, bad)
            for field in plan.fields
            if field.column.kind in parsers and field.position is not None
        }
        faults = sorted(grid.faults + [(int(grid.lines[row]), bad[row]) for row in bad])
        if faults:
            keep = grid.lines < faults[0][0] if self._problems.strict else np.ones(len(grid), bool)
            keep[list(bad)] = False
            grid = grid.take(keep)
            numbers = {position: values[keep] for position, values in numbers.items()}
            parsed = {position: values[keep] for position, values in parsed.items()}
        if faults or None in labels:
            labels, codes = self._labels(grid)
        for name in self.newly_filled(grid):
            self._problems.warn(
                f"{plan.source}: {name!r} was empty in the first rows and is left out, but has "
                f"values between lines {grid.lines[0]} and {grid.lines[-1]}. Name it in "
                "--numeric, --categorical or --text to use it",
                (name, "late values"),
            )
        read: dict[Any, Any] = numbers | {at: values.tolist() for at, values in parsed.items()}
        columns = [
            read[field.position] if field.position in read else self._words(grid, field)
            for field in plan.fields
        ]
        names = [field.column.name for field in plan.fields]
        extra = {key: grid.strings(position) for key, position in plan.extra.items()}
        return Chunk(names, columns, labels, codes, plan.source, grid.lines, extra), faults

    def _labels(self, grid: Grid) -> tuple[list[Any], NDArray[np.int32]]:
        if self.plan.target is None:
            return [], np.empty(0, np.int32)
        cells, codes = grid.levels(self.plan.target)
        words = self._levels_of(Column(str(self.plan.layout.target), "categorical"))
        positions: dict[str | None, int] = {}
        merged = [positions.setdefault(words[cell], len(positions)) for cell in cells]
        if len(positions) < len(cells):
            codes = np.array(merged, np.int32)[codes]
        return list(positions), codes

    def _levels_of(self, column: Column) -> Levels:
        if column.name not in self._levels:
            self._levels[column.name] = Levels(column, self.plan.layout, self._problems)
        return self._levels[column.name]

    def _words(self, grid: Grid, field: Field) -> Any:
        column, position = field.column, field.position
        if position is None:
            return np.full(len(grid), np.nan) if column.kind == "numeric" else [None] * len(grid)
        if column.kind == "categorical":
            cells, codes = grid.levels(position)
            levels = list(map(self._levels_of(column).__getitem__, cells))
            return np.array(levels, object)[codes].tolist()
        if column.kind == "counts":
            return counts_in(grid.strings(position), self.plan.source, column.name)
        texts: list[Any] = grid.strings(position)
        for row in np.flatnonzero(grid.sizes(position) <= self._missing.longest).tolist():
            if self._missing.as_word(texts[row]):
                warn_of_missing(self._problems, column.name, texts[row], self._missing)
                texts[row] = None
        return texts

    def _numbers(
        self, grid: Grid, field: Field, position: int, bad: dict[int, str]
    ) -> NDArray[np.float64]:
        values, odd = grid.numbers(position, field.decimal)
        for row in odd:
            cell = grid.cell(row, position)
            if not self._missing.as_number(cell):
                value = self._number(cell, field)
                if value is None:
                    bad.setdefault(row, self._not_a_number(cell, field, int(grid.lines[row])))
                else:
                    values[row] = value
        for code in self._missing.codes(field.decimal):
            values[values == code] = np.nan
        return values

    def _dates(self, grid: Grid, column: Column, position: int, bad: dict[int, str]) -> Any:
        """The moments in ISO 8601, so that nothing later depends on how the file wrote them."""
        cells, codes = grid.levels(position)
        moments = np.full(len(cells), None, object)
        for code, cell in enumerate(cells):
            if self._missing.as_number(cell):
                continue
            try:
                moment = read_cell(cell, column, self._problems.warn)
            except ValueError as error:
                for row in np.flatnonzero(codes == code).tolist():
                    bad.setdefault(row, str(error))
            else:
                moments[code] = moment and moment.isoformat()
        return moments[codes]

    def _vectors(self, grid: Grid, column: Column, position: int, bad: dict[int, str]) -> Any:
        return read_vectors(grid.strings(position), column, self._missing, bad)

    def _number(self, cell: str, field: Field) -> float | None:
        decimal = field.decimal
        number = read_number(cell, decimal)
        if not field.settled and ("," in cell or "." in cell):
            if number is None:
                decimal = _other(decimal)
                number = read_number(cell, decimal)
            if (
                number
                and (decimal == "," or "," in cell)
                and (decimal != field.decimal or is_ambiguous(cell))
            ):
                warn_of_guess(self._problems, self.plan.source, field.column.name, cell, decimal)
        return number.value if number and number.unit in ("", field.column.unit) else None

    def _not_a_number(self, cell: str, field: Field, line: int) -> str:
        name = field.column.name
        self._bad_cells[name] = self._bad_cells.get(name, 0) + 1
        if self._bad_cells[name] == _LATE_TYPE:
            self._problems.warn(
                f"{self.plan.source}: {name!r} is read as numbers but by line {line} has held "
                f"{_LATE_TYPE} other values, and each such row is skipped. If the column changes "
                f"type, use --categorical {name!r}; --missing names a spelling of a missing value",
                (name, "late type"),
            )
        cause = f"{shown(cell)} in {name!r} is not a finite number"
        other = read_number(cell, _other(field.decimal))
        if other and not other.unit:
            return f"{cause} with {field.decimal!r} as the decimal mark (see --decimal)"
        return f"{cause} (see --missing and --categorical)"


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."
