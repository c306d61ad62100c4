"""Lengths of time as people and programs write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import Any

_UNITS = {
    "w|wks?|[Ww]eeks?": 604_800,
    "d|[Dd]ays?": 86_400,
    "h|hrs?|[Hh]ours?": 3600,
    "m|mins?|[Mm]inutes?": 60,
    "s|secs?|[Ss]econds?": 1,
    "ms": 0.001,
}
_AMOUNT = r"\d{1,8}(?:\.\d+)?"
_CLOCK = r"(?:(\d{1,6}):(?=\d\d:))?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)"
_USUAL = re.compile(r"(\d\d?):(\d\d):([0-5]\d)")
_SECONDS = (*_UNITS.values(), 3600, 60, 1)  # of each group in a pattern


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    units = "".join(f"(?:({_AMOUNT}) ?(?:{names})(?![a-z]),? ?)?" for names in _UNITS)
    week, day, *clock = (f"(?:({_AMOUNT}){unit})?" for unit in "WDHMS")
    return re.compile(rf"{units}(?:\+?{_CLOCK})?"), re.compile(
        f"P{week}{day}(?:T{''.join(clock)})?"
    )


def read_duration(text: str) -> float | None:
    """The seconds in 1:02:03, 2:03 (minutes first), 2h 50m, 1 day, 2:03:04 or PT2H50M."""
    if len(text) > 60:
        return None
    if clock := _USUAL.fullmatch(text):
        return 3600.0 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    body = text.removeprefix("-")
    if not (match := _patterns()[body[:1] == "P"].fullmatch(body)) or not any(match.groups()):
        return None
    amounts = zip(match.groups(), _SECONDS, strict=False)
    parts = [float(amount.replace(",", ".")) * unit for amount, unit in amounts if amount]
    if body == text:
        return sum(parts)
    # Python writes minus one hour as "-1 day, 23:00:00".
    return sum(parts) - 2 * parts[0] if "day" in body and ":" in body else -sum(parts)


def seconds_in(value: Any) -> float | None:
    """Of Python's, pandas' or numpy's kind of duration. None for any other value."""
    if type(value).__name__ == "timedelta64":
        value = value.astype("timedelta64[us]").item()
    return value.total_seconds() if isinstance(value, timedelta) else None


def are_durations(cells: Iterable[str]) -> bool:
    """Whether cells that read as durations can hardly be times of day, or metres."""
    texts = list(cells)
    clocks = [text for text in texts if re.fullmatch(_CLOCK, text)]
    if len(clocks) < len(texts):
        return len({re.sub(r"[-\d.\s]", "", text) for text in texts}) > 1 or not all(
            re.fullmatch(rf"-?{_AMOUNT} ?[A-Za-z]+", text) for text in texts
        )
    hours = [int(text.partition(":")[0]) for text in clocks if text not in ("24:00", "24:00:00")]
    return bool(hours) and (max(hours) >= 24 or 2 * hours.count(0) > len(hours))
