"""Numbers in quotes, in a column that no file has shown and whose kind nobody has named.

The first value decides, which is only a guess. So a model remembers such a column, and learns
whatever else comes in it as levels, under a second name.
"""

from __future__ import annotations

from typing import Any

from .numerals import read_number

OTHER = "@other"  # the suffix of that name
_EXACT_DIGITS = 15
_LARGEST = 1e100  # that a model takes


def is_quoted_number(value: Any) -> bool:
    """Without a unit, since one value does not tell 5 kg from 5 A or 5th."""
    if not isinstance(value, str):
        return False
    found = read_number(value.strip(), ".") or read_number(value.strip(), ",")
    return found is not None and not found.unit and abs(found.value) <= _LARGEST


def is_code(text: str) -> bool:
    """Whether these are digits that a number would not keep: too many, or led by a zero."""
    text = text.strip()
    return text.isdecimal() and len(text) > (1 if text[0] == "0" else _EXACT_DIGITS)
