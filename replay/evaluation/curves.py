"""Learning curves and drift points, in memory that does not grow with the stream."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from .labels import Floats
from .loop import Observer, Step

_MOST_POINTS = 1000


class Curves(NamedTuple):
    """Accuracy after `rows` rows. Each model has a line, then the majority and no-change ones."""

    rows: Floats
    overall: Floats
    recent: Floats
    window: int  # The rows behind each point of `recent`.


class LearningCurves(Observer):
    """Samples the running count of right answers, half as often whenever the samples fill up."""

    def __init__(self, models: int) -> None:
        self._spacing = 1
        self._totals = np.zeros(models + 3)  # The rows, then each line's right answers.
        self._samples = self._totals[None, :]

    def observe(self, step: Step) -> None:
        first = step.outcomes[0]
        right = [each.right for each in step.outcomes]
        counted = [np.ones(len(first)), *right, first.majority_right, first.no_change_right]
        totals = self._totals + np.cumsum(counted, axis=1).T
        self._totals = totals[-1]
        while self._totals[0] > self._spacing * _MOST_POINTS:
            self._spacing *= 2
        samples = np.concatenate([self._samples, totals])
        self._samples = samples[samples[:, 0] % self._spacing == 0]

    def curves(self, window: int) -> Curves:
        """The window is adjusted to a whole number of samples, and to a fifth of the stream."""
        samples = self._samples
        if samples[-1, 0] < self._totals[0]:
            samples = np.vstack([samples, self._totals])
        lag = max(1, round(min(window, self._totals[0] / 5) / self._spacing))
        recent = (samples - samples[np.maximum(np.arange(len(samples)) - lag, 0)])[1:].T
        overall = samples[1:].T
        return Curves(
            overall[0], overall[1:] / overall[0], recent[1:] / recent[0], lag * self._spacing
        )


class DriftPoints(Observer):
    """Where river's ADWIN finds that a model's error rate changed. The latest ones are kept."""

    def __init__(self, models: int) -> None:
        from river.drift import ADWIN

        self._detectors = [ADWIN() for _ in range(models)]
        self.points: list[deque[dict[str, Any]]] = [
            deque(maxlen=_MOST_POINTS) for _ in range(models)
        ]

    def observe(self, step: Step) -> None:
        first_row = step.results.rows - len(step.batch) + 1
        for detector, points, each in zip(self._detectors, self.points, step.outcomes, strict=True):
            for row, right in enumerate(each.right.tolist(), first_row):
                before = detector.estimation
                detector.update(int(not right))
                if detector.drift_detected:
                    change = "rose" if detector.estimation > before else "fell"
                    points.append({"row": row, "error": change})
