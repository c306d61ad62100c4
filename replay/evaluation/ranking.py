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
        self._parts = [np.empty((4, 0))]
        self._unsorted = 0
        self._doublings = 0

    def add(self, probabilities: Floats, is_positive: Flags) -> None:
        self._parts.append(np.array([probabilities, probabilities, is_positive, ~is_positive]))
        self._unsorted += len(probabilities)
        if self._unsorted > _MOST_BINS or len(self._parts) > 1000:
            self._bins()

    def merge(self, other: Ranking) -> None:
        self._parts += other._parts
        self._doublings = max(self._doublings, other._doublings)
        self._bins()

    def cuts(self) -> Cuts:
        lowest, highest, positives, negatives = self._bins()[:, ::-1]
        return Cuts(lowest, np.append(highest, 0)[1:], positives.cumsum(), negatives.cumsum())

    def _bins(self) -> Floats:
        bins = np.hstack(self._parts)
        bins = bins[:, np.argsort(bins[0], kind="stable")]
        places = (squashed(log_odds(bins[0], 1 - bins[0])) * 2.0**53).astype(np.int64)
        bands = np.searchsorted(THRESHOLDS, bins[0], "right")
        while True:
            starts = np.flatnonzero(np.diff((places >> self._doublings) + bands, prepend=-1))
            if len(starts) <= _MOST_BINS:
                break
            self._doublings += 1
        highest = np.maximum.reduceat(bins[1], starts)
        bins = np.array([bins[0, starts], highest, *np.add.reduceat(bins[2:], starts, axis=1)])
        self._parts, self._unsorted = [bins], 0
        return bins
