"""Drive a streamnb model through the columns of a table, with no dict per row where possible."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from .._inputs import Inputs, label_text, number_text, rows_of
from .batch import Batch
from .contender import Answer, Contender, Trial
from .labels import NO_PREDICTION, Labels
from .outcomes import Predictions


class OwnModel(Contender):
    """With several `alphas`, each row is predicted under each of them and learned once."""

    refusals = (ValueError, TypeError)

    def __init__(
        self,
        name: str,
        model: Any,
        kinds: Mapping[str, str],
        *,
        alphas: Sequence[float] = (),
        sets_label_delay: bool = False,
    ) -> None:
        super().__init__(name, model, sets_label_delay=sets_label_delay)
        self.inputs = Inputs(model, kinds)
        self.alphas = alphas
        if alphas:
            self.names = [alpha_name(name, alpha) for alpha in alphas]
        else:
            self.most_rows = 1 << 14
        # A model saved from Python may have labels such as 1 or True; a file has only text.
        self._own_labels = {label_text(label): label for label in model.classes_}
        self._respells = any(not isinstance(label, str) for label in model.classes_)

    def known_labels(self) -> Iterable[Hashable]:
        return self._own_labels

    def test_then_train(self, batch: Batch, labels: Labels) -> Trial:
        if self.alphas:
            return super().test_then_train(batch, labels)
        probabilities, predicted, refused = self.model._prequential_columns(
            *self.inputs(batch.names or [], batch.columns),
            [self._own_labels.get(str(label), label) for label in labels.values],
            batch.codes,
        )
        for position, _ in refused:
            probabilities[position], predicted[position] = 0, NO_PREDICTION
        return Trial([Predictions(probabilities, predicted)], dict(refused))

    def _rows(self, batch: Batch) -> list[Any]:
        return rows_of(*self.inputs(batch.names or [], batch.columns))

    def _answers(self, row: Any) -> list[Answer]:
        if not self.alphas:
            return [self._answer(row)]
        answers = []
        for alpha in self.alphas:
            self.model.alpha = alpha
            answers.append(self._answer(row))
        return answers

    def _answer(self, row: Any) -> Answer:
        answer: Answer = self.model.predict_proba_one(row)
        if self._respells:
            return {label_text(label): value for label, value in answer.items()}
        return answer

    def _learn(self, row: Any, label: Hashable) -> None:
        self.model.learn_one(row, self._own_labels.get(str(label), label))


def alpha_name(name: str, alpha: float) -> str:
    return f"{name} alpha={number_text(alpha)}"
