"""The rows that wait for their labels, kept by column in the batches that they came in."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from streamnb._base.batch import Batch
from streamnb._core.batch.loops import Late, Lessons

from .arrivals import Plan


class _Part:
    def __init__(self, batch: Batch, tickets: NDArray[np.int64]) -> None:
        self.batch, self.rows, self.tickets = batch, batch.rows(), tickets
        self.waits = np.ones(len(tickets), bool)


class Backlog:
    """For each batch: `add` it, `take` the labels that arrive meanwhile, and `close` it."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._firsts: list[int] = []  # each part's first ticket
        self._used: list[int] = []  # the parts that have lost rows

    def add(self, batch: Batch, first: int) -> None:
        self._parts.append(_Part(batch, first + np.arange(len(batch))))
        self._firsts.append(first)

    def take(self, plan: Plan, labels: Sequence[Hashable]) -> Late:
        """A ticket that does not wait here is passed over, as its row was refused."""
        places = np.searchsorted(self._firsts, plan.tickets, "right") - 1
        used = np.unique(np.append(places[places >= 0], len(self._parts) - 1))
        rows, found = np.zeros(len(places), np.int64), np.zeros(len(places), bool)
        self._used, lessons = used.tolist(), []
        for place in self._used:
            part, own = self._parts[place], np.flatnonzero(places == place)
            lessons.append(Lessons(part.rows, labels, part.batch.codes, part.batch.weights))
            rows[own] = at = part.tickets[:-1].searchsorted(plan.tickets[own])
            found[own] = (part.tickets[at] == plan.tickets[own]) & part.waits[at]
            part.waits[at[found[own]]] = False
        ends = np.append(0, found.cumsum())[plan.ends]
        return Late(lessons, used.searchsorted(places[found]), rows[found], ends)

    def close(self, refused: list[int]) -> None:
        """Let go of what is done with. A few slow labels must not hold their whole batch."""
        self._parts[-1].waits[refused] = False
        for place in reversed(self._used):
            part = self._parts[place]
            if not len(left := np.flatnonzero(part.waits)):
                del self._parts[place], self._firsts[place]
            elif 4 * len(left) < len(part.waits):
                self._parts[place] = _Part(part.batch[left], part.tickets[left])
