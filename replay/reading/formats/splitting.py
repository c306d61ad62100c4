"""Delimited text to rows, without letting a stray quote swallow the lines after it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamnb._schema.spellings import name_key, shown
from streamnb._schema.wording import option

from .. import spans as _spans
from ..grid import Fault, Grid
from ..options import MAX_CELL, MAX_LINE
from ..problems import Problems
from .base import lines_of

LONE_CELL = "it has only one cell, "


@dataclass(frozen=True)
class Dialect:
    """`rewrites` are patterns and their replacements, which leave the lines plainly delimited."""

    delimiter: str
    quotes: bool = True
    rewrites: tuple[tuple[str, str], ...] = ()

    def rewritten(self, text: str) -> str:
        for pattern, replacement in self.rewrites:
            text = re.sub(pattern, replacement, text)
        return text

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        if csv.field_size_limit() < MAX_LINE:
            csv.field_size_limit(MAX_LINE)  # Our own limit on cells has the better message.
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )


class Splitter:
    """Turns blocks of lines into grids, holding back a record whose quote is still open.

    A row may leave out the unnamed columns at the end: it needs only `least` cells.
    """

    def __init__(
        self, name: str, dialect: Dialect, header: list[str], least: int, problems: Problems
    ) -> None:
        self.line = 1  # of the first line not yet turned into a row
        self.held: list[str] = []
        self._name, self._dialect, self._problems = name, dialect, problems
        self._width, self._least = len(header), least
        self._header = [name_key(cell) for cell in header if cell.strip()]
        self._padded_quote = re.compile(f'" +(?={re.escape(dialect.delimiter)}|\n)')

    def grids(self, blocks: Iterable[str], line: int) -> Iterator[Grid]:
        self.line = line
        for text in blocks:
            yield self.feed(text)
        if self.held:
            yield self._parse([], final=True)

    def feed(self, text: str) -> Grid:
        if not text:
            return Grid.of([], self._width, [])
        delimiter, text = self._dialect.delimiter, self._dialect.rewritten(text)
        quoted = self.held or (self._dialect.quotes and '"' in text)
        if not quoted and delimiter.isascii() and delimiter != " ":
            # Without quotes the csv module would only split, and make a string of every number.
            data = text.encode()
            spans = _spans.split(data, ord(delimiter), self._width, MAX_CELL)
            if spans is not None:
                self.line += len(spans)
                return Grid(data, spans, np.arange(self.line - len(spans), self.line))
        return self._parse(lines_of(text), final=False)

    def sure_start(self, text: str) -> int | None:
        """The offset of a line that begins a record whatever came before it, if one is found.

        Inside a quoted cell, a lone quote with text after it breaks the rules. No record can run
        on into a line whose first lone quote is of that sort, as in: 7,"some text",a
        """
        delimiter = self._dialect.delimiter
        if delimiter == " " or self._dialect.rewrites or '"' not in text:
            return None
        found = re.search(f'(?m)^(?:[^"\n]++|"")*+" *+[^{re.escape(delimiter)}\n]', text)
        return found.start() if found else None

    def _parse(self, new: list[str], *, final: bool) -> Grid:
        lines = self.held + new
        faults: list[Fault] = []
        try:
            rows = list(self._dialect.reader(lines))
        except csv.Error:
            rows = []
        if len(rows) == len(lines) and set(map(len, rows)) == {self._width}:
            numbers, done = list(range(self.line, self.line + len(rows))), len(rows)
        else:
            rows, numbers, done = [], [], 0
            for row, size in self._records(lines, final):
                line, done = self.line + done, done + size
                if len(row) == self._width or self._fit(row, line, faults):
                    rows.append(row)
                    numbers.append(line)
        self.line, self.held = self.line + done, lines[done:]
        grid = Grid.of(rows, self._width, numbers, faults)
        grid.check_cells(self._name)
        return grid

    def _records(self, lines: list[str], final: bool) -> Iterator[tuple[list[str], int]]:
        """Each record and its number of lines, up to one that the next block may finish."""
        at = end = 0
        ran_out = False

        def remaining(padded: bool = False) -> Iterator[str]:
            nonlocal end, ran_out
            end, ran_out = at, False
            while end < len(lines):
                end += 1
                yield self._padded_quote.sub('"', lines[end - 1]) if padded else lines[end - 1]
            ran_out = True

        reader = self._dialect.reader(remaining())
        while at < len(lines):
            row = _next_record(reader)
            in_step = row is not None
            if row is None and not ran_out:
                row = _next_record(self._dialect.reader(remaining(padded=True)))
            if row is None and ran_out and not final and sum(map(len, lines[at:])) <= MAX_CELL:
                return
            if row is not None and end > at + 1:
                row = self._checked(row, lines[at:end], self.line + at)
            if row is None:
                row, end, in_step = self._alone(lines[at], self.line + at), at + 1, False
            yield row, end - at
            at = end
            if not in_step:
                reader = self._dialect.reader(remaining())

    def _checked(self, row: list[str], lines: list[str], line: int) -> list[str] | None:
        """A record of several lines, unless it is the work of two stray quotes."""
        if not self._least <= len(row) <= self._width:
            return None
        if _could_be_rows([text.split(self._dialect.delimiter) for text in lines], self._least):
            self._problems.warn(
                f"{self._name}, lines {line} to {line + len(lines) - 1} were read as one row "
                "because of their quotes, though each could be a row. If quotes are ordinary "
                f"characters in this file, use {option('quotes', False)}",
                (self._name, "joined lines"),
            )
        return row

    def _alone(self, text: str, line: int) -> list[str]:
        """The cells of a line whose quotes break the rules."""
        self._problems.warn(
            f"{self._name}, line {line} has a stray quote, so it was read as one row by itself, "
            f"as are any more such lines. {option('quotes', False)} makes all quotes ordinary "
            "characters",
            (self._name, "stray quote"),
        )
        literal = text[:-1].split(self._dialect.delimiter)
        if len(literal) == self._width:
            return literal
        return next(self._dialect.reader([text[:-1]], strict=False), [])

    def _fit(self, row: list[str], line: int, faults: list[Fault]) -> bool:
        """Bring a row to the table's width, or else say why not, unless it holds no data."""
        filled = [cell for cell in row if cell.strip()]
        if not filled or filled[0].startswith("```") or [*map(name_key, filled)] == self._header:
            return False
        surplus = [cell for cell in row[self._width :] if cell.strip()]
        if surplus or len(row) < self._least:
            cause = f"it has {len(row)} cell{'s' * (len(row) > 1)}, not {self._width}"
            if surplus:
                cause += f"; {shown(surplus[0])} has no column (is a delimiter not in quotes?)"
            elif len(filled) == 1:
                cause = LONE_CELL + shown(filled[0])
            faults.append((line, cause))
            return False
        row[:] = row[: self._width] + [""] * (self._width - len(row))
        return True


def _could_be_rows(lines: list[list[str]], least: int) -> bool:
    """Whether each line has a row's cells, and a like word at one end, as labels would be."""
    if least < 2 or any(len(cells) < least or cells[0] == '"' for cells in lines):
        return False
    if any(len({cells[end][:1].isdigit() for cells in lines}) > 1 for end in (0, -1) if least > 2):
        return False
    ends = ({len(cells[end].split()) for cells in lines} for end in (0, -1))
    return all(len(cells) == least > 2 for cells in lines) or any(
        words in ({1}, {2}) for words in ends
    )


def _next_record(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None
