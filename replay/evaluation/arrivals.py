"""When late labels arrive."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb._base.batch import Batch

from .labels import NO_PREDICTION, Codes

_WAITING = np.dtype([("ticket", np.int64), ("arrival", np.float64), ("code", np.int32)], align=True)


class Plan(NamedTuple):
    """The order of work for one batch. A ticket is a row's position in the whole stream."""

    first_ticket: int
    tickets: NDArray[np.int64]  # whose labels arrive, in that order
    codes: Codes  # of those labels
    ends: NDArray[np.int64]  # for each row, how many of them precede it

    def due(self) -> list[list[int]]:
        """For each row, the tickets whose labels arrive just before it."""
        tickets, ends = self.tickets.tolist(), self.ends.tolist()
        return [tickets[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class Arrivals:
    """A row at time t whose label takes d is learned before the first row at or after t + d.

    This is river's rule, so a delay of one row is the same as none.
    """

    def __init__(self, wait: float = 0.0, *, in_rows: bool = False) -> None:
        self._wait = wait
        self._known_rows = round(wait) if in_rows and wait > 1 else 0
        self._waiting = np.empty(0, _WAITING)  # by ticket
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
        first, size, held = self._tickets, len(batch), len(self._waiting)
        self._tickets += size
        own = np.empty(size, _WAITING)
        own["ticket"], own["code"] = np.arange(first, self._tickets), batch.codes
        times = own["ticket"] if batch.times is None else batch.times
        own["arrival"] = times + (self._wait if batch.waits is None else batch.waits)
        before = np.maximum.accumulate(times).searchsorted(self._waiting["arrival"])
        positions = np.append(before, _first_later(times, own["arrival"]))
        waiting, is_due = np.append(self._waiting, own), positions < size
        due, positions, self._waiting = waiting[is_due], positions[is_due], waiting[~is_due]
        due = due[np.lexsort((due["arrival"], positions))]
        ends = np.bincount(positions, minlength=size).cumsum()
        self._backlog += int((held + np.arange(size) - ends).sum())
        return Plan(first, due["ticket"], due["code"], ends)

    def withdraw(self, tickets: NDArray[np.int64]) -> None:
        """These rows were left out, so their labels will come with no code."""
        self._waiting["code"][np.isin(self._waiting["ticket"], tickets)] = NO_PREDICTION

    def drain(self) -> NDArray[np.int64]:
        """The tickets still waiting when the stream ends, in order of arrival."""
        waiting, self._waiting = self._waiting, self._waiting[:0]
        return waiting["ticket"][np.argsort(waiting["arrival"], kind="stable")]


def _first_later(times: NDArray[Any], arrivals: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each row, the first later one at or after its arrival; or else the number of rows."""
    latest_after = np.append(np.maximum.accumulate(times[::-1])[-2::-1], -np.inf)
    found = np.maximum.accumulate(times).searchsorted(arrivals)
    found = np.maximum(found, np.arange(1, len(times) + 1))
    found[latest_after < arrivals] = len(times)
    rows = np.flatnonzero(found < len(times))
    while len(rows := rows[times[found[rows]] < arrivals[rows]]):  # The time has gone backwards.
        found[rows] += 1
    return found
