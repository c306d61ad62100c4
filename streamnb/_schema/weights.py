"""A row's weight, as a file or an event gives it."""

from __future__ import annotations

from numbers import Real
from typing import Any, cast

from .numerals import read_number
from .spellings import shown

LARGEST = 1e30  # that the engine takes


def read_weight(value: Any, name: str) -> float:
    """Raises ValueError unless it is a number from 0."""
    number = value
    if isinstance(value, str) and (numeral := read_number(value.strip(), ".")):
        number = value if numeral.unit else numeral.value
    if (
        isinstance(number, Real)
        and not isinstance(number, bool)
        and 0 <= cast(float, number) <= LARGEST
    ):
        return float(number)
    raise ValueError(bad_weight(value, name))


def bad_weight(value: Any, name: object) -> str:
    return f"the weight {name!r} must be a number from 0 to {LARGEST:g}, not {shown(value)}"
