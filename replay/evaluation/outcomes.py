"""What scoring needs to know of each predicted row, in a size that is free of the class count."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .labels import NO_PREDICTION, Codes, Flags, Floats, recode

LEAST_PROBABILITY = 1e-15
_TINY = np.finfo(np.float64).smallest_normal


class Predictions(NamedTuple):
    """One model's answers: a row of probabilities by label code, and the code it chose."""

    probabilities: Floats
    predicted: Codes

    def select(self, rows: Flags) -> Predictions:
        return Predictions(self.probabilities[rows], self.predicted[rows])


@dataclass(frozen=True)
class Outcomes:
    """Arrays with one entry per row."""

    truth: Codes
    predicted: Codes
    log_loss: Floats
    squared_error: Floats
    confidence: Floats
    log_odds: Floats  # Of code 1 against code 0; meaningful only with two classes.
    majority_right: Flags
    no_change_right: Flags

    @classmethod
    def of(
        cls, truth: Codes, predictions: Predictions, majority: Codes, no_change: Codes
    ) -> Outcomes:
        probabilities, predicted = predictions
        rows, classes = probabilities.shape
        starts = np.arange(0, rows * classes, classes)
        of_truth = probabilities.take(starts + truth)
        confidence = probabilities.take(starts + predicted)
        confidence[predicted == NO_PREDICTION] = 0
        return cls(
            truth,
            predicted,
            log_loss=-np.log(np.maximum(of_truth, LEAST_PROBABILITY)),
            squared_error=np.einsum("ij,ij->i", probabilities, probabilities) - 2 * of_truth + 1,
            confidence=confidence,
            log_odds=_log_odds(probabilities),
            majority_right=majority == truth,
            no_change_right=no_change == truth,
        )

    @classmethod
    def joined(cls, parts: Iterable[Outcomes]) -> Outcomes:
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def right(self) -> Flags:
        return np.equal(self.predicted, self.truth)

    def last(self, rows: int) -> Outcomes:
        return Outcomes(*(array[-rows:] for array in vars(self).values()))

    def recoded(self, new_codes: Codes) -> Outcomes:
        return replace(
            self,
            truth=recode(self.truth, new_codes),
            predicted=recode(self.predicted, new_codes),
            log_odds=-self.log_odds if new_codes[0] else self.log_odds,
        )


def _log_odds(probabilities: Floats) -> Floats:
    rows, classes = probabilities.shape
    if classes > 2:
        return np.zeros(rows)
    # The floor keeps the odds finite when a class has probability zero or is not known yet.
    second = probabilities[:, 1] if classes == 2 else np.zeros(rows)
    return np.log(np.maximum(second, _TINY) / np.maximum(probabilities[:, 0], _TINY))
