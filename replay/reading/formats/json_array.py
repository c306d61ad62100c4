"""One JSON array of objects, read an object at a time. A row's number stands in for its line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain

from streamnb._schema.spellings import shown

from ..grid import Grid
from ..options import LOOK_ROWS, LOOK_SIZE, MAX_LINE
from ..problems import ReadError
from ..records import Record, record_grids
from .base import Format, Opening
from .json_lines import DECODER, record_in
from .keys import first_keys

_NOTHING = r"(?:\s++|(?:```|#|//)[^\n]*+(?:\n|\Z))*+"  # Blanks, comments and code fences.
_MARK = re.compile(r"\S")
_CUT_WORD = 12  # characters; a fault this near the end of the text may be only that: tru, \ud83


class JsonArray(Format):
    title = "JSON"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        self.header = first_keys(opening, self._first_records(opening))

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        start = ""
        for piece in () if opening.options.delimiter else opening.peek():
            start += piece
            if len(start) > LOOK_SIZE or not re.fullmatch(rf"{_NOTHING}(\[\s*|[`/]{{,2}})", start):
                break
        return bool(re.match(rf"{_NOTHING}\[\s*[][{{]", start))

    def rows(self, opening: Opening) -> Iterator[Grid]:
        row = 1
        for values, _ in self._values(opening.read()):
            records = enumerate(map(record_in, values), row)
            yield from record_grids(self.name, records, self.header, opening.problems)
            row += len(values)

    def _first_records(self, opening: Opening) -> Iterator[Record | str]:
        rows = 0
        for values, size in self._values(opening.peek()):
            yield from map(record_in, values[: LOOK_ROWS - rows])
            rows += len(values)
            if rows >= LOOK_ROWS or (rows and (size > LOOK_SIZE or opening.source.overdue)):
                return

    def _values(self, pieces: Iterator[str]) -> Iterator[tuple[list[object], int]]:
        """For each piece of text, the items that it completes, and the characters so far."""
        text, size, row = "", 0, 1
        awaited = "["  # The marks that may come next, or none where an item must.
        for piece in chain(pieces, [None]):
            text, size = text + (piece or ""), size + len(piece or "")
            values: list[object] = []
            at, fault = 0, ""
            while piece != "" and (found := _MARK.search(text, at)):
                at = found.start()
                if text[at] in awaited:
                    awaited, at = {"[": "]", ",": "", "]": "\n"}[text[at]], at + 1
                elif awaited in ("[", "\n"):
                    rest, ended, _ = text[at : at + MAX_LINE].partition("\n")
                    is_whole = ended or piece is None or len(rest) >= 3
                    if is_whole and not rest.startswith(("```", "#", "//")):
                        fault = f"{shown(rest)} is outside the array"
                    if fault or not ended:
                        break
                    at += len(rest)
                elif awaited == ",]":
                    fault = "a comma must come before it"
                    break
                elif text[at] == "]":
                    fault = "a comma follows the last row"
                    break
                else:
                    value, end, fault = _item(text, at, is_final=piece is None)
                    if end == at:
                        break
                    values.append(value)
                    awaited, at = ",]", end
            text, row = text[at:].lstrip(), row + len(values)
            yield values, size
            if piece is None and awaited != "\n":
                fault = fault or "the file ends before the array does"
            if fault:
                raise ReadError(f"{self.name} is not a valid JSON array at row {row}: {fault}")
            if len(text) > MAX_LINE:
                raise ReadError(
                    f"{self.name}, row {row} is over the limit of {MAX_LINE:,} characters"
                )


def _item(text: str, at: int, *, is_final: bool) -> tuple[object, int, str]:
    """The value at a place, its end and any fault. It ends where it began if it is not whole."""
    try:
        value, end = DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        sure = len(text.rstrip()) if is_final else len(text) - _CUT_WORD
        is_cut = error.msg.startswith("Unterminated") or error.pos >= sure
        return None, at, "" if is_cut else f"{error.msg} near {shown(text[error.pos :][:50])}"
    except RecursionError:
        return None, at, "it is nested too deeply"
    may_go_on = isinstance(value, str) and end > len(text) - _CUT_WORD and not is_final
    return value, at if may_go_on else end, ""
