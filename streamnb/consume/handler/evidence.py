"""Finds a row in a model that was trained elsewhere, which has no record of its rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from ..._base.classifier import Classifier
from ..._core.engine.insight import token_weights
from ..._core.multilabel.model import EVERY_ROW

_ROUNDING = 1 + 1e-6


class Evidence(NamedTuple):
    labels: list[Hashable]
    weight: float  # as it has aged
    tokens: list[Any]  # that nothing but the row accounts for


def evidence_of(
    model: Classifier, row: Any, weight: float, others: Iterable[Any] = ()
) -> Evidence | None:
    """It has the row if one class has all its tokens, and one of them no more than the row gives.

    The model is known to have the `others`, so their tokens show nothing.
    """
    tokens = token_weights(model, row)
    explained = {key for other in others for key in token_weights(model, other)}
    rare = {
        key: weights
        for key, weights in tokens.items()
        if weights and key not in explained and (len(weights) == 1 or model.tags.multilabel)
        if max(weights.values()) <= max(weight, 1) * _ROUNDING
    }
    if not rare:
        return None
    rarest = min(rare.values(), key=lambda weights: sum(weights.values()))
    left = max(rarest.values())
    if any(each.get(label, 0) * _ROUNDING < left for each in tokens.values() for label in rarest):
        return None
    labels = [label for label in rarest if label != EVERY_ROW]
    return Evidence(labels, left, [token for _, token in rare])
