"""Choose a threshold that meets a goal, and say how far to trust it."""

from __future__ import annotations

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from .ranking import Cuts

GOALS = ("min_precision", "min_recall", "miss_cost")
_Z = 1.959964  # Of a 95% interval.


class Goal(NamedTuple):
    """One of GOALS, with its value."""

    name: str
    value: float

    def choose(self, cuts: Cuts) -> dict[str, Any]:
        """The best threshold and its outcome. If the goal is not met, those that come closest."""
        facts = {"goal": {self.name: self.value}, "positives": cuts.positives}
        if not cuts.positives:
            return facts | {"met": False, "threshold": None}
        cut, met = self._best(cuts)
        outcome = cuts.at(cuts.threshold(cut))
        found = outcome["true_positives"]
        return {
            **facts,
            "met": met,
            **outcome,
            "precision_interval": _wilson(found, found + outcome["false_positives"]),
            "recall_interval": _wilson(found, cuts.positives),
        }

    def _best(self, cuts: Cuts) -> tuple[int, bool]:
        precision, recall = cuts.precision, cuts.recall
        if self.name == "miss_cost":
            saving = self.value * cuts.true_positives - cuts.false_positives  # Over finding none.
            return int(saving.argmax()), bool(saving.max() > 0)
        bounded, free = (precision, recall) if self.name == "min_precision" else (recall, precision)
        cut = int(np.lexsort((bounded, free, np.minimum(bounded, self.value)))[-1])
        return cut, bool(bounded[cut] >= self.value)


def _wilson(hits: int, trials: int) -> list[float]:
    """Wilson's score interval of a proportion."""
    centre = hits + _Z**2 / 2
    reach = _Z * sqrt(hits * (trials - hits) / trials + _Z**2 / 4)
    return [min(1.0, max(0.0, (centre + side * reach) / (trials + _Z**2))) for side in (-1, 1)]
