"""JSON Lines: one object a line. A value becomes the text that a CSV file would hold for it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamnb._schema.records import parents_of

from ..grid import GRID_CELLS, Grid
from ..problems import Problems, ReadError
from ..records import Record, RecordGrid, record_grids, record_of
from .base import LineFormat, Opening, has_content
from .json_cells import Scanner
from .keys import first_keys

# Numbers stay text, so that the label 1 and the label "1" are one class.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class JsonLines(LineFormat):
    title = "JSON Lines"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        lines = list(filter(has_content, opening.lines()))
        if lines and (lines[0].strip() == "{" or (len(lines) == 1 and _wraps(lines[0], opening))):
            raise ReadError(
                f"{self.name} is one JSON document, and not an array of rows. Put one object on "
                "each line: if the rows are under a key, with jq -c '.KEY[]'; from pandas, with "
                "orient='records'"
            )
        self.header = first_keys(opening, map(_record, lines))

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        first = next(filter(has_content, lines), "").strip()
        is_object = first == "{" or first.replace(" ", "").startswith(('{"', "{}"))
        return is_object and opening.options.delimiter is None

    def block(self, text: str, line: int, problems: Problems) -> Iterator[Grid]:
        width, lines = len(self.header), text.split("\n")[:-1]
        scanner = Scanner([*self.header, *parents_of(self.header).difference(self.header)], width)
        for start in range(0, len(lines) or 1, most := GRID_CELLS // width + 1):
            part = lines[start : start + most]
            data = "\n".join([*part, ""]).encode("utf-8", "replace")
            cells, spans, others = scanner.scan(data, len(part))
            numbers = np.arange(line + start, line + start + len(part))
            grid = Grid(cells, spans, numbers).without(others)
            grid.check_cells(self.name)
            records = (
                (line + start + at, _record(part[at])) for at in others if has_content(part[at])
            )
            rest = list(record_grids(self.name, records, self.header, problems)) if others else []
            yield _in_order([grid, *rest])


def _in_order(grids: list[Grid]) -> Grid:
    if len(grids) == 1:
        return grids[0]
    lists: dict[int, Any] = {}
    for grid in grids:
        for position, items in grid.lists.items() if isinstance(grid, RecordGrid) else ():
            lists.setdefault(position, []).extend(items)
    order = np.argsort((whole := Grid.joined(grids)).lines)
    return RecordGrid(whole.data, whole.spans[order], whole.lines[order], whole.faults, lists=lists)


def record_in(value: object) -> Record | str:
    """The flat record of a JSON value, or what is wrong with it."""
    return record_of(value) if isinstance(value, dict) else "it is not a JSON object"


def _wraps(line: str, opening: Opening) -> bool:
    """Whether an object has none of the names expected as a key, but has one further in."""
    record, expected = _record(line), opening.request.expected
    if isinstance(record, str) or not record[0].keys().isdisjoint(expected):
        return False
    return any(f'"{name}"' in line for name in expected)


def _record(line: str) -> Record | str:
    try:
        return record_in(DECODER.decode(line))
    except json.JSONDecodeError as error:
        return f"it is not valid JSON: {error.msg} (character {error.colno})"
    except RecursionError:
        return "its JSON is nested too deeply"
