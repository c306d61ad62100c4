"""The prequential loop: every row is predicted, then scored, and only then learned."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamnb._base.batch import Batch, Refused
from streamnb._base.refusals import MOST_CELLS

from .arrivals import Arrivals, Plan
from .baselines import Baselines
from .candidate import Candidate, Trial, are_multilabel
from .label_sets import SetBaselines, SetOutcomes
from .labels import NO_PREDICTION, Codes, Flags, Labels
from .outcomes import Outcomes
from .results import DEFAULT_WINDOW, Results


class Step(NamedTuple):
    """Rows that were just scored, with one entry per record of `results` in each list."""

    batch: Batch
    predictions: list[Any]
    outcomes: list[Any]
    results: Results


class Observer:
    """Something that follows a run."""

    def most_rows(self, scored: int) -> int:
        """How many more rows may pass before this observer must see the results."""
        return MOST_CELLS

    def observe(self, step: Step) -> None:
        raise NotImplementedError


class Loop:
    """One pass over a stream, or over the part of one that follows `label_counts` and `last`.

    A row that every candidate refuses is left out. One that only some refuse counts as their
    abstention, so that all are scored on the same rows. Where labels are late, the rows before the
    first are only counted. The positive class is that of the first candidate that has one.
    Where rows have sets of labels, `rows_before` is how many rows had `label_counts`.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        *,
        window: int = DEFAULT_WINDOW,
        warm_up: int = 0,
        arrivals: Arrivals | None = None,
        observers: Sequence[Observer] = (),
        label_counts: Mapping[Hashable, int] | None = None,
        last: Hashable = None,
        rows_before: float = 0,
    ) -> None:
        counts = label_counts or {}
        self._multilabel = multilabel = are_multilabel(candidates)
        self._labels = Labels(counts)
        self._truths = Labels() if multilabel else self._labels  # that the batches are coded by
        self._baselines: Any = (
            SetBaselines(self._truths, counts, rows_before)
            if multilabel
            else Baselines(
                counts.values(), NO_PREDICTION if last is None else self._labels.code(last)
            )
        )
        for candidate in candidates:
            self._labels.codes(candidate.known_labels)
        self.candidates = candidates
        self.observers = list(observers)
        names = (name for each in candidates for name in each.names)
        positive = next((each.positive for each in candidates if each.positive is not None), None)
        self.results = Results(names, self._labels, window, positive, multilabel)
        self.warm_up_left = max(0, warm_up - sum(counts.values()))
        self._arrivals = arrivals
        self._awaits_label = bool(arrivals and arrivals.are_late and not len(self._labels))

    def pieces(self, batch: Batch) -> Iterator[tuple[int, Batch]]:
        """Cut a batch into what `step` takes, each with its offset. Step before taking the next."""
        if self._multilabel:
            self._labels.codes(batch.single_labels())
            if not self._arrivals:  # Sets are too many to keep, and no code is waiting.
                self._truths.clear()
        codes = self._truths.codes(batch.labels).take(batch.codes)
        batch = replace(batch, labels=self._truths.values, codes=codes)
        start = 0
        while start < len(batch):
            size = min(
                MOST_CELLS if self._multilabel else max(1, MOST_CELLS // len(self._labels)),
                self.warm_up_left or MOST_CELLS,
                *(candidate.most_rows for candidate in self.candidates),
                *(observer.most_rows(self.results.rows) for observer in self.observers),
            )
            yield start, batch if size >= len(batch) and not start else batch[start : start + size]
            start += size

    def feed(self, batch: Batch) -> Refused:
        """Test and train on a batch. Return the positions of the rows left out, with the cause."""
        return [
            (start + position, error)
            for start, piece in self.pieces(batch)
            for position, error in self.step(piece)
        ]

    def step(self, piece: Batch, *, train: bool = True) -> Refused:
        """Predict and score one piece and, unless told not to, learn from it."""
        plan = self._arrivals.plan(piece) if self._arrivals else None
        trials = [self._trial(candidate, piece, plan, train) for candidate in self.candidates]
        left_out = sorted(set.intersection(*(set(trial.refused) for trial in trials)))
        kept = np.ones(len(piece), bool)
        kept[left_out] = False
        self._count_refusals(piece, trials, kept)
        predictions = [each for trial in trials for each in trial.predictions]
        baselines = self._predict_baselines(piece.codes, kept, plan, train)
        if left_out:
            piece = piece[np.flatnonzero(kept)]
            predictions = [each.select(kept) for each in predictions]
        if self.warm_up_left:
            self.warm_up_left -= len(piece)
        else:
            self._score(piece, predictions, *baselines)
        return [(position, trials[0].refused[position]) for position in left_out]

    def finish(self) -> None:
        """Learn the labels that were still on their way when the stream ended."""
        if self._arrivals:
            tickets = self._arrivals.drain()
            for candidate in self.candidates:
                candidate.learn_late(tickets, self._labels)

    def late_refusals(self) -> Iterator[str]:
        for each in self.candidates:
            if each.unlearned:
                yield (
                    f"{each.names[0]} could not learn {each.unlearned:,} of the late labels: "
                    f"{each.first_unlearned}"
                )

    def _trial(self, candidate: Candidate, piece: Batch, plan: Plan | None, train: bool) -> Trial:
        if self._arrivals:
            candidate.expect_delay(self._arrivals.rows_late)
        elif train:
            return candidate.test_then_train(piece, self._labels)
        return candidate.test(piece, self._labels, plan)

    def _count_refusals(self, piece: Batch, trials: list[Trial], kept: Flags) -> None:
        by_record = (trial.refused for trial in trials for _ in trial.predictions)
        for record, refused in zip(self.results.records, by_record, strict=True):
            if scored := [position for position in refused if kept[position]]:
                record.add_refusals(len(scored), f"{piece.place(scored[0])}: {refused[scored[0]]}")

    def _predict_baselines(
        self, codes: Codes, kept: Flags, plan: Plan | None, train: bool
    ) -> list[Codes]:
        """The baselines know exactly the labels that the models know."""
        known: Any
        if plan and self._arrivals:
            arrived = plan.codes != NO_PREDICTION
            if len(left_out := plan.first_ticket + np.flatnonzero(~kept)):
                self._arrivals.withdraw(left_out)
                arrived &= ~np.isin(plan.tickets, left_out)
            learned, known = plan.codes[arrived], np.append(0, arrived.cumsum())[plan.ends[kept]]
        elif train:
            learned, known = codes[kept], slice(-1)
        else:
            return list(self._baselines.without_learning(codes[kept], len(self._labels)))
        return [each[known] for each in self._baselines.learn(learned, len(self._labels))]

    def _score(
        self, piece: Batch, predictions: list[Any], majority: Codes, no_change: Codes
    ) -> None:
        if self._awaits_label and not (informed := majority != NO_PREDICTION).all():
            self.results.before_first_label += int(np.count_nonzero(~informed))
            piece = piece[np.flatnonzero(informed)]
            predictions = [each.select(informed) for each in predictions]
            majority, no_change = majority[informed], no_change[informed]
        if not len(piece):
            return
        label = self.results.positive
        positive = None if label is None else self._labels.find(label)
        kind: Any = SetOutcomes if self._multilabel else Outcomes
        outcomes = [kind.of(piece, each, majority, no_change, positive) for each in predictions]
        for record, each in zip(self.results.records, outcomes, strict=True):
            record.add(each)
        for observer in self.observers:
            observer.observe(Step(piece, predictions, outcomes, self.results))
