"""Which rows to ask a label for, within a budget."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable
from heapq import nlargest
from typing import Any

AUDIT_SHARE = 0.2  # of the budget

_WINDOW = 1000  # rows, among which a margin is ranked
_SLACK = 8.0  # labels owed, at which twice as many rows are chosen
_WORD = 2**64


class Asking:
    """Most of the budget goes to the rows whose two likeliest classes are closest.

    The rest is a random audit, which alone shows the accuracy. The choices depend only on the
    answers so far, so a replay repeats them.
    """

    def __init__(self, rows: int = 0, owed: float = 0.0, margins: Iterable[float] = ()) -> None:
        self._rows, self._owed = rows, owed
        self._margins = deque(margins)
        self._ranked = sorted(self._margins)

    def state(self) -> list[Any]:
        return [self._rows, self._owed, list(self._margins)]

    def audits(self, share: float) -> bool:
        """Whether the next row is drawn for the audit."""
        return _uniform(2 * self._rows) < share * (1 if share == 1 else AUDIT_SHARE)

    def choose(self, share: float, probabilities: Iterable[float]) -> bool:
        """Whether to ask for the label of the next row."""
        first, second, *_ = *nlargest(2, probabilities), 0.0, 0.0
        margin = first - second + 1e-12 * _uniform(2 * self._rows + 1)  # Ties fall at random.
        rank = bisect_left(self._ranked, margin) / max(len(self._ranked), 1)
        self._owed += share
        limit = share * (1 - AUDIT_SHARE) * (1 + self._owed / _SLACK)
        asks = self.audits(share) or rank < limit or self._owed >= 2 * _SLACK
        self._rows, self._owed = self._rows + 1, self._owed - asks
        self._margins.append(margin)
        insort(self._ranked, margin)
        if len(self._margins) > _WINDOW:
            del self._ranked[bisect_left(self._ranked, self._margins.popleft())]
        return asks


def _uniform(number: int) -> float:
    """SplitMix64's output at this place, from 0 to 1."""
    bits = (number + 1) * 0x9E3779B97F4A7C15 % _WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % _WORD
    return ((bits ^ bits >> 31) >> 11) / 2**53
