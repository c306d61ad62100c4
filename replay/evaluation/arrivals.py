"""When late labels arrive."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from streamnb._base.batch import Batch


class Plan(NamedTuple):
    """The order of work for one batch. A ticket is a row's position in the whole stream."""

    first_ticket: int
    due: list[list[int]]  # For each row, the tickets whose labels arrive just before it.


class Arrivals:
    """A row at time t whose label takes d is learned before the first row at or after t + d.

    This is river's rule, so a delay of one row is the same as none.
    """

    def __init__(self, wait: float = 0.0, *, in_rows: bool = False) -> None:
        self._wait = wait
        self._known_rows = round(wait) if in_rows and wait > 1 else 0
        self._waiting: list[tuple[float, int]] = []  # A heap of (arrival time, ticket).
        self._tickets = 0
        self._backlog = 0
        self._in_rows = in_rows
        self.are_late = not (in_rows and 0 < wait <= 1)

    @property
    def rows_late(self) -> int:
        """The delay in rows, known or else observed; 0 if no label misses the next row."""
        if self._known_rows or not self._backlog:
            return self._known_rows
        return round(self._backlog / self._tickets) + 1

    def doubt(self) -> str | None:
        """What to say of a delay that held back no label or every one, as a wrong unit does."""
        advice = "check the delay's unit. Times that are numbers count as seconds beside a unit"
        if self._in_rows or self._tickets < 3:
            return None
        if not self._backlog:
            return f"every label arrived before the next row, as with no delay: {advice}"
        if self._backlog == self._tickets * (self._tickets - 1) // 2:
            return f"no label arrived before the last row: {advice}"
        return None

    def plan(self, batch: Batch) -> Plan:
        first, waiting = self._tickets, self._waiting
        self._tickets += len(batch)
        times = np.arange(first, self._tickets) if batch.times is None else batch.times
        arrivals = times + (self._wait if batch.waits is None else batch.waits)
        due: list[list[int]] = []
        for ticket, (now, arrival) in enumerate(
            zip(times.tolist(), arrivals.tolist(), strict=True), first
        ):
            due.append([])
            while waiting and waiting[0][0] <= now:
                due[-1].append(heapq.heappop(waiting)[1])
            self._backlog += len(waiting)
            heapq.heappush(waiting, (arrival, ticket))
        return Plan(first, due)

    def drain(self) -> list[int]:
        """The tickets still waiting when the stream ends, in order of arrival."""
        waiting, self._waiting = self._waiting, []
        return [ticket for _, ticket in sorted(waiting)]
