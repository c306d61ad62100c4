"""Dates and times as people write them, and the features that stand for one."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Any

from . import months
from .durations import seconds_in

PARTS = ("@hour", "@weekday", "@day", "@month")  # The suffixes of a date's features.
SECONDS = "@seconds"  # And of a duration, or of a time that may be one.

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NUMBERS = [f"{number:02}" for number in range(32)]

_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|[a-z]{3,4})? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?(?: (?P<year>\d{4}))?"
)
_DATE = (
    rf"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]*,? )?"
    r"(?:(?P<ymd>\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d\d?[.日일]?)"
    r"|(?P<numbers>\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})"
    rf"|(?P<named>{_DAY}[-/ ]?{_MONTH}(?:[-/, ]*(?:\d\d){{1,2}})?"
    rf"|{_MONTH}[-/ ]+{_DAY}(?:(?:, ?|[-/ ])\d{{4}})?)"
    rf"|(?:19|20)\d\d-[01]\d|{_MONTH}[- ](?:\d\d){{1,2}})"  # These two name no day.
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d\d(:|$))|\d{8}T\d\d")
_CLOCK = re.compile(r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]")  # the usual one
_WORD = r"[^\s\d,./:-]"
# A month's name in any language, with its day and year: "lunes, 4 de agosto de 2024 a las 9:30".
_WORDY = (
    rf"(?:{_WORD}+(?:-feira)?\.?,? )?(?P<day>\d\d?)(?:\.|er|º|st|nd|rd|th)?[-/ ]?(?:de |of )?"
    rf"(?P<month>{_WORD}{{3,}})\.?,?[-/ ]?(?:del? )?(?P<year>(?:\d\d){{1,2}})(?: ?[гр]\.| r\.)?",
    rf"(?P<year>\d{{4}})\.?[-/ ](?P<month>{_WORD}{{3,}})\.?[-/ ](?P<day>\d\d?)\.?",
    rf"(?:{_WORD}+\.?,? )?(?P<month>{_WORD}{{3,}})\.? (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
_THEN = rf"(?:[,: ]+(?:{_WORD}{{1,4}}\.? ){{0,2}}(?P<time>\d\d?:.*?)(?: Uhr)?)?"


@cache  # Most runs never need these, and they are slow to compile.
def _pattern() -> re.Pattern[str]:
    return re.compile(rf"(?P<date>{_DATE})?(?:(?(date)[t,: ]+){_TIME})?", re.IGNORECASE)


@cache
def _wordy_patterns() -> list[re.Pattern[str]]:
    return [re.compile(each + _THEN, re.IGNORECASE) for each in _WORDY]


def _wordy(text: str) -> re.Match[str] | None:
    return next(filter(None, (each.fullmatch(text) for each in _wordy_patterns())), None)


def _matches(text: str, language: str | None = None) -> list[re.Match[str]]:
    """A text's readings, in English. A month's name may leave two."""
    if not 0 < len(text) < 60:
        return []
    if not text.isascii():
        text = " ".join(text.split())  # Locales put a narrow space before PM.
    if match := _pattern().fullmatch(text):
        return [match]
    if not (found := _wordy(text)):
        return []
    names = [found["month"]]
    if not re.fullmatch(_MONTH, found["month"], re.IGNORECASE):
        names = [_MONTHS[month - 1] for month in months.months_named(found["month"], language)]
    texts = (f"{found['day']} {name} {found['year']} {found['time'] or ''}" for name in names)
    return [match for each in texts if (match := _pattern().fullmatch(each.strip()))]


def is_date(value: object) -> bool:
    return isinstance(value, date | time) or type(value).__name__ == "datetime64"


def read_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO.match(text) else None
    except ValueError:
        return None


def read_date(
    text: str, order: str | None = None, language: str | None = None
) -> datetime | time | None:
    """The moment as written, or None. A date alone is its midnight.

    `order` is "dmy", "mdy" or "ymd". Without it, 03/04/2024 9:30 gives only its time of day.
    """
    if moment := read_iso(text):
        return moment
    try:
        if _CLOCK.fullmatch(text):
            return time.fromisoformat(text)
        if text.isdecimal():
            return _from_digits(text)
        first, *others = [_from_match(each, order) for each in _matches(text, language)] or [None]
        return first.time() if others and isinstance(first, datetime) else first
    except (ValueError, OverflowError):
        return None


def read_instant(
    text: str, order: str | None, pattern: str | None = None, language: str | None = None
) -> float | None:
    """A date as Unix time, by a strptime `pattern` if there is one; None unless it is certain."""
    try:
        moment = datetime.strptime(text, pattern) if pattern else read_iso(text)
        if not (moment or pattern) and len(found := _matches(text, language)) == 1:
            moment = _exact(found[0], _from_match(found[0], order))
        return seconds(moment) if moment else None
    except (ValueError, OverflowError):
        return None


def _exact(match: re.Match[str], moment: datetime | time | None) -> datetime | None:
    """With its seconds and its offset. A zone's name, such as CST, may mean several."""
    is_utc = (match["zone"] or "z").lower() in ("z", "utc", "gmt")
    if not isinstance(moment, datetime) or not (is_utc or match["offset"]):
        return None
    moment = datetime.fromisoformat(moment.isoformat("T", "minutes") + (match["offset"] or ""))
    return moment + timedelta(seconds=float((match["second"] or "0").replace(",", ".")))


