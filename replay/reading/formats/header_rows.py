"""Rows under the names that still describe the columns: a survey's questions, ids or units."""

from __future__ import annotations

from streamnb._schema.dates import look_like_dates
from streamnb._schema.numerals import is_number
from streamnb._schema.spellings import Missing

_MOST = 3
_ENOUGH = 20  # rows, before a level's absence from them says anything


def further_header_rows(header: list[str], body: list[list[str]]) -> int:
    """How many of the first rows stand out from the rest in every column that can show it."""
    for count in range(min(_MOST, len(body)), 0, -1):
        rows, below = body[:count], body[count:]
        if all(cell.startswith('{"ImportId":') for cell in rows[-1] if cell):  # from Qualtrics
            return count
        if all(row != header and _stands_out(row, below) for row in rows):
            return count
    return 0


def _stands_out(row: list[str], below: list[list[str]]) -> bool:
    missing, signs = Missing(), 0
    for position, cell in enumerate(row[:200]):
        if missing.as_number(cell) or not cell.strip(":- "):
            continue
        values = [each[position] for each in below if position < len(each)]
        values = [value for value in values if not missing.as_number(value)]
        if cell in values or is_number(cell) or look_like_dates([cell]):
            return False
        if len(values) < 2 or (cell[0].isdigit() and len(cell) < 12):
            continue
        is_wordy = len(cell.split()) > 2 * max(len(value.split()) for value in values)
        recur = 2 * len(set(values)) <= len(values)
        if all(map(is_number, values[:_ENOUGH])) or look_like_dates(values):
            signs += 1 + is_wordy
        elif recur and (is_wordy or cell.endswith("?") or len(values) >= _ENOUGH):
            signs += 1 + cell.endswith("?")
    return signs >= 2
