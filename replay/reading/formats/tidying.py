"""Take out the rows that are not data: blanks, repeated headers, and totals at the end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from streamnb._schema.numerals import is_number
from streamnb._schema.spellings import name_key, shown
from streamnb._schema.wording import option

from ..grid import Grid
from ..problems import Problems
from .splitting import LONE_CELL

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|average|mean"
    r"|итого|합계|총계|[合总總][计計])"
    r"( general| général)? ?:?",
    re.IGNORECASE,
)
_RULE = re.compile(r" *:?--+:? *")  # A cell of the line under a Markdown table's header.
_TITLE_LINES = 3  # How far above a repeated header its title may be.


def without_furniture(grid: Grid, header: list[str]) -> Grid:
    """Drop blank rows, and each repeat of the header together with its title."""
    first = header[0]
    openers = {first, "\ufeff" + first, f'\ufeff"{first}"', first.lower(), first.upper()}
    unusual = grid.unusual_rows(*openers if any(header) else ())
    if not unusual:
        return grid
    keys = [name_key(name) for name in header]
    dropped, lone, title_lines = [], [], set[int]()
    for row in unusual:
        cells = grid.row(row)
        filled = [cell for cell in cells if cell.strip()]
        is_rule = len(filled) == len(cells) - 2 > 1 and all(map(_RULE.fullmatch, filled))
        if not filled or is_rule or (len(filled) == 1 and filled[0].startswith("```")):
            dropped.append(row)
        elif [name_key(cell).strip('"') for cell in cells] == keys:
            dropped.append(row)
            title_lines.update(range(grid.lines[row] - _TITLE_LINES, grid.lines[row]))
        elif len(filled) == 1 and cells[0] and len(cells) > 2 and not is_number(cells[0]):
            lone.append(row)
    dropped += [row for row in lone if grid.lines[row] in title_lines]
    faults = [
        (line, cause)
        for line, cause in grid.faults
        if not (line in title_lines and cause.startswith(LONE_CELL))
    ]
    return replace(grid.without(dropped), faults=faults)


def without_totals(
    name: str, grids: Iterable[Grid], problems: Problems, *, announce: bool
) -> Iterator[Grid]:
    """Hold back a row that looks like totals, and drop it if no row follows."""
    held: Grid | None = None
    for grid in grids:
        if len(grid):
            if held is not None:
                yield held
            held = None
            if _is_totals(grid.row(-1)):
                held = replace(grid.take(slice(-1, None)), faults=[])
                grid = grid.take(slice(-1))
        yield grid
    if held is not None and announce:
        word = next(filter(None, held.row(0)))
        problems.warn(
            f"{name}, line {held.lines[0]} looks like a totals row ({shown(word)}) and was left "
            f"out. {option('totals', True)} (it is one) or "
            f"{option('totals', False)} (it is data) settles it"
        )


def _is_totals(cells: list[str]) -> bool:
    word, *rest = [cell for cell in cells if cell] or [""]
    return bool(_TOTAL.fullmatch(word) and rest and all(map(is_number, rest)))
