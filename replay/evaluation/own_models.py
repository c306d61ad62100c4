"""Drive a streamnb model through the columns of a table, with no dict per row where possible."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb._base.batch import Batch, Refused
from streamnb._base.refusals import predicted_parts
from streamnb._core.batch import loops
from streamnb._schema.records import rows_of
from streamnb._schema.spellings import number_text

from .arrivals import Plan
from .backlog import Backlog
from .candidate import Answer, Candidate, Trial
from .labels import NO_PREDICTION, Labels, recode
from .outcomes import Predictions

_LISTED = 8  # labels, among which the closest call is sought


class OwnModel(Candidate):
    """With several `alphas`, each row is predicted under each of them and learned once."""

    refusals = (ValueError, TypeError)

    def __init__(self, name: str, model: Any, alphas: Sequence[float] = ()) -> None:
        super().__init__(name, model)
        self.alphas = alphas
        self._frozen: Any = None
        self._backlog = Backlog()
        if alphas:
            self.names = [alpha_name(name, alpha) for alpha in alphas]
        elif model._option("encoder") is None and not self.multilabel:
            self.most_rows = 1 << 14

    @property
    def _goes_by_row(self) -> bool:
        return bool(self.alphas or self.ask or self.has_tenants or self.multilabel)

    def freeze(self, *, in_place: bool = False) -> None:
        if in_place:
            self.model._freeze()
        if not self.alphas:  # Only textbook models have those, and freezing changes no such model.
            self._frozen = self.model if in_place else self.model.frozen()

    def test(self, batch: Batch, labels: Labels, plan: Plan | None = None) -> Trial:
        if plan and not self._goes_by_row:
            return self._test_before_labels(batch, plan)
        if self._frozen is None or self.has_tenants or self.multilabel:
            return super().test(batch, labels, plan)
        codes = labels.codes(self._frozen.classes_)
        probabilities = np.zeros((len(batch), len(labels)))
        predicted = np.full(len(batch), NO_PREDICTION, np.int32)
        refused: Refused = []
        features = self._frozen._features(batch)
        for rows, (_, chances, best) in predicted_parts(self._frozen, features, refused):
            probabilities[rows.start : rows.stop, codes] = chances
            predicted[rows.start : rows.stop] = recode(best, codes)
        return Trial([Predictions(probabilities, predicted)], dict(refused))

    def test_then_train(self, batch: Batch, labels: Labels) -> Trial:
        if self._goes_by_row:
            return super().test_then_train(batch, labels)
        probabilities, predicted, refused = self.model._prequential(batch)
        return Trial([Predictions(probabilities, predicted)], dict(refused))

    def learn_late(self, tickets: NDArray[np.int64], labels: Labels) -> None:
        super().learn_late(tickets, labels)
        if self._goes_by_row:
            return
        nothing = Batch(None, [[]], labels.values, np.empty(0, np.int32))
        self._run(nothing, Plan(np.iinfo(np.int64).max, tickets, nothing.codes, tickets[:0]))

    def _test_before_labels(self, batch: Batch, plan: Plan) -> Trial:
        flat, predicted, refused = self._run(self.model._features(batch), plan)
        if batch.schema is None:  # The reader of a file tells of the same.
            self.model._diagnostics.after_batch(self.model, len(plan.tickets), None)
        return Trial([Predictions(flat.reshape(len(batch), -1), predicted)], dict(refused))

    def _run(self, batch: Batch, plan: Plan) -> tuple[Any, Any, Refused]:
        self._backlog.add(batch, plan.first_ticket)
        late = self._backlog.take(plan, batch.labels)
        results = loops.prequential(
            self.model, batch.rows(), batch.labels, batch.codes, np.zeros, None, late
        )
        self._backlog.close([row for row, _ in results[2]])
        for error in late.errors:
            self._count_unlearned(error)
        return results

    def _rows(self, batch: Batch) -> list[Any]:
        if batch.schema is not None:
            self.model._diagnostics.report = str  # Dropped, as the file reader tells of the same.
        features = self.model._features(batch)
        return rows_of(features.names, features.columns)

    @property
    def _answerer(self) -> Any:
        return self._frozen or self.model

    def _answer(self, row: Any) -> Answer:
        if not self.multilabel:
            return super()._answer(row)
        tagging: Answer = self._answerer._tag(row, _LISTED if self.ask else 1)
        return tagging

    def _answers(self, row: Any) -> list[Answer]:
        if not self.alphas:
            return super()._answers(row)
        answers = []
        for alpha in self.alphas:
            self.model.alpha = alpha
            answers.append(self.model.predict_proba_one(row))
        return answers


def alpha_name(name: str, alpha: float) -> str:
    return f"{name} alpha={number_text(alpha)}"
