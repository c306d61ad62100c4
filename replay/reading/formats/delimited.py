"""CSV and its like: `dialect` reads the head, `splitting` the rows, and `tidying` sifts them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..grid import Grid
from ..problems import Problems
from .base import LineFormat, Opening
from .dialect import read_head, shows_a_row
from .splitting import Splitter
from .tidying import without_furniture, without_totals


class Delimited(LineFormat):
    title = "delimited text"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        lines = opening.lines(lambda lines: shows_a_row(lines, opening.options))
        head = read_head(self.name, lines, opening.request, opening.problems)
        self.header, self.head_lines, self.dialect = head.header, head.lines, head.dialect
        self.delimiter, self._least = head.dialect.delimiter, head.least
        self._totals = opening.options.totals

    def splitter(self, problems: Problems) -> Splitter:
        return Splitter(self.name, self.dialect, self.header, self._least, problems)

    def part(
        self, blocks: Iterable[str], line: int, problems: Problems, *, is_last: bool = True
    ) -> Iterator[Grid]:
        grids = self.splitter(problems).grids(*self.below_head(blocks, line))
        grids = (without_furniture(grid, self.header) for grid in grids)
        if self._totals is False or not is_last:
            return grids
        return without_totals(self.name, grids, problems, announce=self._totals is None)
