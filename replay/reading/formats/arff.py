"""Weka's ARFF: a head that declares each attribute, then rows that are dense or sparse."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from streamnb._schema.inference import COUNTS, NARROW
from streamnb._schema.spellings import Missing, name_key, shown
from streamnb._schema.wording import option

from .. import spans as _spans
from ..grid import BadRow, Grid, check_cell
from ..options import LOOK_ROWS, LOOK_SIZE, MAX_CELL
from ..problems import Problems, ReadError
from .arff_syntax import Attribute, read_attribute, read_values, words_of
from .base import LineFormat, Opening
from .sparse import counts_cell, stays_sparse

_MAX_HEAD = 1 << 25  # characters


class Arff(LineFormat):
    title = "ARFF"
    decimal = "."

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        lines = _peeked_lines(opening)
        self._attributes = attributes = self._read_head(lines, opening.problems)
        self.target = attributes[-1].name
        if (
            opening.request.labelled
            and opening.request.target is None
            and attributes[-1].kind != "categorical"
        ):
            opening.problems.warn(
                f"{self.name}: the last attribute, {self.target!r}, is taken for the label though "
                f"it is not nominal. {option('target')} settles it"
            )
        self._sparse = self._stays_sparse(opening, lines)
        own = self._own_columns(opening) if self._sparse else range(len(attributes))
        self.check_width(len(own))
        self._positions = {index: position for position, index in enumerate(own)}
        self._omitted = [attributes[index].omitted for index in own]
        self.header = [attributes[index].name for index in own] + [COUNTS] * self._sparse
        for name, count in Counter(self.header).most_common(1):
            if count > 1:  # Their declared types could not be told apart.
                raise ReadError(f"{self.name} has two columns named {name!r}: rename one")
        self.kinds = {attributes[at].name: kind for at in own if (kind := attributes[at].kind)}
        self.kinds |= {COUNTS: "counts"} if self._sparse else {}
        levels = {level for index in own for level in attributes[index].levels or ()}
        if any(map(Missing().as_word, levels - {""})):
            self.missing = ("",)  # A declared level such as NA is a value.

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        top = (line for line in map(str.strip, lines) if line and not line.startswith(("%", "```")))
        return bool(re.match(r"(?i)@(relation|attribute)(\s|$)", next(top, "")))

    def block(self, text: str, line: int, problems: Problems) -> Iterator[Grid]:
        grid = None if self._sparse else self._plain_rows(text, line)
        return super().block(text, line, problems) if grid is None else iter([grid])

    def cells(self, text: str, line: int, problems: Problems) -> list[str] | None:
        values, weight = read_values(text, len(self._attributes))
        if weight is not None and not re.fullmatch(r"1(\.0*)?", weight):
            raise ReadError(
                f"{self.name}, line {line} has an instance weight, {{{weight:.20}}}, and weights "
                "are not supported: take them out of the file"
            )
        if values is None:
            return None
        row, counts = self._omitted.copy(), []
        for index, value in values.items():
            attribute = self._attributes[index]
            check_cell(self.name, line, len(value or ""))
            if index in self._positions:
                row[self._positions[index]] = attribute.cell(value)
            elif (cell := attribute.cell(value)) and cell != attribute.omitted:
                counts.append(attribute.count(cell))
        return [*row, counts_cell(counts)] if self._sparse else row

    def _plain_rows(self, text: str, line: int) -> Grid | None:
        """Good dense rows with no quote, comment or date, which is most files. Else None."""
        if any(mark in text for mark in "'\"%{}") or any(one.dates for one in self._attributes):
            return None
        data = text.replace(",\n", "\n").encode()  # MOA ends each row with a comma.
        spans = _spans.split(data, ord(","), len(self.header), MAX_CELL)
        if spans is None or (spans[..., 0] == spans[..., 1]).any():
            return None
        starts, ends = spans[..., 0], spans[..., 1]
        if "?" in text:
            ends -= (ends == starts + 1) & (np.frombuffer(data, np.uint8)[starts] == ord("?"))
        grid = Grid(data, spans, np.arange(line, line + len(spans)))
        for position, attribute in enumerate(self._attributes):
            if attribute.levels and {*grid.levels(position)[0]} - {"", *attribute.levels}:
                return None
        return grid

    def _read_head(self, lines: Iterator[str], problems: Problems) -> list[Attribute]:
        attributes, size = [], 0
        for self.head_lines, text in enumerate(lines, 1):
            place = f"{self.name}, line {self.head_lines}"
            if (size := size + len(text) + 1) > _MAX_HEAD:
                raise ReadError(f"{place}: the head is over the limit of {_MAX_HEAD:,} characters")
            try:
                keyword = next(words_of(text), "").lower()
                if keyword == "@attribute":
                    attributes.append(read_attribute(text, problems.warn))
                elif keyword == "@data" and attributes:
                    return attributes
                elif keyword not in ("", "@relation") and not keyword.startswith("```"):
                    raise BadRow(f"ARFF has an @attribute here, or then @data, not {shown(text)}")
            except BadRow as error:
                raise ReadError(f"{place}: {error}") from None
        raise ReadError(f"{self.name} is ARFF that ends before its @data line")

    def _stays_sparse(self, opening: Opening, lines: Iterator[str]) -> bool:
        width = len(self._attributes)
        if width <= NARROW or any(one.name == COUNTS for one in self._attributes):
            return False
        rows = stored = size = 0
        for text in islice(lines, LOOK_ROWS):
            with suppress(BadRow):
                if (values := read_values(text, width)[0]) is not None:
                    rows, stored = rows + 1, stored + len(values)
            if (size := size + len(text)) > LOOK_SIZE or (rows and opening.source.overdue):
                break
        return stays_sparse(opening, width, rows, stored)

    def _own_columns(self, opening: Opening) -> list[int]:
        """The attributes that are not counts: the target, those named, and strings and dates."""
        names = [attribute.name for attribute in self._attributes]
        named = {
            name_key(name)
            for name in [*opening.request.named(names), opening.request.target or names[-1]]
        }
        if numbered := {name for name in named if name.isdecimal()}.difference(names):
            raise ReadError(
                f"{self.name} is wide and sparse, so give a column by its name, not as "
                f"{min(numbered)}"
            )
        return [
            index
            for index, one in enumerate(self._attributes)
            if one.kind not in ("numeric", "categorical") or name_key(one.name) in named
        ]


def _peeked_lines(opening: Opening) -> Iterator[str]:
    for text in opening.source.whole_lines(opening.peek()):
        yield from text.split("\n")[:-1]
