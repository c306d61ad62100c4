"""Drive any river classifier through batches, one row at a time."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from river.base import MultiLabelClassifier

from streamnb._base.answers import Tagging, closest_call
from streamnb._base.asking import Asking
from streamnb._base.batch import Batch
from streamnb._base.classifier import Classifier
from streamnb._core.batch.rows import WholeRows
from streamnb._core.engine.engine import decide

from .arrivals import Plan
from .label_sets import SetPredictions
from .labels import NO_PREDICTION, Labels
from .outcomes import Predictions

Answer = Mapping[Hashable, float]

SHARED_ONLY = " (shared only)"  # ends the name of a model's answers without its tenants' parts


class Trial(NamedTuple):
    """A candidate's predictions, one per name, and the rows it refused, on which it abstained."""

    predictions: list[Any]
    refused: dict[int, Exception]


class Candidate:
    """A model under evaluation. The batches it gets are coded by the run's `Labels`.

    Subclasses may change how it sees rows and labels, and may give several answers to each row,
    one for each of `names`.
    """

    refusals: tuple[type[Exception], ...] = ()  # Errors that cost one row and not the run.
    alphas: Sequence[float] = ()  # to answer under, if there are several
    most_rows = 256  # In one batch, so that an interrupt or a progress bar never waits long.

    def __init__(self, name: str, model: Any) -> None:
        self.names = [name]
        self.model = model
        last_step = getattr(model, "_last_step", model)  # Of a river pipeline.
        self._own: Any = last_step if isinstance(last_step, Classifier) else None
        self.multilabel = isinstance(last_step, MultiLabelClassifier)
        self._flags: dict[Hashable, bool] = {}  # a False for each label that a row has had
        self.positive: Hashable = getattr(self._own, "positive", None)
        self.threshold: float | None = getattr(self._own, "threshold", None)
        self.known_labels = model._all_classes() if isinstance(model, Classifier) else []
        self.has_tenants = isinstance(model, Classifier) and model._option("tenant") is not None
        self.names += [f"{name}{SHARED_ONLY}"] * self.has_tenants
        self.unlearned = 0  # Late labels that the model refused after its prediction was scored.
        self.first_unlearned = ""
        self._waiting: dict[int, tuple[Any, Hashable, float | None]] = {}
        self.ask: float | None = None  # the share of the rows whose labels it gets
        self.asked = 0
        self._asking = Asking()

    @property
    def follows_labels(self) -> bool:
        """Whether the model is known to lean on the latest labels more than on the rest."""
        own = self._own
        return own is not None and bool(own._option("order") not in (None, "none") or own.half_life)

    def freeze(self) -> None:
        """Take note that the model will only be tested from now on."""

    def expect_delay(self, rows: int) -> None:
        if self._own is not None:
            self._own._observe_delay(rows * (self.ask or 1))

    def test_then_train(self, batch: Batch, labels: Labels) -> Trial:
        return self._test(batch, labels, train=True)

    def test(self, batch: Batch, labels: Labels, plan: Plan | None = None) -> Trial:
        """Predict each row. With a plan, keep it, and learn earlier rows as their labels arrive."""
        return self._test(batch, labels, plan=plan)

    def learn_late(self, tickets: NDArray[np.int64], labels: Labels) -> None:
        """Learn the rows that are still kept, in this order."""
        self._learn_waiting(tickets.tolist())

    def _learn_waiting(self, tickets: Iterable[int]) -> None:
        for ticket in tickets:
            if waiting := self._waiting.pop(ticket, None):
                try:
                    self._learn(*waiting)
                except self.refusals as error:
                    self._count_unlearned(error)

    def _count_unlearned(self, error: Exception) -> None:
        self.unlearned += 1
        self.first_unlearned = self.first_unlearned or str(error)

    def _test(
        self, batch: Batch, labels: Labels, *, train: bool = False, plan: Plan | None = None
    ) -> Trial:
        answers: list[list[Answer]] = []
        refused: dict[int, Exception] = {}
        truths = [batch.labels[code] for code in batch.codes.tolist()]
        rows = self._rows(batch)
        if isinstance(self.model, Classifier):
            self.model._expect(WholeRows(rows))
        weights = [None] * len(batch) if batch.weights is None else batch.weights.tolist()
        due = plan and plan.due()
        for position, lesson in enumerate(zip(rows, truths, weights, strict=True)):
            if due:
                self._learn_waiting(due[position])
            try:
                answer = self._answers(lesson[0])
                if (train or plan) and self._wants_label(answer[0]):
                    if plan:
                        self._waiting[plan.first_ticket + position] = lesson
                    else:
                        self._learn(*lesson)
            except self.refusals as error:
                refused[position] = error
                answer = [{}] * len(self.names)
            answers.append(answer)
        by_name = zip(*answers, strict=True)
        if self.multilabel:
            return Trial(list(map(SetPredictions.of, by_name)), refused)
        rule = () if self.threshold is None else (self.positive, self.threshold)
        return Trial([_dense(by_row, labels, rule) for by_row in by_name], refused)

    def _wants_label(self, answer: Answer) -> bool:
        if self.ask is None:
            return True
        self.asked += (asks := self._asking.choose(self.ask, closest_call(answer)))
        return asks

    def _rows(self, batch: Batch) -> list[Any]:
        rows: list[Any] = batch.columns[0]
        return rows

    def _answers(self, row: Any) -> list[Answer]:
        if self.has_tenants:
            return [self._answer(row), self._answerer._as_shared(self._answer, row)]
        return [self._answer(row)]

    @property
    def _answerer(self) -> Any:
        return self.model

    def _answer(self, row: Any) -> Answer:
        if self.multilabel:
            return _tagging(self.model, row)
        try:
            answer: Answer = self._answerer.predict_proba_one(row)
        except NotImplementedError:  # A classifier with no probabilities is taken to be sure.
            label = self.model.predict_one(row)
            answer = {} if label is None else {label: 1.0}
        return answer

    def _learn(self, row: Any, label: Any, weight: float | None) -> None:
        if self.multilabel and self._own is None:  # river's want every label's flag.
            self._flags |= dict.fromkeys(label, False)
            label = self._flags | dict.fromkeys(label, True)
        if weight is None:  # Not every classifier takes one.
            self.model.learn_one(row, label)
        else:
            self.model.learn_one(row, label, w=weight)


