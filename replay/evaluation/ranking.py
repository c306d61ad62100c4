"""Rows ranked by the probability of one class, in bounded memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .labels import Flags, Floats
from .outcomes import log_odds, squashed

THRESHOLDS = (0.001, 0.01, 0.05, *(tenths / 10 for tenths in range(1, 10)), 0.95, 0.99, 0.999)
_MOST_BINS = 1 << 15


class Cuts(NamedTuple):
    """Every place where a threshold can fall, from the highest down, and the rows that reach it."""

    lowest: Floats  # The least probability among those rows,
    next_lower: Floats  # and the greatest among the rest, or 0.
    true_positives: Floats
    false_positives: Floats

    @property
    def positives(self) -> int:
        return int(self.true_positives.max(initial=0))

    @property
    def negatives(self) -> int:
        return int(self.false_positives.max(initial=0))

    @property
    def precision(self) -> Floats:
        return self.true_positives / (self.true_positives + self.false_positives)

    @property
    def recall(self) -> Floats:
        return self.true_positives / max(1, self.positives)

    def average_precision(self) -> float | None:
        return float(np.diff(self.recall, prepend=0) @ self.precision) if self.positives else None

    def threshold(self, cut: int) -> float:
        """The number with the fewest digits that makes this cut."""
        low, high = float(self.next_lower[cut]), float(self.lowest[cut])
        rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
        return next((number for number in rounded if low < number <= high), high)

    def at(self, threshold: float) -> dict[str, Any]:
        """The outcome of one of THRESHOLDS, or of what `threshold` returned."""
        reached = self.lowest >= threshold
        found = int(self.true_positives[reached].max(initial=0))
        false_alarms = int(self.false_positives[reached].max(initial=0))
        return {
            "threshold": threshold,
            "precision": found / (found + false_alarms) if found + false_alarms else None,
            "recall": found / self.positives if self.positives else None,
            "true_positives": found,
            "false_positives": false_alarms,
            "false_negatives": self.positives - found,
        }


class Ranking:
    """A histogram whose bins start as single values, and double in width whenever too many fill.

    Only bins that hold rows count, so it stays fine wherever the probabilities crowd. None
    straddles one of THRESHOLDS. The result does not depend on how the rows were split or ordered.
    """

    def __init__(self) -> None:
        # A column is a bin: its lowest and highest probability, its positives and its negatives.
        self._bins = np.empty((4, 0))
        self._new: list[tuple[Floats, Floats]] = []  # positives and negatives, yet to be binned
        self._unsorted = 0
        self._doublings = 0

    def add(self, probabilities: Floats, is_positive: Flags) -> None:
        self._new.append(
            (probabilities.compress(is_positive), probabilities.compress(~is_positive))
        )
        self._unsorted += len(probabilities)
        if self._unsorted > 8 * _MOST_BINS or len(self._new) > 1000:
            self._gather()

    def merge(self, other: Ranking) -> None:
        self._new += other._new
        self._doublings = max(self._doublings, other._doublings)
        self._gather(other._bins)

    def cuts(self) -> Cuts:
        self._gather()
        lowest, highest, positives, negatives = self._bins[:, ::-1]
        return Cuts(lowest, np.append(highest, 0)[1:], positives.cumsum(), negatives.cumsum())

    def _gather(self, *others: Floats) -> None:
        """Plain values sort many times faster than bins, so each side is first binned alone."""
        parts = [self._bins, *others]
        for side, pieces in enumerate(zip(*self._new, strict=True)):
            starts = self._starts(values := np.sort(np.concatenate(pieces)))
            counts = np.diff(starts, append=len(values))
            highest = values[starts + counts - 1]
            parts.append(np.array([values[starts], highest, counts * (1 - side), counts * side]))
        bins = np.hstack(parts)
        bins = bins.take(np.argsort(bins[0], kind="stable"), axis=1)
        starts = self._starts(bins[0])
        highest = np.maximum.reduceat(bins[1], starts)
        self._bins = np.array([bins[0, starts], highest, *np.add.reduceat(bins[2:], starts, 1)])
        self._new, self._unsorted = [], 0

    def _starts(self, values: Floats) -> Any:
        """Where each bin begins among sorted values, once the bins are wide enough."""
        places = (squashed(log_odds(values, 1 - values)) * 2.0**53).astype(np.int64)
        changes = np.append(2**62, places[1:] ^ places[:-1])[: len(values)]  # in which bits
        edges = values.searchsorted(THRESHOLDS)
        changes[edges[edges < len(values)]] = 2**62
        while np.count_nonzero(is_start := changes >= 1 << self._doublings) > _MOST_BINS:
            self._doublings += 1
        return np.flatnonzero(is_start)
