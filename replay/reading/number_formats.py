"""What the first look shows of the numbers in one column."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from streamnb._schema.numerals import is_ambiguous, read_number
from streamnb._schema.spellings import Missing

from .grid import Grid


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
    def percent(self) -> bool | None:
        return "%" in self.signs if self.signs else None


def number_format(look: Grid, column: int, missing: Missing, decimal: str | None) -> NumberFormat:
    """The best reading of a column as numbers, under `decimal` if that is given."""
    counts = _cell_counts(look, column, missing)
    if decimal != "," and not look.numbers(column, ".")[1]:  # The usual case, made cheap.
        dotted = [cell for cell in counts if "." in cell]
        found = NumberFormat(counts.total(), len(counts))
        if any(cell.strip("0.") for cell in counts):
            found.signs.add("")
        if any(not is_ambiguous(cell) for cell in dotted):
            return replace(found, decimal=".")
        return replace(found, ambiguous=next(iter(dotted), None))
    readings = [_reading(counts, mark) for mark in decimal or ".,"]
    best = max(readings, key=lambda reading: reading.numbers)
    if not decimal and readings[0].numbers == readings[1].numbers:
        best.decimal = None
        if best.numbers:
            best.ambiguous = next(filter(is_ambiguous, counts), None)
    return best


def _cell_counts(look: Grid, column: int, missing: Missing) -> Counter[str]:
    cells, codes = look.levels(column)
    counts = zip(cells, np.bincount(codes).tolist(), strict=True)
    return Counter({cell: count for cell, count in counts if not missing.as_number(cell)})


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
