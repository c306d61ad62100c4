"""What a report shows beyond the scores, gathered in bounded memory as the run goes."""

from __future__ import annotations

from bisect import insort
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb._base.batch import Batch
from streamnb._schema.records import rows_of

from .curves import LearningCurves
from .label_sets import SetOutcomes
from .labels import NO_PREDICTION, Flags
from .loop import Observer, Step
from .outcomes import Outcomes, Predictions, log_odds
from .ranking import Cuts, Ranking
from .results import Results

_MOST_MISTAKES = 15
_LONGEST_EXCERPT = 160


class Mistake(NamedTuple):
    confidence: float
    odds: float  # The log odds of the prediction against the truth, which rank ties at 100%.
    source: str | None
    line: int  # With no source, the row's position from 0.
    actual: Hashable
    predicted: Hashable
    excerpt: str


class ReportData(Observer):
    """For each model: learning curves, rankings, and the most confident mistakes."""

    def __init__(self, models: int) -> None:
        self.learning = LearningCurves(models)
        self.mistakes: list[list[Mistake]] = [[] for _ in range(models)]
        self._seen: set[int] = set()
        # Which of two classes is the rarer, and whether there are more, is known only at the end.
        self._by_class = [(Ranking(), Ranking()) for _ in range(models)]
        self._pooled = [Ranking() for _ in range(models)]

    def observe(self, step: Step) -> None:
        self.learning.observe(step)
        if step.results.multilabel:
            for model, outcomes in enumerate(step.outcomes):
                self._keep_worst(model, _wrong_tags(step, outcomes))
            return
        codes, places = np.unique(step.batch.codes, return_index=True)
        first_of_class = np.zeros(len(step.batch), bool)
        first_of_class[places] = [code not in self._seen for code in codes.tolist()]
        self._seen.update(codes.tolist())
        for model, (answers, outcomes) in enumerate(
            zip(step.predictions, step.outcomes, strict=True)
        ):
            self._keep_worst(model, _mistakes(step, answers, outcomes, first_of_class))
            if step.results.positive is not None:
                continue
            classes = np.arange(answers.probabilities.shape[1])
            self._pooled[model].add(
                answers.probabilities.ravel(), (outcomes.truth[:, None] == classes).ravel()
            )
            for code, ranking in enumerate(self._by_class[model] if len(classes) <= 2 else ()):
                ranking.add(answers.of_class(code), outcomes.truth == code)

    def _keep_worst(self, model: int, mistakes: Iterator[Mistake]) -> None:
        worst = self.mistakes[model]
        for mistake in mistakes:
            if len(worst) == _MOST_MISTAKES and mistake[:2] <= worst[-1][:2]:
                break
            insort(worst, mistake, key=lambda each: (-each.confidence, -each.odds))
            del worst[_MOST_MISTAKES:]

    def rankings(self, results: Results) -> tuple[Hashable, list[Cuts]]:
        """The positive class, or else the rarer of two, or else None for all classes pooled."""
        if results.positive is not None:
            return results.positive, [record.overall.ranking.cuts() for record in results.records]
        if len(results.labels) != 2:
            return None, [ranking.cuts() for ranking in self._pooled]
        first, second = (ranking.cuts().positives for ranking in self._by_class[0])
        rarer = int(second <= first)
        return results.labels.values[rarer], [pair[rarer].cuts() for pair in self._by_class]


def _mistakes(
    step: Step, answers: Predictions, outcomes: Outcomes, first_of_class: Flags
) -> Iterator[Mistake]:
    """A step's, the most confident first. To miss a class that was yet to be met is no mistake."""
    batch, labels = step.batch, step.results.labels.values
    of_truth = answers.probabilities[np.arange(len(batch)), outcomes.truth]
    excused = (outcomes.predicted == NO_PREDICTION) | (first_of_class & (of_truth == 0))
    rows = np.flatnonzero(~outcomes.right & ~excused)
    confidence = outcomes.confidence[rows]
    odds = log_odds(confidence, of_truth[rows])
    for place in np.lexsort((-odds, -confidence))[:_MOST_MISTAKES]:
        row = int(rows[place])
        pair = labels[outcomes.truth[row]], labels[outcomes.predicted[row]]
        yield _mistake(batch, row, confidence[place], odds[place], *pair)


def _wrong_tags(step: Step, outcomes: SetOutcomes) -> Iterator[Mistake]:
    """A step's rows whose likeliest label does not apply, the most confident first."""
    rows = np.flatnonzero(~outcomes.right & (outcomes.confidence > 0))
    for row in rows[np.argsort(-outcomes.confidence[rows])[:_MOST_MISTAKES]].tolist():
        actual = ", ".join(map(str, outcomes.truth[row])) or "(none)"
        yield _mistake(
            step.batch, row, outcomes.confidence[row], 0, actual, outcomes.likeliest[row]
        )


def _mistake(
    batch: Batch, row: int, confidence: float, odds: float, actual: Hashable, predicted: Hashable
) -> Mistake:
    source = None if batch.sources is None else batch.sources[row]
    line, excerpt = int(batch.lines[row]), _excerpt(batch[row : row + 1])
    return Mistake(float(confidence), float(odds), source, line, actual, predicted, excerpt)


def _excerpt(row: Batch) -> str:
    """The start of a row's values, with texts first, since they say the most."""
    [values] = rows_of(row.names, row.columns)
    if isinstance(values, Mapping):
        filled = [(name, value) for name, value in values.items() if value is not None]
        filled.sort(key=lambda item: not (isinstance(item[1], str) and item[1].count(" ") > 2))
        values = "; ".join(f"{name}: {_value_text(value)}" for name, value in filled[:40])
    text = str(values)
    return text if len(text) <= _LONGEST_EXCERPT else text[: _LONGEST_EXCERPT - 1] + "…"


def _value_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"({value.size} numbers)"
    return f"{value:.7g}" if isinstance(value, float) else str(value)