def are_multilabel(candidates: Sequence[Candidate]) -> bool:
    names = {each.multilabel: each.names[0] for each in candidates}
    if len(names) > 1:
        raise ValueError(
            f"{names[True]} predicts sets of labels and {names[False]} one label, so they cannot "
            "be compared"
        )
    return True in names


def _tagging(model: Any, row: Any) -> Tagging:
    """The answer of any of river's multi-label classifiers."""
    chosen = tuple(label for label, applies in model.predict_one(row).items() if applies)
    try:
        chances = {y: pair.get(True, 0.0) for y, pair in model.predict_proba_one(row).items()}
    except NotImplementedError:
        chances = dict.fromkeys(chosen, 1.0)
    tagging = Tagging(sorted(chances.items(), key=lambda item: -item[1]))
    tagging.chosen, tagging.threshold_of = chosen, lambda label: 0.5
    return tagging


def _dense(answers: tuple[Answer, ...], labels: Labels, rule: tuple[Any, ...]) -> Predictions:
    codes = labels.codes(chain.from_iterable(answers))
    rows = np.repeat(np.arange(len(answers)), list(map(len, answers)))
    probabilities = np.zeros((len(answers), len(labels)))
    probabilities[rows, codes] = [value for answer in answers for value in answer.values()]
    # A model that has overflowed must not poison the sums, nor index outside a histogram.
    np.clip(np.nan_to_num(probabilities, copy=False), 0, 1, out=probabilities)
    predicted = [
        labels.code(decide(dict(answer), *rule)) if answer else NO_PREDICTION for answer in answers
    ]
    return Predictions(probabilities, np.array(predicted, np.int32))
