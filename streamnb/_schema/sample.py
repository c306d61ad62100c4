"""What a column's first cells show."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from .._core.adaptive.whole_numbers import is_id_name
from .durations import are_durations, read_duration
from .numerals import is_ambiguous, read_number
from .spellings import Missing

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_UNORDERED = "whole numbers that do not repeat"
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Scripts written without spaces, and Korean, say a word in about two characters.
_DENSE_SCRIPT = f"[{_UNSPACED}\uac00-\ud7af]"


@dataclass
class NumberFormat:
    """`decimal` is None unless some cell can be read in only one way."""

    numbers: int
    distinct: int
    decimal: str | None = None
    unit: str = ""
    others: Counter[str] = field(default_factory=Counter)  # cells that are not numbers
    signs: set[str] = field(default_factory=set)  # "" stands for a bare number other than 0
    ambiguous: str | None = None  # an example

    @property
    def are_scale_points(self) -> bool:
        """Whether a word recurs among a few numbers, as in 0, 1, 2, 3+."""
        return self.distinct <= 12 and self.others.total() > len(self.others)

    @property
    def percent(self) -> bool | None:
        return "%" in self.signs if self.signs else None


class Sample:
    """A column's first cells, as text. `cells` lacks the missing ones, which `rows` counts.

    `decimal` is the mark, if that is known. An `unnamed` column has a blank among the headers.
    """

    def __init__(
        self,
        name: Any,
        cells: list[str],
        missing: Missing,
        decimal: str | None = None,
        unnamed: bool = False,
    ) -> None:
        self.name, self.rows, self.missing, self.unnamed = name, len(cells), missing, unnamed
        self.counts = Counter(cells)
        for cell in (absent := set(filter(missing.as_word, self.counts))):
            del self.counts[cell]
        self.cells = [cell for cell in cells if cell not in absent] if absent else cells
        self._decimal = decimal

    @cached_property
    def numbers(self) -> NumberFormat:
        """The best reading of the cells as numbers."""
        counts, decimal = self.counts, self._decimal
        if decimal != "," and all(map(_PLAIN.fullmatch, counts)):  # The usual case, made cheap.
            dotted = [cell for cell in counts if "." in cell]
            found = NumberFormat(counts.total(), len(counts))
            if any(cell.strip("0.") for cell in counts):
                found.signs.add("")
            if any(not is_ambiguous(cell) for cell in dotted):
                return replace(found, decimal=".")
            return replace(found, ambiguous=next(iter(dotted), None))
        counts = Counter(
            {cell: n for cell, n in counts.items() if not self.missing.as_number(cell)}
        )
        readings = [_reading(counts, mark) for mark in decimal or ".,"]
        best = max(readings, key=lambda reading: reading.numbers)
        if not decimal and readings[0].numbers == readings[1].numbers:
            best.decimal = None
            if best.numbers:
                best.ambiguous = next(filter(is_ambiguous, counts), None)
        return best

    @cached_property
    def holds_durations(self) -> bool:
        """Whether nearly all cells are lengths of time, and could be nothing else."""
        found, others = [], 0
        for cell, count in self.counts.items():
            if read_duration(cell) is not None:
                found.append(cell)
            elif cell != "0" and not self.missing.as_number(cell):
                others += count
                if others > 0.05 * len(self.cells):
                    return False
        return are_durations(found)

    @property
    def mostly_numbers(self) -> bool:
        return self.numbers.numbers > self.numbers.others.total()

    @cached_property
    def _serials(self) -> list[float]:
        """The values, if they are whole numbers that hardly ever repeat."""
        if len(self.counts) < 0.9 * len(self.cells):
            return []
        values = list(map(float, filter(_PLAIN.fullmatch, self.cells)))
        is_enough = len(values) >= max(10, 0.9 * self.rows)
        return values if is_enough and all(map(float.is_integer, values)) else []

    def identity(self) -> str:
        """Why the numbers look like an id, or nothing."""
        if not (values := self._serials):
            return ""
        steps = Counter((a < b) - (a > b) for a, b in pairwise(values))
        if max(steps[1], steps[-1]) >= 0.98 * steps.total():
            return "whole numbers in order"
        if len(set(values)) == len(values) == max(values) - min(values) + 1:
            return "each whole number once"
        return _UNORDERED if is_id_name(self.name) else ""

    def numbers_the_rows(self) -> bool:
        """Whether it does for certain. A customer's id may yet recur, and a time be a quantity."""
        if self.identity() in ("", _UNORDERED):
            return False
        values = self._serials
        counts_up = min(values) in (0, 1) and max(values) <= 1.1 * len(values)
        return counts_up or is_id_name(self.name)


def _reading(counts: Counter[str], decimal: str) -> NumberFormat:
    found = {cell: number for cell in counts if (number := read_number(cell, decimal))}
    units = Counter(number.unit for number in found.values())
    unit = max(units, key=units.__getitem__, default="")
    if units[unit] < 0.8 * len(found):  # 1st, 2nd and 3rd are not numbers with a unit.
        unit = ""
    found = {cell: number for cell, number in found.items() if number.unit in ("", unit)}
    others = Counter({cell: count for cell, count in counts.items() if cell not in found})
    signs = {number.sign or number.unit for number in found.values() if number.value}
    return NumberFormat(counts.total() - others.total(), len(found), decimal, unit, others, signs)


def words_per_cell(cells: Sequence[str]) -> float:
    sample = cells[:: len(cells) // 500 + 1]
    words = 0.0
    for cell in sample:
        dense = 0 if cell.isascii() else len(re.findall(_DENSE_SCRIPT, cell[:200]))
        words += max(len(cell[:1000].split()), dense / 3)
    return words / len(sample)


def lack_spaces(texts: Sequence[str]) -> bool:
    """Whether much of these texts is in long runs of a script that puts no space between words."""
    sample = "\n".join(text[:200] for text in texts[:: len(texts) // 200 + 1])
    if sample.isascii():
        return False
    return sum(map(len, re.findall(f"[{_UNSPACED}]{{5,}}", sample))) > len(sample) / 3
