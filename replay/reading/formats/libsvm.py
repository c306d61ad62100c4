"""LIBSVM and SVMlight: `label index:value ...`, where an index that is absent is zero."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, suppress

from streamnb._schema.inference import COUNTS
from streamnb._schema.spellings import shown
from streamnb._schema.wording import option

from ..grid import BadRow
from ..options import MAX_COLUMNS
from ..problems import Problems, ReadError
from ..source import Source
from .base import LineFormat, Opening, has_content
from .sparse import counts_cell, stays_sparse

_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)"
_PAIR = rf"\d{{1,18}}+:{_NUMBER}(?!\S)"
_ROW = rf"(?ai)\s*+([^\s:]++(?!:))?\s*+(?:qid:\d++)?((?:\s*+{_PAIR})*+)\s*+"
_SURVEYED = 1 << 26  # characters of a file in which the highest index is sought


class Libsvm(LineFormat):
    """An index is the name of its column. The label comes last, so that it is its number too."""

    title = "LIBSVM"
    target = "label"
    label_separator = ","
    decimal = "."

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        named = {int(name) for name in opening.request.named() if re.fullmatch("[0-9]{1,18}", name)}
        seen, rows, stored = (set[int](), 0, 0) if opening.request.features else _survey(opening)
        width = max(seen | named, default=1)
        self._sparse = stays_sparse(opening, width, rows, stored)
        if not self._sparse:
            self.check_width(width)
        indexes = sorted(named) if self._sparse else range(0 not in seen | named, width + 1)
        self._positions = {str(index): position for position, index in enumerate(indexes)}
        self.kinds = dict.fromkeys(self._positions, "numeric")
        self.kinds |= {COUNTS: "counts"} if self._sparse else {}
        self.header = [*self.kinds, self.target]

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        rows = [re.fullmatch(_ROW, _data(line)) for line in lines[:200] if has_content(line)]
        # A line with no label and one pair could be a time of day.
        paired = [row for row in rows if row and row[2].count(":") > (not row[1])]
        labels_alone = [row for row in rows if row and re.fullmatch(_NUMBER, row[0].strip())]
        return bool(paired) and 2 * len(paired + labels_alone) > len(rows)

    def cells(self, text: str, line: int, problems: Problems) -> list[str] | None:
        if not has_content(text):
            return None
        label, values = _parsed(_data(text))
        row = ["0"] * len(self._positions)
        for index in self._positions.keys() & values:
            row[self._positions[index]] = values.pop(index)
        if self._sparse:
            row.append(counts_cell(values.items()))
        elif late := [index for index, value in values.items() if float(value)]:
            problems.warn(
                f"{self.name}, line {line}: the index {late[0]} is beyond those of the first "
                "rows, so it is left out, as are any more such. To use them all, name the highest "
                f"in {option('numeric')} when training",
                (self.name, "late index"),
            )
        return [*row, ",".join(map(_label, label.split(",")))]


def _survey(opening: Opening) -> tuple[set[int], int, int]:
    """The lowest and highest indexes, among others, and the numbers of rows and of values."""
    seen, highest, rows, stored = set[int](), 0, 0, 0
    for text in _surveyed(opening):
        rows, stored = rows + text.count("\n"), stored + text.count(":")
        zero = 0 not in seen and (" 0:" in text or "\t0:" in text)
        for line in map(_data, text.split("\n")):
            last = line.rpartition(":")[0][-19:].split()[-1:] or [""]
            if (zero and 0 not in seen) or (last[0].isdecimal() and int(last[0]) > highest):
                with suppress(BadRow):
                    seen.update(map(int, _parsed(line)[1]))
                highest = max(seen, default=0)
        if highest > MAX_COLUMNS:
            break
    return seen, rows, stored


def _surveyed(opening: Opening) -> Iterator[str]:
    """The first lines and, from a file, many more: the highest index may be a rare one."""
    yield "".join(opening.lines())
    if opening.source.is_pipe:
        return
    options, size = opening.options, 0
    # A fault further on is told when the rows get there.
    with closing(Source(opening.source.path)) as again, suppress(ReadError):
        characters = again.characters(options.encoding, options.encoding_errors)
        for text in again.whole_lines(characters):
            yield text
            if (size := size + len(text)) > _SURVEYED:
                return


def _data(line: str) -> str:
    return line.partition("#")[0].lstrip("\ufeff")


def _parsed(text: str) -> tuple[str, dict[str, str]]:
    """A line's label, and the value of each index."""
    row = re.fullmatch(_ROW, text)
    if row is None:
        words = text.split()[1:] or [text]
        odd = (word for word in words if not re.fullmatch(rf"(?ai){_PAIR}|qid:\d+", word))
        raise BadRow(f"{shown(next(odd, text))} is not an index, a colon and a number")
    words = row[2].replace(":", " ").split()
    indexes = words[::2]
    if re.search(r"(?<!\S)0\d", row[2]):
        indexes = [str(int(index)) for index in indexes]
    values = dict(zip(indexes, words[1::2], strict=True))
    if len(values) < len(indexes):
        raise BadRow("it has an index twice")
    return row[1] or "", values


def _label(text: str) -> str:
    """Labels are numbers here, so +1, 1 and 1.0 are one."""
    whole = re.fullmatch(r"\+?(-?\d+)(\.0*)?", text)
    return whole[1] if whole else text
