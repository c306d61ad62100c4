"""What the formats with nested records share: records in, grids out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from streamnb._schema.records import cell_text, flatten

from .grid import Fault, Grid
from .options import MAX_CELL
from .problems import Problems, ReadError, shown

Record = tuple[dict[str, str], list[str]]  # the cells by name, and the names of those with lists


@dataclass
class RecordGrid(Grid):
    """`lists` gives, by a column's position, the lines whose cell was a list of several items."""

    lists: dict[Any, list[int]] = field(default_factory=dict)


def record_of(value: Mapping[str, Any]) -> Record:
    """A nested record's cells. Raises ValueError with what is wrong with it."""
    cells, lists = flatten(value), []
    for name, cell in cells.items():
        if type(cell) is not str:
            cells[name] = cell_text(cell)
            if isinstance(cell, list) and len(cell) > 1:
                lists.append(name)
    return cells, lists


def record_grids(
    source: str, records: Iterable[tuple[int, Record | str]], names: list[str], problems: Problems
) -> Iterator[Grid]:
    """Grids with these columns, from each line's number and its record or its fault."""
    positions = {name: position for position, name in enumerate(names)}
    most_rows = max(1, 200_000 // len(names))  # Sparse records must not fill memory with blanks.
    records, more = iter(records), True
    while more:
        rows: list[list[str]] = []
        lines: list[int] = []
        faults: list[Fault] = []
        lists: dict[int, list[int]] = {}
        for line, record in records:
            if isinstance(record, str):
                faults.append((line, record))
                continue
            cells, several = record
            if not cells.keys() <= positions.keys():
                late = [key for key, cell in cells.items() if cell and key not in positions]
                _warn_of_keys(source, line, late, problems)
            for name in several:
                lists.setdefault(positions.get(name, -1), []).append(line)
            rows.append([cells.get(name, "") for name in names])
            lines.append(line)
            if len(rows) == most_rows:
                break
        else:
            more = False
        grid = Grid.of(rows, len(names), lines, faults)
        if len(grid.data) > MAX_CELL:
            _check_sizes(source, rows, lines)
        yield RecordGrid(grid.data, grid.spans, grid.lines, grid.faults, lists=lists)


def _check_sizes(source: str, rows: list[list[str]], lines: list[int]) -> None:
    for line, row in zip(lines, rows, strict=True):
        if max(map(len, row)) > MAX_CELL:
            raise ReadError(
                f"{source}, line {line}: a value is over the limit of {MAX_CELL:,} characters"
            )


def _warn_of_keys(source: str, line: int, keys: list[str], problems: Problems) -> None:
    for key in keys:
        problems.warn(
            f"{source}, line {line}: the key {shown(key)} was not in the first rows, so it is "
            "left out. Name it in --numeric, --categorical or --text to use it",
            ("late key", key),
        )
