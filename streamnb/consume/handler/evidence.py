"""Finds a row in a model that was trained elsewhere, which has no record of its rows.

Such a model *fits* a row if one class has all of the row's tokens. A fit is *evident* if one of
those is there no more than the row would give it. A plain fit is enough in a model that was
*retrained* on the handler's rows, which shows in more of them being evident than do not fit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._base.classifier import Classifier
from ..._core.engine.insight import token_weights
from ..._core.multilabel.model import EVERY_ROW
from .admission import Admission
from .archive import Record
from .kept import WEIGHT, lessons_of, opened
from .lineage import Holding, held
from .renames import Renames
from .tenancy import shared

_ROUNDING = 1 + 1e-6


class Fit:
    """Raises ValueError or TypeError for a row that the model cannot read, and so has not learned.

    Attributes:
        weights: By label, the most weight with which it can have learned the row.
        rare: The tokens that nothing but the row accounts for.
    """

    def __init__(self, model: Classifier, record: Record) -> None:
        row, _, notes = opened(record, model)
        self.row, self.weight = model._event_reader().row(row), notes.get(WEIGHT, 1.0)
        self.tokens = tokens = token_weights(model, self.row)
        self.weights: dict[Hashable, float] = {
            label: least
            for label in min(tokens.values(), key=len, default={})
            if (least := min(each.get(label, 0) for each in tokens.values()))
        }
        self.rare = {
            key
            for key, weights in (tokens.items() if self.weights else ())
            if len(weights) == 1 or model.tags.multilabel
            if self._is_rare(weights) and weights.keys() <= self.weights.keys()
        }

    @property
    def is_near(self) -> bool:
        """Whether a class has as many rare tokens of it as it lacks, which erasures may cause."""
        tokens = self.tokens.values()
        rare = Counter(label for each in tokens if self._is_rare(each) for label in each)
        return any(count >= sum(y not in each for each in tokens) for y, count in rare.items())

    def _is_rare(self, weights: dict[Hashable, float]) -> bool:
        return max(weights.values(), default=0) <= max(self.weight, 1) * _ROUNDING


def is_retrained(model: Classifier, records: Iterable[Record]) -> bool:
    lead = 0
    for record in records:
        with suppress(ValueError, TypeError):
            fit = Fit(model, record)
            lead += bool(fit.rare) - bool(fit.tokens and not fit.weights)
    return lead > 0


@dataclass
class Suspect:
    """A row that is being erased."""

    record: Record
    origins: int  # Those that came after it may have it.
    retrained: Collection[int]
    is_private: bool  # to a tenant, who must not change a model that has none of the kept rows
    lookalikes: list[Record] = field(default_factory=list)

    def may_be_in(self, holding: Holding) -> bool:
        is_open = holding.origin in self.retrained or not self.is_private
        return is_open and self.origins < holding.origin

    def take_from(
        self, model: Classifier, holding: Holding, search: Callable[[bytes], list[Record]] | None
    ) -> bool:
        """False if the model may still have the row.

        `search` gives the learned rows that hold some bytes. Later calls use what it found.
        """
        try:
            fit = Fit(model, self.record)
        except (ValueError, TypeError):
            return True
        texts = (token.encode(errors="ignore") for _, token in fit.rare if type(token) is str)
        if search and (own := [text for text in texts if text.lower() in self.record[0].lower()]):
            self.lookalikes = search(max(sorted(own), key=len))
        is_evident = bool(fit.rare)
        for other in self.lookalikes:  # The handler's own lessons account for their tokens.
            if held(lessons_of(other), holding.spans):
                fit.rare -= Fit(model, other).tokens.keys()
        if fit.rare:
            self._unlearn(model, fit)
        elif held(lessons_of(self.record)[:1], holding.spans):  # The handler taught it the row.
            pass
        elif holding.origin not in self.retrained:
            return is_evident or (bool(fit.tokens) and not fit.weights)
        elif fit.weights:
            with suppress(ValueError):  # Then its numbers show that it was not learned.
                self._unlearn(model, fit)
        else:
            return bool(fit.tokens) and not fit.is_near
        return True

    def _unlearn(self, model: Classifier, fit: Fit) -> None:
        weights = fit.weights
        if fit.rare:
            labels = min((list(fit.tokens[key]) for key in fit.tokens if key in fit.rare), key=len)
        elif self.record[2]:
            own = Renames.of(model).label(self.record[2], model._event_reader().labels())
            labels = [*own] if isinstance(own, frozenset) else [own]
        else:
            labels = []
        if not (labels := [label for label in labels if label in weights]):
            labels = sorted(weights, key=weights.__getitem__)[-1:]
        weight = min(max(fit.weight, 1) if fit.rare else fit.weight, *(weights[y] for y in labels))
        labels = [label for label in labels if label != EVERY_ROW]
        y: Any = labels if model.tags.multilabel else labels[0]
        age = 0 if model._option("half_life") else model._total_weight()  # The weight has aged.
        with model._erasing(fit.row, labels):
            shared(model).unlearn_one(Admission().as_learned(model, fit.row, 0), y, weight, age=age)
