"""One input as named columns and grids of cells, whatever its format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from .formats.delimited import Splitter, lines_of
from .formats.dialect import DELIMITERS, Head, read_head
from .formats.json_lines import is_json, json_grids, json_names
from .formats.parquet import is_parquet, parquet_grids, parquet_names
from .formats.tidying import without_furniture, without_totals
from .grid import Grid
from .options import LOOK_ROWS, LOOK_SIZE, Options
from .problems import Problems, ReadError
from .source import Source
from .spellings import columns_in, match_column, tidy

_LOOK_CELLS = 400_000


@dataclass(frozen=True)
class TextFormat:
    """How a text file's lines become rows: JSON Lines if there is no `head`."""

    name: str
    header: list[str]
    head: Head | None
    totals: bool | None

    def splitter(self, problems: Problems) -> Splitter:
        assert self.head is not None
        return Splitter(self.name, self.head.dialect, self.header, self.head.least, problems)

    def grids(
        self, blocks: Iterable[str], line: int, problems: Problems, *, to_the_end: bool = True
    ) -> Iterator[Grid]:
        """The rows in blocks of text that begin at this line of the file."""
        if self.head is None:
            return json_grids(self.name, blocks, line, self.header, problems)
        blocks, line = self.below_head(blocks, line)
        grids = self.splitter(problems).grids(blocks, line)
        grids = (without_furniture(grid, self.header) for grid in grids)
        if self.totals is False or not to_the_end:
            return grids
        return without_totals(self.name, grids, problems, announce=self.totals is None)

    def below_head(self, blocks: Iterable[str], line: int) -> tuple[Iterator[str], int]:
        """The blocks without the titles and the header, and the line at which they begin."""
        count = max(0, self.head.lines + 1 - line) if self.head else 0
        return _after_lines(blocks, count), line + count


class Sheet:
    """An opened input. `look` holds its first rows, which `grids` still yields."""

    def __init__(
        self, source: Source, options: Options, expected: Sequence[str], problems: Problems
    ) -> None:
        self.source = source
        self.format: TextFormat | None = None
        self.cut_short = False  # Whether the look stopped waiting for a pipe.
        if is_parquet(source):
            header, self._grids = parquet_names(source.path), parquet_grids(source)
        else:
            blocks = source.text(options.encoding)
            top = self._top(blocks, options)
            self.format = _format(source.name, top, options, expected, problems)
            header = self.format.header
            self._grids = self.format.grids(chain([top], blocks), 1, problems)
        self.has_header = any(header)
        self.names = _names(source.name, header)
        self.unnamed = {at for at, name in enumerate(header) if self.has_header and not name}
        self._seen: list[Grid] = []
        self.look = self._look()

    @property
    def delimiter(self) -> str | None:
        head = self.format and self.format.head
        return head.dialect.delimiter if head else None

    def grids(self) -> Iterator[Grid]:
        while self._seen:
            yield self._seen.pop(0)
        yield from (grid for grid in self._grids if len(grid) or grid.faults)

    def _top(self, blocks: Iterator[str], options: Options) -> str:
        top, count = "", 0
        for text in blocks:
            top += text
            if not count and not top.strip():
                top = "\n" * top.count("\n")
                continue
            count = top.count("\n")
            if count > LOOK_ROWS or (len(top) > LOOK_SIZE and count > 1):
                break
            if self.source.overdue and _shows_a_row(lines_of(top), options):
                break
        if not top.strip():
            raise ReadError(f"{self.source.name} is empty")
        return top

    def _look(self) -> Grid:
        most = min(LOOK_ROWS, max(20, _LOOK_CELLS // len(self.names)))
        rows = faults = size = 0
        for grid in self._grids:
            if len(grid) or grid.faults:
                self._seen.append(grid)
            rows, faults, size = rows + len(grid), faults + len(grid.faults), size + len(grid.data)
            if rows >= most or faults >= LOOK_ROWS or size > LOOK_SIZE:
                break
            if rows and self.source.overdue:
                self.cut_short = True
                break
        return Grid.joined(self._seen or [Grid.of([], len(self.names), [])]).take(slice(most))


def generated_name(position: int) -> str:
    return f"column_{position + 1}"


def _format(
    name: str, top: str, options: Options, expected: Sequence[str], problems: Problems
) -> TextFormat:
    blank = len(top) - len(top.lstrip("\n"))
    lines = lines_of(top)[: blank + LOOK_ROWS]
    if options.delimiter is None and is_json(lines):
        keys = json_names(name, lines, problems)
        # A key that is asked for may be rare, and so absent from the look.
        flags = (*options.numeric, *options.categorical, *options.text)
        asked = [*expected, *(key for flag in flags for key in columns_in(flag, keys))]
        for key in asked:
            if key != options.target and not key.isdecimal() and match_column(key, keys) is None:
                problems.warn(f"{name} has no key {key!r} in its first rows")
                keys.append(key)
        return TextFormat(name, keys, None, options.totals)
    head = read_head(name, lines, options, expected, problems)
    return TextFormat(name, head.header, head, options.totals)


def _shows_a_row(lines: list[str], options: Options) -> bool:
    """Whether these lines reach past any title and header."""
    lines = [line for line in lines if line.strip() and not line.startswith("sep=")]
    divided = [line for line in lines if any(d in line for d in options.delimiter or DELIMITERS)]
    needed = 1 if options.header is False or is_json(lines) else 2
    return len(divided if options.target else lines) >= needed


def _names(source: str, header: list[str]) -> list[str]:
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = tidy(cell) or generated_name(position)
        if name in positions:
            raise ReadError(
                f"{source} has two columns named {name!r} (numbers {positions[name] + 1} and "
                f"{position + 1}). Rename one, or use --no-header if that line is data"
            )
        positions[name] = position
    return list(positions)


def _after_lines(blocks: Iterable[str], count: int) -> Iterator[str]:
    for text in blocks:
        if count:
            *skipped, text = text.split("\n", count)
            count -= len(skipped)
        yield text
