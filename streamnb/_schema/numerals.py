"""Numbers as people write them: grouped, signed in several ways, and with a sign or a unit."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import cache
from typing import NamedTuple

_CURRENCY = r"(?:[A-Z]{0,2}[$¢-¥\u0e3f\u20a0-\u20c0]|[원円元]|EUR|USD|GBP|CHF)"
_LOOKALIKES = str.maketrans("−–’", "--'")


class Numeral(NamedTuple):
    value: float
    unit: str  # a word after the number, such as "kg"
    sign: str  # "%", a currency sign, or nothing


def read_number(cell: str, decimal: str) -> Numeral | None:
    """The finite number in a cell whose decimal mark is `decimal`, or None. 12% is 0.12."""
    if len(cell) > 400:
        return None
    written = cell
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES).strip()
    if "(" in cell or "-" in cell:
        cell = _without_accounting(cell)
    match = _pattern(decimal).fullmatch(cell)
    if not match or bool(match["open"]) != bool(match["close"]):
        return None
    if not written.isascii() and "No" in map(unicodedata.category, written):
        return None  # Normalising has turned 10² into 102.
    signs = [sign for sign in match.group("open", "before", "inside", "after") if sign]
    if len(signs) > 1:
        return None
    sign = match["prefix"] or match["suffix"] or ""
    exponent = int(match["exponent"] or 0) - 2 * (sign == "%")
    whole = re.sub(r"\D", "", match["whole"] or "0")
    value = float(f"{whole}.{match['fraction'] or 0}e{exponent}")
    if math.isinf(value):
        return None
    return Numeral(value if signs in ([], ["+"]) else -value, match["unit"] or "", sign)


def _without_accounting(cell: str) -> str:
    """A spreadsheet's accounting format has $(5) or (5) € for -5, and a dash for 0."""
    if match := re.fullmatch(rf"({_CURRENCY}) *-|- *({_CURRENCY})", cell):
        return f"{match[1] or match[2]}0"
    cell = re.sub(rf"^({_CURRENCY}) *\( *", r"(\1", cell)
    return re.sub(rf"\) *(%|{_CURRENCY})$", r"\1)", cell)


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    return re.compile(
        rf"""(?P<open>\()? (?:(?P<before>[-+])[ ]*)? (?:(?P<prefix>{_CURRENCY})[ ]*)?
        (?:(?P<inside>[-+])[ ]*)?
        (?={point}?\d)
        (?P<whole>
            [1-9]\d{{0,2}} (?P<group>[{group}\ ']) \d{{3}} (?:(?P=group)\d{{3}})*
            | [1-9]\d? (?:{group}\d\d)+ {group}\d{{3}}  # lakhs and crores
            | \d+
        )?
        (?:{point}(?P<fraction>\d*))? (?:[eE](?P<exponent>[-+]?\d{{1,4}}))?
        (?P<after>-(?![^\W\d_]))?  # The hyphen of 3-star is no minus.
        (?:[ ]*(?: (?P<suffix>%|{_CURRENCY}) | (?P<unit>°?[^\W\d_]{{1,8}}(?:/[a-z]{{1,3}})?|°) ))?
        (?P<close>\))?""",
        re.VERBOSE,
    )


def is_number(cell: str) -> bool:
    """Whether a cell is a number without a unit, under either decimal mark."""
    return any((found := read_number(cell, mark)) and not found.unit for mark in ".,")


def is_ambiguous(cell: str) -> bool:
    """Whether the decimal mark changes a cell's value, as in 1,234."""
    point, comma = read_number(cell, "."), read_number(cell, ",")
    return point is not None and comma is not None and point.value != comma.value
