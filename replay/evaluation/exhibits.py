"""What a report shows beyond the scores, gathered in bounded memory as the run goes."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._inputs import rows_of
from .batch import Batch
from .curves import LearningCurves
from .labels import NO_PREDICTION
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


class Exhibits(Observer):
    """For each model: learning curves, rankings, and the most confident mistakes."""

    def __init__(self, models: int) -> None:
        self.learning = LearningCurves(models)
        self.mistakes: list[list[Mistake]] = [[] for _ in range(models)]
        # Which of two classes is the rarer, and whether there are more, is known only at the end.
        self._by_class = [(Ranking(), Ranking()) for _ in range(models)]
        self._pooled = [Ranking() for _ in range(models)]

    def observe(self, step: Step) -> None:
        self.learning.observe(step)
        for model, (answers, outcomes) in enumerate(
            zip(step.predictions, step.outcomes, strict=True)
        ):
            worst = [*self.mistakes[model], *_mistakes(step, answers, outcomes)]
            self.mistakes[model] = heapq.nlargest(_MOST_MISTAKES, worst, key=lambda each: each[:2])
            if step.results.positive is not None:
                continue
            classes = np.arange(answers.probabilities.shape[1])
            self._pooled[model].add(
                answers.probabilities.ravel(), (outcomes.truth[:, None] == classes).ravel()
            )
            for code, ranking in enumerate(self._by_class[model] if len(classes) <= 2 else ()):
                ranking.add(answers.of_class(code), outcomes.truth == code)

    def rankings(self, results: Results) -> tuple[Hashable, list[Cuts]]:
        """The positive class, or else the rarer of two, or else None for all classes pooled."""
        if results.positive is not None:
            return results.positive, [record.overall.ranking.cuts() for record in results.records]
        if len(results.labels) != 2:
            return None, [ranking.cuts() for ranking in self._pooled]
        first, second = (ranking.cuts().positives for ranking in self._by_class[0])
        rarer = int(second <= first)
        return results.labels.values[rarer], [pair[rarer].cuts() for pair in self._by_class]


def _mistakes(step: Step, answers: Predictions, outcomes: Outcomes) -> Iterator[Mistake]:
    """The most confident ones of a step."""
    batch, labels = step.batch, step.results.labels.values
    rows = np.flatnonzero(~outcomes.right & (outcomes.predicted != NO_PREDICTION))
    confidence = outcomes.confidence[rows]
    odds = log_odds(confidence, answers.probabilities[rows, outcomes.truth[rows]])
    for place in np.lexsort((-odds, -confidence))[:_MOST_MISTAKES]:
        row = int(rows[place])
        yield Mistake(
            float(confidence[place]),
            float(odds[place]),
            None if batch.sources is None else batch.sources[row],
            int(batch.lines[row]),
            labels[outcomes.truth[row]],
            labels[outcomes.predicted[row]],
            _excerpt(batch[row : row + 1]),
        )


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
    return f"{value:.7g}" if isinstance(value, float) else str(value)
