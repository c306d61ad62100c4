"""Cut a table's files into parts that workers read for themselves.

A quoted cell may hold line ends, so no byte shows by itself where a record begins. Cuts are
guessed at line ends, and workers check them: each runs the real splitter up to its cut, and a cut
that fell inside a record moves back to that record's first line.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from streamnb._base.batch import Batch

from ..reading import ReadError, Table
from ..reading.conversion import Converter
from ..reading.formats import open_format
from ..reading.formats.base import LineFormat, Opening, Request
from ..reading.formats.delimited import Delimited
from ..reading.formats.parquet import Parquet
from ..reading.options import MAX_CELL, MAX_LINE
from ..reading.planning import Plan
from ..reading.problems import Problems
from ..reading.source import BLOCK, Source
from .cluster import result, submit

# Small parts keep every worker busy to the end, but each one costs a merge.
_FEWEST, _MOST = 2, 16  # parts a worker
_SMALLEST, _USUAL = 1 << 12, 1 << 24  # bytes
# In these a line-feed byte is not always a line end, or decoding cannot start after one.
_UNCUTTABLE = ("utf-16", "utf-32", "utf-7", "iso2022", "hz")


@dataclass(frozen=True)
class Partition:
    """The bytes from `start` to `end` of a text file, or those row groups of a Parquet file.

    With no `format`, it is all of a file that cannot be cut, and the worker opens it afresh.
    """

    path: str
    plan: Plan
    format: LineFormat | Parquet | None
    request: Request
    size: int  # bytes, for progress
    start: int = 0
    end: int | None = None
    line: int = 1
    is_last: bool = True

    def batches(self, problems: Problems) -> Iterator[Batch]:
        if self.format is None:
            opening = Opening(self._source(), self.request, problems)
            grids = open_format(opening).rows(opening)
        elif isinstance(self.format, Parquet):
            grids = self.format.groups(self._source(), range(self.start, self.end or 0), problems)
        else:
            grids = self.format.part(self.text(), self.line, problems, is_last=self.is_last)
        return Converter(self.plan, problems).batches(grids)

    def text(self) -> Iterator[str]:
        source, options = self._source(), self.request.options
        pieces = source.characters(options.encoding, options.encoding_errors, self.line)
        return source.whole_lines(pieces)

    def _source(self) -> Source:
        source = Source(self.path, self.start, self.end)
        source.name = self.plan.source
        return source


def check_files(table: Table) -> None:
    if table.total_bytes is None:
        raise ReadError("workers read the files themselves, so a pipe cannot be shared among them")


def partitions(table: Table, client: Any) -> list[Partition]:
    """The parts of all the files, in order."""
    share = (table.total_bytes or 0) // max(1, sum(client.nthreads().values()))
    size = max(_SMALLEST, share // _MOST, min(_USUAL, share // _FEWEST))
    files: list[tuple[list[Partition], list[Any] | None]] = []
    for sheet, plan in table.sheets():
        source, path = sheet.source, os.path.abspath(sheet.source.path)
        form, request = sheet.format, sheet.request
        whole = Partition(path, plan, None, request, source.size or 0)
        obstacle = source.packing or source.encoding * source.encoding.startswith(_UNCUTTABLE)
        if isinstance(form, Parquet):
            files.append((_row_groups(replace(whole, format=form), form.group_rows, size), None))
        elif obstacle or not isinstance(form, LineFormat):
            if whole.size > max(MAX_CELL, 2 * size):
                what = obstacle or form.title
                table.warn(f"{source.name} is {what}, which cannot be cut: one worker reads it all")
            files.append(([whole], None))
        else:
            # A byte-order mark overrules the encoding given, and only the first part would see it.
            if source.encoding == "utf-8":
                request = replace(request, options=replace(request.options, encoding="utf-8"))
            guesses = _at_line_ends(replace(whole, format=form, request=request), form, size)
            files.append((guesses, [submit(client, _survey, part=part) for part in guesses[:-1]]))
    return [
        part
        for parts, surveys in files
        for part in (parts if surveys is None else _at_record_ends(parts, surveys, client))
    ]


def _row_groups(whole: Partition, rows: list[int], size: int) -> list[Partition]:
    step = max(1, len(rows) * size // whole.size)
    return [
        replace(
            whole,
            start=start,
            end=min(start + step, len(rows)),
            size=whole.size * sum(rows[start : start + step]) // max(1, sum(rows)),
        )
        for start in range(0, max(1, len(rows)), step)
    ]


def _at_line_ends(whole: Partition, form: LineFormat, size: int) -> list[Partition]:
    """Parts of about `size` bytes. Their line numbers only say that they lie below the head."""
    head = form.head_lines
    count, cuts = max(1, round(whole.size / size)), [0]
    with open(whole.path, "rb") as file:
        for _ in range(head):
            file.readline(MAX_LINE)
        for part in range(1, count):
            file.seek(max(file.tell(), whole.size * part // count))
            if not file.readline(MAX_LINE).endswith(b"\n") or file.tell() >= whole.size:
                break
            cuts.append(file.tell())
    return [
        replace(
            whole,
            start=start,
            end=end,
            size=end - start,
            line=head + 1 if start else 1,
            is_last=end == whole.size,
        )
        for start, end in pairwise([*cuts, whole.size])
    ]


def _at_record_ends(
    guesses: list[Partition], surveys: list[Any], client: Any
) -> Iterator[Partition]:
    start, line = 0, 1
    for guess, survey in zip(guesses, surveys, strict=False):
        part = replace(guess, start=start, line=line)
        if start != guess.start:
            survey = submit(client, _survey, part=part)
        if (found := result(survey)) is None:
            break  # Reading the rest as one part meets the fault again, knowing its line.
        lines, end = found
        yield replace(part, end=end)
        start, line = end, line + lines
    yield replace(guesses[-1], start=start, line=line)


def _survey(part: Partition) -> tuple[int, int] | None:
    """The lines in a part's whole records, and the byte at which they end. None for a fault."""
    assert part.end is not None
    lines, quoted = 0, False
    with open(part.path, "rb") as file:
        file.seek(part.start)
        while block := file.read(min(BLOCK, part.end - file.tell())):
            if block.endswith(b"\r"):
                block += file.readline(MAX_LINE)  # The part ends with a line feed.
            lines += _line_ends(block)
            quoted = quoted or b'"' in block
        try:
            held = _unfinished_lines(part, lines) if quoted else 0
        except ReadError:
            return None
        if not held:
            return lines, part.end
        file.seek(max(part.start, part.end - 5 * MAX_CELL))  # No longer record is ever held.
        tail = file.read(part.end - file.tell()).splitlines(keepends=True)
    return lines - held, part.end - sum(map(len, tail[-held:]))


