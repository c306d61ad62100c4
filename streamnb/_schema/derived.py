"""The features that stand for dates and durations, also where they are found among levels."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from .._core.engine.gate import may_be_time
from .dates import is_date, read_date
from .durations import read_duration, seconds_in

_SHORT = 5  # characters. What is as short as 09:00 or 3d may well be a level too.


def read_time(text: str) -> datetime | time | timedelta | None:
    if (moment := read_date(text)) is not None:
        return moment
    return None if (length := read_duration(text)) is None else timedelta(seconds=length)


def time_in(value: Any) -> tuple[Any, Any] | None:
    """The date or duration in a value, if any, and the level that is left when that is taken."""
    if type(value) in (float, int, bool):
        return None
    if not isinstance(value, str):
        if isinstance(value, time) or seconds_in(value) is not None:
            return value, "(time)"
        return (value, "(date)") if is_date(value) else None
    return _time_in_text(value) if may_be_time(value := str.__str__(value)) else None


@lru_cache(1024)  # A row is usually predicted and then learned.
def _time_in_text(value: str) -> tuple[Any, Any] | None:
    if len(value) <= 8 and re.fullmatch(r"\d\d?([-/.]\d\d?){2}", value):
        return None  # 1.2.10 is rather a version.
    if (moment := read_time(value.strip())) is None:
        return None
    if isinstance(moment, datetime):
        return moment, "(date)"
    is_partly_read = isinstance(moment, time) and not re.match(r"\d\d?:", value)
    return moment, value if is_partly_read or len(value) <= _SHORT else "(time)"


def spread(
    cells: list[Any], features_of: Callable[[Any], dict[Hashable, Any]]
) -> dict[Hashable, list[Any]]:
    """A column for each feature that any cell has."""
    found = {cell: features_of(cell) if cell is not None else {} for cell in dict.fromkeys(cells)}
    rows = list(map(found.__getitem__, cells))
    names = dict.fromkeys(chain.from_iterable(found.values()))
    return {name: list(map(dict.get, rows, repeat(name))) for name in names}
