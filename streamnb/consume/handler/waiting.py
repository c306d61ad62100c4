"""The rows that wait for their labels, and for how long they have."""

from __future__ import annotations

import math
from itertools import takewhile

from .clock import Clock
from .events import Key
from .recent import Recent

_DAY = 86_400.0  # how far one event can move the clock, where there is no timeout to say


class Waiting(Recent):
    """A row waits from the clock's time at its arrival, so the oldest is always the first."""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.clock = Clock()
        self.set_timeout(None)

    def set_timeout(self, seconds: float | None) -> None:
        self.timeout, self.reach = seconds, seconds or _DAY

    def follow_event(self, time: float, key: Key | None) -> None:
        began = not self.clock.support
        self.clock.observe(time, key, self.reach)
        self._restamp(everything=began)

    def follow_wall(self, time: float) -> None:
        began = self.clock.now is None
        self.clock.follow_wall(time)
        self._restamp(everything=began)

    def longest_wait(self, now: float | None) -> float:
        if now is None or not self.records:
            return 0.0
        since: float = next(iter(self.records.values()))[4]
        return max(0.0, now - since)

    def is_overdue(self, now: float | None) -> bool:
        """Whether the first row will have waited out the timeout by then."""
        return self.timeout is not None and self.longest_wait(now) >= self.timeout

    def _restamp(self, *, everything: bool) -> None:
        """No row may wait from a time that is not believed, or from that of another clock."""
        records, stamp = self.records, self.clock.stamp
        least = -math.inf if everything else stamp
        for key in list(takewhile(lambda key: records[key][4] > least, reversed(records))):
            records[key] = (*records[key][:4], stamp)
