"""Times and delays, as given and from the cells of a table."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from streamnb._base.batch import Batch
from streamnb._schema.dates import language_of, order_of, read_instant, seconds
from streamnb._schema.wording import option

from ..reading.problems import Problems

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LATEST_SECOND = 1e11  # The year 5138 in Unix time, or 1973 in milliseconds.
_DURATION = re.compile(rf"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*({'|'.join(_SECONDS)})?")


@dataclass(frozen=True)
class Duration:
    """With a unit, `amount` is in seconds. Without, it is in rows or the time column's unit."""

    amount: float
    has_unit: bool
    text: str

    @classmethod
    def parse(cls, text: str) -> Duration:
        match = _DURATION.fullmatch(text.strip())
        if match:
            digits, exponent, unit = match.groups()
            amount = float(digits + (exponent or "")) * _SECONDS.get(unit, 1)
            if math.isfinite(amount):
                return cls(amount, unit is not None, match[0])
        raise ValueError(f"{text!r} is not a delay such as 48, 30s, 15m, 2h or 7d")


@dataclass
class Timing:
    """Reads when each row happened and how long its label took."""

    delay: Duration | None
    time_column: str | None
    delay_column: str | None
    pattern: str | None  # for strptime
    date_order: str | None
    has_dates: bool | None = None  # Or numbers. The first time that reads decides.
    _in_seconds: bool = False  # Whether a cell has given a delay with a unit.
    _language: str | None = None

    def timed(self, batches: Iterable[Batch], problems: Problems) -> Iterator[Batch]:
        """Add each row's time and delay, and leave out the rows in which they cannot be read."""
        latest = -np.inf
        for batch in batches:
            if not len(batch := self._timed(batch, problems)):
                continue
            if batch.times is not None and latest < np.inf:
                if (backwards := np.flatnonzero(np.diff(batch.times, prepend=latest) < 0)).size:
                    problems.warn(
                        f"{batch.place(backwards[0])}: the time goes backwards, so some labels "
                        "will come later than the delay says; sort the rows by time"
                    )
                latest = np.inf if backwards.size else batch.times[-1]
            yield batch

    def _timed(self, batch: Batch, problems: Problems) -> Batch:
        times, waits = np.zeros((2, len(batch)))
        if self.time_column and self.has_dates is None:
            self.date_order = self.date_order or order_of(set(batch.extra[self.time_column]))
            self._language = language_of(set(batch.extra[self.time_column]))
        kept = []
        for row in range(len(batch)):
            try:
                if self.time_column:
                    times[row] = self._time(batch.extra[self.time_column][row])
                if self.delay_column:
                    waits[row] = self._wait(batch.extra[self.delay_column][row], times[row])
            except ValueError as error:
                problems.refuse(batch, [(row, error)])
            else:
                kept.append(row)
        self._check_unit(times.max())
        batch = replace(
            batch,
            times=times if self.time_column else None,
            waits=waits if self.delay_column else None,
        )
        return batch if len(kept) == len(batch) else batch[np.array(kept, np.intp)].relabelled()

    def _time(self, cell: str) -> float:
        number = None if self.pattern else _finite(cell)
        moment = self._date(cell) if number is None else number
        if moment is None:
            expected = "a number, or a date that leaves no doubt "
            expected += f"(see {option('date_order')} and {option('time_format')})"
            if self.pattern:
                expected = f"a time in the format {self.pattern!r}"
            raise ValueError(f"{cell!r} in column {self.time_column!r} is not {expected}")
        if self.has_dates is None:
            self.has_dates = number is None
        if self.has_dates != (number is None):
            raise ValueError(f"column {self.time_column!r} mixes dates and numbers at {cell!r}")
        return moment

    def _wait(self, cell: str, now: float) -> float:
        """A cell holds a duration or, beside a column of dates, the time the label arrived."""
        if self.has_dates and (self.pattern or _finite(cell) is None):
            arrival = self._date(cell)
            if arrival is not None and arrival < now:
                raise ValueError(
                    f"{cell!r} in column {self.delay_column!r} is before the row's time"
                )
            if arrival is not None:
                return arrival - now
        try:
            duration = Duration.parse(cell)
        except ValueError as error:
            raise ValueError(f"in column {self.delay_column!r}, {error}") from None
        if duration.has_unit and self.time_column is None:
            raise ValueError(
                f"the delay {cell!r} is a length of time, which needs {option('time')}"
            )
        self._in_seconds |= duration.has_unit
        return duration.amount

    def _check_unit(self, time: float) -> None:
        in_seconds = self._in_seconds or (self.delay and self.delay.has_unit)
        if in_seconds and not self.has_dates and time > _LATEST_SECOND:
            raise ValueError(
                f"column {self.time_column!r} holds numbers too large to be seconds, such as "
                f"{time:.0f}: give the delay as a bare number, in that column's own unit"
            )
        if self.has_dates and self.delay and self.delay.amount and not self.delay.has_unit:
            raise ValueError(
                f"column {self.time_column!r} holds dates, so the delay needs a unit: "
                "s, m, h, d or w"
            )

    def _date(self, cell: str) -> float | None:
        return read_instant(cell, self.date_order, self.pattern, self._language)


def as_number(value: float | date | timedelta) -> float:
    """A time or a duration, in seconds unless it is a number. A time with no zone is in UTC."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return seconds(value) if isinstance(value, date) else float(value)


def _finite(cell: str) -> float | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
