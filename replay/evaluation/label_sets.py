"""Predictions, outcomes, baselines and scores where a row has a set of labels.

A row is `right` if its likeliest label applies. A set is a tuple, in an array of objects.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb._base.batch import Batch

from .labels import NO_PREDICTION, Codes, Flags, Floats, Labels
from .outcomes import ByRow
from .scores import Sums, class_scores, ratio

Objects = NDArray[np.object_]

_LEADERS = 32  # the most labels that the majority baseline predicts


class SetPredictions(NamedTuple):
    """One model's answers: the labels that it chose, and its likeliest with that probability."""

    chosen: Objects
    likeliest: Objects
    confidence: Floats

    @classmethod
    def of(cls, answers: Sequence[Any]) -> SetPredictions:
        """Each answer is a `Tagging`, or empty."""
        return cls(
            _objects(getattr(answer, "chosen", ()) for answer in answers),
            _objects(next(iter(answer), None) for answer in answers),
            np.array([next(iter(answer.values()), 0.0) for answer in answers]).clip(0, 1),
        )

    def select(self, rows: Flags) -> SetPredictions:
        return SetPredictions(self.chosen[rows], self.likeliest[rows], self.confidence[rows])


@dataclass(frozen=True)
class SetOutcomes(ByRow):
    truth: Objects
    predicted: Objects
    likeliest: Objects
    confidence: Floats
    right: Flags
    majority: Objects
    no_change: Objects
    majority_right: Flags
    no_change_right: Flags

    @classmethod
    def of(
        cls, batch: Batch, answers: SetPredictions, majority: Objects, no_change: Objects, _: None
    ) -> SetOutcomes:
        truth = _objects(batch.labels[code] for code in batch.codes.tolist())

        def applies(labels: Iterable[Hashable]) -> Flags:
            return np.array([one in own for one, own in zip(labels, truth, strict=True)], bool)

        sets = [
            _objects(() if each == NO_PREDICTION else each for each in baseline)
            for baseline in (majority, no_change)
        ]
        firsts = [applies(each[0] if each else None for each in baseline) for baseline in sets]
        arrays: Any = (truth, *answers, applies(answers.likeliest), *sets, *firsts)
        return cls(*arrays)


class SetBaselines:
    """The commonest labels, as many as a row has on average; and the last set."""

    def __init__(self, sets: Labels, counts: Mapping[Hashable, int], rows: float) -> None:
        self._sets, self._counts, self._rows = sets, Counter(counts), rows
        self._total = self._counts.total()
        self._leaders = [label for label, _ in self._counts.most_common(_LEADERS)]
        self._last: Any = NO_PREDICTION

    def without_learning(self, codes: Codes, _: int) -> list[Objects]:
        no_change = [self._last, *(self._sets.values[code] for code in codes.tolist())]
        self._last = no_change.pop()
        return [_objects([self._majority()] * len(codes)), _objects(no_change)]

    def learn(self, codes: Codes, _: int) -> tuple[Objects, Objects]:
        """Return both predictions after 0, 1, ... and all of `codes`."""
        majority, no_change = [self._majority()], [self._last]
        for code in codes.tolist():
            self._last = labels = self._sets.values[code]
            self._counts.update(labels)
            self._rows, self._total = self._rows + 1, self._total + len(labels)
            # Only a label just learned can have joined the leaders.
            known = dict.fromkeys([*self._leaders, *labels])
            self._leaders = sorted(known, key=self._counts.__getitem__, reverse=True)[:_LEADERS]
            majority.append(self._majority())
            no_change.append(labels)
        return _objects(majority), _objects(no_change)

    def _majority(self) -> Any:
        if not self._rows:
            return NO_PREDICTION
        return tuple(self._leaders[: max(1, round(self._total / self._rows))])


class _Tally:
    """By label, the rows rightly given it and all those given it."""

    def __init__(self) -> None:
        self.right: Counter[Hashable] = Counter()
        self.predicted: Counter[Hashable] = Counter()
        self.exact = 0

    def add(self, truth: Objects, predicted: Objects) -> None:
        self.predicted.update(chain.from_iterable(predicted))
        for own, guess in zip(map(set, truth), predicted, strict=True):
            self.right.update(own.intersection(guess))
            self.exact += own == set(guess)

    def summary(self, actual: Counter[Hashable], rows: int) -> dict[str, float | None]:
        right, both = self.right.total(), actual + self.predicted
        return {
            "micro_f1": ratio(2 * right, both.total()),
            "macro_f1": ratio(
                sum(2 * self.right[label] / both[label] for label in both), len(both)
            ),
            "micro_precision": ratio(right, self.predicted.total()),
            "micro_recall": ratio(right, actual.total()),
            "exact_match": ratio(self.exact, rows),
        }


class MultiLabelScores(Sums):
    """Running sums over the outcomes of one model."""

    names = (
        "precision_at_1",
        "micro_f1",
        "macro_f1",
        "micro_precision",
        "micro_recall",
        "exact_match",
        "calibration_error",
    )

    def __init__(self) -> None:
        super().__init__()
        self._actual: Counter[Hashable] = Counter()
        self._tallies = {name: _Tally() for name in ("predicted", "majority", "no_change")}

    def add(self, outcomes: SetOutcomes) -> None:
        super().add(outcomes)
        self._actual.update(chain.from_iterable(outcomes.truth))
        for name, tally in self._tallies.items():
            tally.add(outcomes.truth, getattr(outcomes, name))

    def summary(self, classes: int) -> dict[str, float | None]:
        return {
            "precision_at_1": ratio(self.right, self.rows),
            **self._tallies["predicted"].summary(self._actual, self.rows),
            "calibration_error": self.calibration_error(),
        }

    def baseline_scores(self) -> dict[str, dict[str, float | None]]:
        return {
            name: {"precision_at_1": first, **self._tallies[name].summary(self._actual, self.rows)}
            for name, first in self.baselines().items()
        }

    def details(self, labels: Labels, name: Callable[[Any], Hashable]) -> dict[str, Any]:
        """The scores by label, and the reliability and coverage of the likeliest."""
        own = self._tallies["predicted"]
        per_class = {
            name(label): class_scores(own.right[label], self._actual[label], own.predicted[label])
            for label in self._actual + own.predicted
        }
        return {"per_class": per_class, **self.of_confidence()}


def _objects(values: Iterable[Any]) -> Objects:
    return np.fromiter(values, object)