def _line_ends(block: bytes) -> int:
    codes = np.frombuffer(block, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in block:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends))


def _tail(part: Partition, lines: int) -> Partition:
    """About the last block of a part that has this many lines."""
    assert part.end is not None
    with open(part.path, "rb") as file:
        file.seek(max(part.start, part.end - BLOCK))
        rest = file.read(part.end - file.tell()).partition(b"\n")[2]
    return replace(part, start=part.end - len(rest), line=part.line + lines - _line_ends(rest))


def _unfinished_lines(part: Partition, lines: int) -> int:
    """How many of a part's last lines belong to a record that is still open."""
    form = part.format
    if not isinstance(form, Delimited) or not form.dialect.quotes:
        return 0
    splitter, waiting = form.splitter(Problems(strict=False)), ""
    tail = _tail(part, lines)
    blocks: Iterable[str] = list(form.below_head(tail.text(), tail.line)[0])
    if splitter.sure_start(next(iter(blocks), "")) is None:
        blocks, _ = form.below_head(part.text(), part.line)
    for text in chain(blocks, [""]):
        start = splitter.sure_start(text)
        if start is not None:  # Nothing before it matters, which spares nearly all the parsing.
            splitter.held = []
        elif splitter.held or '"' in waiting:
            splitter.feed(waiting)
        waiting = text[start:]
    return len(splitter.held)