def _from_digits(text: str) -> datetime | None:
    """20240105, or Unix time in seconds or milliseconds."""
    if len(text) == 8:
        return datetime.fromisoformat(text)
    unit = {9: 1, 10: 1, 12: 1000, 13: 1000}.get(len(text))
    return datetime.fromtimestamp(int(text) // unit, UTC) if unit else None


def _from_match(match: re.Match[str], order: str | None) -> datetime | time | None:
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    clock = time(hour, int(match["minute"] or 0), min(int((match["second"] or "0")[:2]), 59))
    if not match["date"]:
        return clock
    numbers = re.findall(r"\d+", match["date"])
    if match["ymd"]:
        days = {_day(numbers, "ymd")}
    elif match["numbers"]:
        days = {_day(numbers, each) for each in ([order] if order else _orders(match["numbers"]))}
    elif match["named"] and len(numbers := [*numbers, *filter(None, [match["year"]])]) == 2:
        month = next(n for n, name in enumerate(_MONTHS, 1) if name in match["named"].title())
        days = {_day([*numbers, str(month)], "dym")}
    else:
        return None
    found = [day for day in days if day]
    if len(found) > 1:
        return clock
    return datetime.combine(found[0], clock) if found else None


def _orders(text: str) -> tuple[str, ...]:
    """How three numbers may be meant. Nobody writes the month first with points."""
    if "." in text:
        return ("dmy",)
    return ("dmy", "mdy", "ymd") if "-" in text[-3:] else ("dmy", "mdy")


def _day(numbers: Sequence[str], order: str) -> date | None:
    year, month, day = (int(numbers[order.index(letter)]) for letter in "ymd")
    try:
        return date(year if year > 99 else year + (2000 if year < 69 else 1900), month, day)
    except ValueError:
        return None


def possible_orders(cells: Iterable[str]) -> list[str]:
    """The orders that fit most of the dates written as three numbers; none if there are none."""
    fits: dict[str, int] = {}
    for cell in cells:
        if not _ISO.match(cell) and (match := _pattern().match(cell)) and match["numbers"]:
            for order in _orders(match["numbers"]):
                day = _day(re.findall(r"\d+", match["numbers"]), order)
                fits[order] = fits.get(order, 0) + (day is not None)
    return [order for order, count in fits.items() if count == max(fits.values())]


def order_of(cells: Iterable[str]) -> str | None:
    """The order of day and month, if these dates leave only one."""
    orders = possible_orders(cells)
    return orders[0] if len(orders) == 1 else None


def language_of(cells: Iterable[str]) -> str | None:
    """The language of these dates' months, if it is not English and they leave only one."""
    foreign = (cell for cell in cells if len(cell) < 60 and not _pattern().fullmatch(cell))
    words = {found["month"] for cell in foreign if (found := _wordy(cell))}
    is_english = all(re.fullmatch(_MONTH, word, re.IGNORECASE) for word in words)
    return None if is_english else months.language_of(words)


def has_doubtful_month(text: str) -> bool:
    return len(_matches(text)) > 1


def seconds(moment: date) -> float:
    """Unix time. A moment with no zone is in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def look_like_dates(cells: Sequence[str]) -> bool:
    """Whether most of these are dates or times, or parts of one such as "Jan 2024"."""
    sample = cells[:: len(cells) // 50 + 1]
    if sum(len(cell) < 50 and any(map(str.isdigit, cell)) for cell in sample) < len(sample) / 2:
        return False
    return sum(bool(_matches(cell)) for cell in sample) >= 0.8 * len(sample)


def features_of(name: Hashable, moment: Any, *, with_seconds: bool) -> dict[Hashable, Any]:
    """What stands for a date, a time or a duration. A time alone may well be a duration."""
    hour, weekday, day, month, length = _names(name)
    if type(moment) is not datetime and (found := seconds_in(moment)) is not None:
        return {length: found}
    parts = date_parts(moment)
    features: dict[Hashable, Any] = {
        hour: parts[0], weekday: parts[1], day: parts[2], month: parts[3]
    }  # fmt: skip
    if with_seconds and isinstance(moment, time):
        features[length] = 3600.0 * moment.hour + 60 * moment.minute + moment.second
    return features


@lru_cache(1024, typed=True)
def _names(name: Hashable) -> tuple[str, ...]:
    """The same objects each time, as the engine finds those soonest."""
    return tuple(sys.intern(f"{name}{suffix}") for suffix in (*PARTS, SECONDS))


def is_date_part(name: Any) -> bool:
    return isinstance(name, str) and name.endswith((*PARTS, SECONDS))


def date_parts(moment: Any) -> tuple[str | None, ...]:
    """The levels of a date or time, in the order of PARTS."""
    if type(moment) is not datetime and type(moment).__name__ == "datetime64":
        moment = moment.astype("datetime64[s]").item()
    if isinstance(moment, time):
        return _NUMBERS[moment.hour], None, None, None
    if not isinstance(moment, date):
        raise ValueError(f"{moment!r} is beyond the range of dates")
    hour = _NUMBERS[getattr(moment, "hour", 0)]
    return hour, _WEEKDAYS[moment.weekday()], _NUMBERS[moment.day], _MONTHS[moment.month - 1]
