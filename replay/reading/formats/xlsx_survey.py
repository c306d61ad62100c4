"""What openpyxl does not tell of a sheet that it streams: merged cells, and idle formulas."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import IO
from xml.parsers import expat

from ..source import BLOCK


class Survey:
    """Rows and columns count from 1. `recalculates` is the workbook's wish to be computed anew."""

    def __init__(self, xml: IO[bytes], recalculates: bool) -> None:
        self.merged: defaultdict[int, dict[int, int]] = defaultdict(dict)  # row, column: last row
        self.uncomputed: defaultdict[int, list[int]] = defaultdict(list)  # row: columns
        self._zeros: list[tuple[int, int]] | None = [] if recalculates else None
        self._row = self._column = 0
        self._is_formula = self._is_text = self._in_value = False
        self._value: str | None = None
        if not _has_either(xml):
            return
        xml.seek(0)
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.ParseFile(xml)
        # A program that cannot compute may write 0 for every formula, and leave the rest to Excel.
        for row, column in self._zeros or ():
            self.uncomputed[row].append(column)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

        tag = tag.rpartition(":")[2]
        if tag == "c":
            place = attributes.get("r")
            self._column = coordinate_to_tuple(place)[1] if place else self._column + 1
            self._is_formula, self._is_text, self._value = False, attributes.get("t") == "str", None
        elif tag == "f":
            self._is_formula = True
        elif tag in ("v", "is"):
            self._in_value, self._value = True, ""
        elif tag == "row":
            self._row, self._column = int(float(attributes.get("r", self._row + 1))), 0
        elif tag == "mergeCell":
            column, first, _, last = range_boundaries(attributes["ref"])
            if first and first < last:
                self.merged[first][column] = last

    def _characters(self, text: str) -> None:
        if self._in_value:
            self._value = f"{self._value}{text}"[:2]

    def _end(self, tag: str) -> None:
        self._in_value = False
        if not self._is_formula or tag.rpartition(":")[2] != "c":
            return
        if self._value is None or not (self._value or self._is_text):
            self.uncomputed[self._row].append(self._column)
        elif self._value != "0":
            self._zeros = None
        elif self._zeros is not None:
            self._zeros.append((self._row, self._column))


def _has_either(xml: IO[bytes]) -> bool:
    tail = b""
    while block := xml.read(BLOCK):
        if re.search(rb"[<:](?:f|mergeCell)[\s/>]", tail + block):
            return True
        tail = block[-12:]
    return False
