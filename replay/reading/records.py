"""What the formats with nested records share: records in, grids out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from streamnb._schema.records import cell_text, flatten
from streamnb._schema.spellings import shown
from streamnb._schema.wording import option

from .grid import BadRow, Grid, gathered
from .problems import Problems

Record = tuple[dict[str, str], dict[str, list[Any]]]  # the cells by name, and those that were lists


@dataclass
class RecordGrid(Grid):
    """`lists` gives, by a column's position, the line and items of each cell that was a list."""

    lists: dict[Any, Iterable[tuple[int, list[Any]]]] = field(default_factory=dict)


def record_of(value: Mapping[str, Any]) -> Record | str:
    """A nested record's cells, or what is wrong with it."""
    if set(map(type, value.values())) == {str}:
        return dict(value), {}
    try:
        cells, lists = flatten(value), {}
    except ValueError as error:
        return str(error)
    for name, cell in cells.items():
        if type(cell) is not str:
            cells[name] = cell_text(cell)
            if isinstance(cell, list):
                lists[name] = cell
    return cells, lists


def record_grids(
    source: str, records: Iterable[tuple[int, Record | str]], names: list[str], problems: Problems
) -> Iterator[Grid]:
    """Grids with these columns, from each line's number and its record or its fault."""
    positions = {name: position for position, name in enumerate(names)}
    lists: dict[int, Any] = {}

    def cells_of(record: Record | str, line: int) -> list[str]:
        if isinstance(record, str):
            raise BadRow(record)
        cells, several = record
        if not cells.keys() <= positions.keys():
            late = [key for key, cell in cells.items() if cell and key not in positions]
            _warn_of_keys(source, line, late, problems)
        for name, items in several.items():
            lists.setdefault(positions.get(name, -1), []).append((line, items))
        return list(map(cells.get, names, repeat("")))

    for grid in gathered(records, cells_of, len(names)):
        grid.check_cells(source)
        yield RecordGrid(grid.data, grid.spans, grid.lines, grid.faults, lists=lists)
        lists = {}


def _warn_of_keys(source: str, line: int, keys: list[str], problems: Problems) -> None:
    for key in keys:
        problems.warn(
            f"{source}, line {line}: the key {shown(key)} was not in the first rows, so it is "
            f"left out. Name it in {option('kinds')} to use it",
            ("late key", key),
        )
