"""Every score, from sums that merge and whose size does not depend on the number of rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, ClassVar

import numpy as np

from .labels import NO_PREDICTION, Codes, Labels
from .outcomes import Outcomes, squashed
from .ranking import THRESHOLDS, Ranking

_CONFIDENCE_BINS = 10
# Naive Bayes crowds its probabilities against 0 and 1, so rows are ranked by log odds z. The
# bins are even in `squashed`: 0.001 wide at z = 0, and 0.05 wide at z = 50.
_RANK_BINS = 1 << 14
_MIN_CONFIDENCES = (*(tenths / 10 for tenths in range(10)), 0.95, 0.99, 0.999, 0.999999, 1.0)


class Sums:
    """What is summed of any outcomes: how often the likeliest label is right, by its confidence."""

    names: ClassVar[tuple[str, ...]]  # of the scores in `summary`, with the share right first

    def __init__(self) -> None:
        self.rows = 0
        self._baselines = np.zeros(2)  # Each one's right answers.
        self._reliability = np.zeros((3, _CONFIDENCE_BINS))  # Wrong, right, summed confidence.
        self._covered = np.zeros((len(_MIN_CONFIDENCES), 2), np.int64)  # Rows, and wrong ones.

    def add(self, outcomes: Any) -> None:
        self.rows += len(outcomes)
        self._baselines += (
            np.count_nonzero(outcomes.majority_right),
            np.count_nonzero(outcomes.no_change_right),
        )
        size, right = _CONFIDENCE_BINS, outcomes.right
        bins = np.minimum((outcomes.confidence * size).astype(np.intp), size - 1)
        by_result = np.bincount(bins + right * size, minlength=2 * size)
        self._reliability[:2] += by_result.reshape(2, size)
        self._reliability[2] += np.bincount(bins, outcomes.confidence, size)
        confidences = outcomes.confidence, outcomes.confidence.compress(~right)
        for covered, each in zip(self._covered.T, confidences, strict=True):
            covered += len(each) - np.sort(each).searchsorted(_MIN_CONFIDENCES)

    @property
    def right(self) -> int:
        return int(self._reliability[1].sum())

    def baselines(self) -> dict[str, float | None]:
        majority, no_change = self._baselines
        return {"majority": ratio(majority, self.rows), "no_change": ratio(no_change, self.rows)}

    def calibration_error(self) -> float | None:
        _, right_by_bin, confidence_by_bin = self._reliability
        return ratio(np.abs(right_by_bin - confidence_by_bin).sum(), self.rows)

    def of_confidence(self) -> dict[str, Any]:
        """The points of reliability and coverage."""
        reliability = [
            {"rows": int(total), "confidence": confidence / total, "accuracy": hits / total}
            for misses, hits, confidence in self._reliability.T.tolist()
            if (total := misses + hits)
        ]
        coverage = [
            {
                "min_confidence": least,
                "rows": rows,
                "coverage": rows / self.rows,
                "accuracy": (rows - wrong) / rows,
            }
            for least, (rows, wrong) in zip(_MIN_CONFIDENCES, self._covered.tolist(), strict=True)
            if rows
        ]
        return {"reliability": reliability, "coverage": coverage}


class Scores(Sums):
    """Running sums over the outcomes of one model."""

    names = (
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "log_loss",
        "brier",
        "roc_auc",
        "kappa",
        "kappa_temporal",
        "kappa_majority",
        "calibration_error",
    )

    def __init__(self) -> None:
        super().__init__()
        self.confusion: Counter[tuple[int, int]] = Counter()  # (truth, predicted): rows
        self._losses = np.zeros(2)  # Log loss and squared error.
        self._ranks = np.zeros((2, _RANK_BINS), np.int64)  # Rows by true class and log odds.
        self.ranking = Ranking()  # For the positive class, if there is one.

    def add(self, outcomes: Outcomes) -> None:
        super().add(outcomes)
        self._losses += outcomes.log_loss.sum(), outcomes.squared_error.sum()
        self._add_confusion(outcomes)
        if len(outcomes.of_positive):
            self.ranking.add(outcomes.of_positive, outcomes.is_positive)
        if outcomes.truth.max() < 2:
            bins = (squashed(outcomes.log_odds) * _RANK_BINS).astype(np.intp)
            np.add.at(self._ranks.reshape(-1), bins + outcomes.truth * _RANK_BINS, 1)

    def merge(self, other: Scores, new_codes: Codes) -> None:
        """Add the sums of `other`, whose label with code c has code new_codes[c] here."""
        codes = [*new_codes.tolist(), NO_PREDICTION]
        self.rows += other.rows
        for (truth, predicted), rows in other.confusion.items():
            self.confusion[codes[truth], codes[predicted]] += rows
        self._losses += other._losses
        self._baselines += other._baselines
        self._reliability += other._reliability
        self._covered += other._covered
        self.ranking.merge(other.ranking)
        self._ranks += other._ranks[::-1, ::-1] if codes[0] else other._ranks

    def summary(self, classes: int) -> dict[str, float | None]:
        """The scores in `names`; None for one that is undefined on these rows."""
        if not self.rows:
            return dict.fromkeys(self.names)
        right, actual, predicted = self._totals(classes)
        occurs, involved = actual > 0, actual + predicted > 0
        accuracy = float(right.sum() / self.rows)
        log_loss, squared_error = self._losses / self.rows
        majority, no_change = self._baselines / self.rows
        return {
            "accuracy": accuracy,
            "balanced_accuracy": float(np.mean(right[occurs] / actual[occurs])),
            "macro_f1": float(np.mean(2 * right[involved] / (actual + predicted)[involved])),
            "log_loss": float(log_loss),
            # With two classes the convention is one class's error, which is half the sum.
            "brier": float(squared_error / 2 if classes <= 2 else squared_error),
            "roc_auc": self._roc_auc() if classes == 2 else None,
            "kappa": _gain(accuracy, actual @ predicted / self.rows**2),
            "kappa_temporal": _gain(accuracy, no_change),
            "kappa_majority": _gain(accuracy, majority),
            "calibration_error": self.calibration_error(),
        }

    def details(self, labels: Labels, name: Callable[[Any], Hashable]) -> dict[str, Any]:
        """The scores by class, the confusion matrix, and the points of reliability and coverage."""
        names = list(map(name, labels.values))
        totals = self._totals(len(names))
        per_class = {
            names[code]: class_scores(*totals[:, code])
            | {"abstained": self.confusion[code, NO_PREDICTION]}
            for code in np.flatnonzero(totals[1] + totals[2]).tolist()
        }
        confusion: dict[Hashable, dict[Hashable, int]] = {}
        for (truth, guess), rows in sorted(self.confusion.items()):
            if guess != NO_PREDICTION:
                confusion.setdefault(names[truth], {})[names[guess]] = rows
        return {"per_class": per_class, "confusion": confusion, **self.of_confidence()}

    def of_positive(self) -> dict[str, Any]:
        cuts = self.ranking.cuts()
        return {
            "average_precision": cuts.average_precision(),
            "thresholds": [cuts.at(threshold) for threshold in THRESHOLDS],
        }

    def _add_confusion(self, outcomes: Outcomes) -> None:
        width = int(outcomes.predicted.max()) + 2
        cells = outcomes.truth.astype(np.intp) * width + (outcomes.predicted + 1)
        if cells.max() < len(cells):
            counts = np.bincount(cells)
            cells = np.flatnonzero(counts)
            counts = counts[cells]
        else:
            cells, counts = np.unique(cells, return_counts=True)
        for cell, rows in zip(cells.tolist(), counts.tolist(), strict=True):
            self.confusion[cell // width, cell % width - 1] += rows

    def _totals(self, classes: int) -> Any:
        """By class: the rows rightly predicted, those of the class, and those predicted as it."""
        totals = np.zeros((3, classes))
        for (truth, predicted), rows in self.confusion.items():
            totals[1, truth] += rows
            if predicted != NO_PREDICTION:
                totals[2, predicted] += rows
            if predicted == truth:
                totals[0, truth] += rows
        return totals

    def _roc_auc(self) -> float | None:
        negatives, positives = self._ranks.astype(np.float64)
        outranked = np.cumsum(negatives) - negatives / 2  # A tie counts as half.
        return ratio((positives * outranked).sum(), positives.sum() * negatives.sum())


def class_scores(right: float, actual: float, predicted: float) -> dict[str, Any]:
    return {
        "rows": int(actual),
        "precision": ratio(right, predicted),
        "recall": ratio(right, actual),
        "f1": ratio(2 * right, actual + predicted),
    }


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _gain(accuracy: float, reference: float) -> float | None:
    """Every kappa: the share of a reference classifier's errors that the model avoids."""
    return ratio(accuracy - reference, 1 - reference)
