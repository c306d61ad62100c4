"""What a format is given, and what it gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

from ..grid import Grid, gathered
from ..options import LOOK_ROWS, LOOK_SIZE, MAX_COLUMNS, Options
from ..problems import Problems, ReadError
from ..source import Source
from ..spellings import columns_in


@dataclass(frozen=True)
class Request:
    """What is wanted of an input. Unless `labelled`, its labels are not."""

    options: Options
    labelled: bool = True
    target: str | None = None  # as a flag or a saved model names it
    features: Sequence[str] = ()  # those of a saved model or of an earlier file
    extra: Sequence[str] = ()  # other columns that a command or a saved model names
    declared: bool = False  # whether the kinds of `features` were declared by their file

    @property
    def expected(self) -> list[str]:
        """The names that the input should have."""
        return [*self.features, *filter(None, [self.target] * self.labelled)]

    def used(self, header: Sequence[str] = ()) -> list[str]:
        """The columns that are expected, or that a flag gives a kind."""
        options = self.options
        flags = (*options.numeric, *options.categorical, *options.text, *options.datetime)
        flags += options.vector
        return [*self.expected, *(name for flag in flags for name in columns_in(flag, header))]

    def named(self, header: Sequence[str] = ()) -> list[str]:
        """Those, and the columns that any other flag names."""
        ignored = [name for flag in self.options.ignore for name in columns_in(flag, header)]
        return [*self.used(header), *self.extra, *ignored]


class Opening:
    """An input about to be read. Its text can be peeked at any number of times, then read once."""

    def __init__(
        self,
        source: Source,
        request: Request,
        problems: Problems,
        text: Iterator[str] | None = None,
    ) -> None:
        self.source, self.request, self.problems = source, request, problems
        self.name, self.options = source.name, request.options
        self._text = text or source.characters(self.options.encoding, self.options.encoding_errors)
        self._peeked: list[str] = []
        self._lines: list[str] | None = None

    def peek(self) -> Iterator[str]:
        yield from list(self._peeked)
        for text in self._text:
            if text:
                self._peeked.append(text)
            yield text

    def read(self) -> Iterator[str]:
        peeked, self._peeked = "".join(self._peeked), []
        return chain([peeked], self._text)

    def lines(self, enough: Callable[[list[str]], bool] = bool) -> list[str]:
        """The first lines. A slow pipe is waited for only until they are `enough`."""
        if self._lines is None:
            top = ""
            for text in self.source.whole_lines(self.peek()):
                top += text
                count = top.lstrip().count("\n")
                if count > LOOK_ROWS or (len(top) > LOOK_SIZE and count != 1):
                    break
                if count and self.source.overdue and enough(lines_of(top)):
                    break
            if not top.strip():
                raise ReadError(f"{self.name} is empty{', at its start' * (len(top) > LOOK_SIZE)}")
            blank = top.count("\n", 0, len(top) - len(top.lstrip()))
            self._lines = ["\n"] * blank + lines_of(top, blank + LOOK_ROWS)[blank:]
        return self._lines


class Format(ABC):
    """How one input holds its rows. The constructor looks at the input, and `rows` reads it."""

    title: ClassVar[str]  # for messages
    header: list[str]  # blank where a column has no name
    target: str | None = None  # the column of labels, if the format has one
    label_separator: str | None = None  # between the labels in its cell, if there can be several
    kinds: Mapping[str, str] = {}  # those that the input declares, by name
    decimal: str | None = None  # the decimal mark, if the format fixes it
    missing: tuple[str, ...] | None = None  # the spellings of missing, if the input fixes them
    delimiter: str | None = None

    def __init__(self, opening: Opening) -> None:
        self.name = opening.name

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        """Whether the input begins as only this format does. It need not have lines."""
        return False

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        """Whether these first lines are this format's."""
        return False

    @abstractmethod
    def rows(self, opening: Opening) -> Iterator[Grid]:
        """Every row. A pipe that is idle gives empty grids."""

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise ReadError(f"{self.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")


class LineFormat(Format):
    """A format whose rows are lines, so that workers can each read a part. It must pickle."""

    head_lines = 0  # above the first row

    def rows(self, opening: Opening) -> Iterator[Grid]:
        return self.part(opening.source.whole_lines(opening.read()), 1, opening.problems)

    def part(
        self, blocks: Iterable[str], line: int, problems: Problems, *, is_last: bool = True
    ) -> Iterator[Grid]:
        """The rows in blocks of whole lines that begin at this line of the file."""
        blocks, line = self.below_head(blocks, line)
        for text in blocks:
            yield from self.block(text, line, problems)
            line += text.count("\n")

    def block(self, text: str, line: int, problems: Problems) -> Iterator[Grid]:
        lines = enumerate(text.split("\n")[:-1], line)
        return gathered(
            lines, lambda text, line: self.cells(text, line, problems), len(self.header)
        )

    def cells(self, text: str, line: int, problems: Problems) -> list[str] | None:
        """The cells of one line, or None if it is no row. May raise `BadRow`."""
        raise NotImplementedError

    def below_head(self, blocks: Iterable[str], line: int) -> tuple[Iterator[str], int]:
        """The blocks without the head, and the line at which they begin."""
        count = max(0, self.head_lines + 1 - line)
        return _after_lines(iter(blocks), count), line + count


def lines_of(text: str, most: int = -1) -> list[str]:
    # Not splitlines, which also breaks at form feeds and at Unicode's own separators.
    return [line + "\n" for line in text.split("\n", most)[:-1]]


def has_content(line: str) -> bool:
    """Whether a line is more than a blank, a comment or a code fence."""
    line = line.strip()
    return bool(line) and not line.startswith(("```", "#", "//"))


def _after_lines(blocks: Iterator[str], count: int) -> Iterator[str]:
    for text in blocks:
        *skipped, text = text.split("\n", count)
        count -= len(skipped)
        if not count:
            yield from chain([text], blocks)
