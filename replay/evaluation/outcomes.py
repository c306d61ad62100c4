"""What scoring needs to know of each predicted row, in a size that is free of the class count."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from streamnb._base.batch import Batch

from .labels import NO_PREDICTION, Codes, Flags, Floats, recode

LEAST_PROBABILITY = 1e-15
_TINY = np.finfo(np.float64).smallest_normal
_ODDS_SCALE = 8.0


class Predictions(NamedTuple):
    """One model's answers: a row of probabilities by label code, and the code it chose."""

    probabilities: Floats
    predicted: Codes

    def select(self, rows: Flags) -> Predictions:
        return Predictions(self.probabilities[rows], self.predicted[rows])

    def of_class(self, code: int) -> Floats:
        """Zeros for a class that is not known yet."""
        rows, classes = self.probabilities.shape
        return self.probabilities[:, code].copy() if code < classes else np.zeros(rows)


class ByRow:
    """Its fields are arrays with one entry per row."""

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(vars(self)["truth"])

    def last(self, rows: int) -> Self:
        return type(self)(*(array[-rows:] for array in vars(self).values()))


@dataclass(frozen=True)
class Outcomes(ByRow):
    truth: Codes
    predicted: Codes
    log_loss: Floats
    squared_error: Floats
    confidence: Floats
    log_odds: Floats  # Of code 1 against code 0; meaningful only with two classes.
    majority_right: Flags
    no_change_right: Flags
    of_positive: Floats  # These two are empty unless there is a positive class.
    is_positive: Flags

    @classmethod
    def of(
        cls,
        batch: Batch,
        predictions: Predictions,
        majority: Codes,
        no_change: Codes,
        positive: int | None,
    ) -> Outcomes:
        truth, (probabilities, predicted) = batch.codes, predictions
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
            log_odds=np.zeros(rows)
            if classes > 2
            else log_odds(*map(predictions.of_class, (1, 0))),
            majority_right=majority == truth,
            no_change_right=no_change == truth,
            of_positive=np.empty(0) if positive is None else predictions.of_class(positive),
            is_positive=np.empty(0, bool) if positive is None else truth == positive,
        )

    @property
    def right(self) -> Flags:
        return np.equal(self.predicted, self.truth)

    def recoded(self, new_codes: Codes) -> Outcomes:
        return replace(
            self,
            truth=recode(self.truth, new_codes),
            predicted=recode(self.predicted, new_codes),
            log_odds=-self.log_odds if new_codes[0] else self.log_odds,
        )


def log_odds(these: Floats, those: Floats) -> Floats:
    """The floor keeps the odds finite when a class has probability zero or is not known yet."""
    return np.log(np.maximum(these, _TINY) / np.maximum(those, _TINY))


def squashed(log_odds: Floats) -> Floats:
    """Log odds between 0 and 1, on a scale that keeps apart probabilities close to 0 or to 1."""
    return (log_odds / (_ODDS_SCALE + np.abs(log_odds)) + 1) / 2
