"""The consumer's clock: the latest time in its events, or the wall clock if they have none."""

from __future__ import annotations

import math
import reprlib
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Any

from ..._schema import dates
from .events import Key

_LATEST_SECOND = 1e11  # the year 5138, or 1973 in milliseconds
_UNTIMED_ROWS = 1000  # the fewest in a row that bring back the wall clock


def read_time(value: Any) -> float | None:
    """Unix seconds, from those or from ISO 8601; None if blank. With no zone, it is in UTC."""
    seconds = value
    if type(value) is not int and type(value) is not float:
        if isinstance(value, str):
            try:
                seconds = dates.read_iso(text := value.strip()) or float(text or "nan")
            except ValueError:
                seconds = math.inf
        if isinstance(seconds, datetime):
            return dates.seconds(seconds)
        if isinstance(value, bool) or not isinstance(seconds, Real):
            seconds = math.inf
    if -_LATEST_SECOND < seconds < _LATEST_SECOND:
        return float(seconds)
    if seconds != seconds:
        return None
    shown = reprlib.repr(value)
    if abs(seconds) == math.inf:
        raise ValueError(f'"time" must be ISO 8601 or Unix seconds, not {shown}')
    raise ValueError(f'"time" is too large to be seconds: is {shown} in milliseconds?')


@dataclass(slots=True)
class Clock:
    """Depends only on what it is told and in what order, so a replay moves it alike.

    One event cannot make it leap: a time more than `reach` ahead is in doubt until the next timed
    event, which must be as far ahead. A leap is taken back once more events in a row have been
    far behind it than have borne it out.
    """

    now: float | None = None
    stamp: float = 0.0  # when a row starts to wait: `now`, or the time in doubt
    support: int = 0  # the events that agree with the last leap; 0 on the wall clock
    behind: int = 0  # timed events in a row that were out of reach in the past
    untimed: int = 0  # rows in a row without a time
    doubted: Key | None = None  # the id of the event in doubt, which cannot vouch for itself
    wild: int = 0  # times that were not believed

    def follow_wall(self, now: float) -> None:
        if not self.support:
            self.now = self.stamp = now if self.now is None else max(self.now, now)

    def step(self, time: float, reach: float) -> bool:
        """Take a time that is near the clock's, with none in doubt. False for any other."""
        now = self.stamp
        if now != self.now or not self.support or not -reach <= time - now <= reach:
            return False
        if time > now:
            self.now = self.stamp = time
        self.support += 1
        self.behind = self.untimed = 0
        return True

    def observe(self, time: float, key: Key | None, reach: float) -> None:
        """Take any time."""
        self.untimed = 0
        if self.now is None or not self.support:
            self._leap(time)
            return
        if self.stamp > self.now:  # This event settles the doubt.
            if time <= self.now + reach:
                self.stamp, self.wild = self.now, self.wild + 1
            elif key is None or key != self.doubted:
                self._leap(min(time, self.stamp))
            else:
                return
        if self.step(time, reach):
            return
        if time > self.now:
            self.stamp, self.doubted = time, key
        elif self.behind < self.support:
            self.behind += 1
        else:
            self.wild += self.support
            self._leap(time)

    def observe_untimed_row(self) -> None:
        self.untimed += 1
        if self.untimed > max(self.support, _UNTIMED_ROWS):
            self.now, self.support = None, 0

    def _leap(self, time: float) -> None:
        self.now = self.stamp = time
        self.support, self.behind = 1, 0
