"""The answer to one row, shaped alike for a file, an event and a request."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

from .classifier import Classifier

Probabilities = dict[Hashable, float]

_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Answering:
    """How much an answer says. The prediction itself is the model's, by its threshold."""

    min_confidence: float = 0.0  # Be unsure of a prediction less probable than this.
    top: int = 0  # Keep only this many classes, likeliest first; 0 keeps all, in their order.
    explain: int = 0  # Give this many reasons.

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1, not {self.min_confidence!r}")
        for name in ("top", "explain"):
            if type(value := getattr(self, name)) is not int or value < 0:
                raise ValueError(f"{name} must be an integer of at least 0, not {value!r}")

    @property
    def is_plain(self) -> bool:
        """Whether an answer is only the prediction and every probability."""
        return self == Answering()

    def answer(
        self,
        model: Classifier,
        row: Any,
        probabilities: Probabilities,
        prediction: Hashable,
        unsure: bool = False,
    ) -> dict[str, Any]:
        """Call it before the model learns again. `row` is read only to explain."""
        answer: dict[str, Any] = {"prediction": prediction, "probabilities": probabilities}
        if self.top:
            likeliest = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
            answer["probabilities"] = {each: probabilities[each] for each in likeliest[: self.top]}
        if self.explain:
            answer["reasons"] = _reasons(model, row, prediction, self.explain)
        if unsure or probabilities.get(prediction, 0.0) < self.min_confidence:
            answer["prediction"], answer["unsure"] = None, True
        return answer


def _reasons(model: Classifier, row: Any, prediction: Hashable, most: int) -> list[dict[str, Any]]:
    """The values that add most to the log odds of the prediction against its closest rival."""
    scores = model.joint_log_likelihood(row)  # These differ where probabilities have rounded to 0.
    scores.pop(prediction, None)
    if not scores:
        return []
    rival = max(scores, key=scores.__getitem__)
    reasons = [
        # JSON has no infinity, which is the strength of a value that rules the rival out.
        {"feature": _plain(feature), "value": _plain(value), "strength": min(gap, _LARGEST)}
        for feature, value, own in model.explain_one(row)[1:]  # The prior is no reason.
        if (gap := own[prediction] - own[rival]) > 0
    ]
    return nlargest(most, reasons, key=lambda reason: reason["strength"])


def _plain(value: Any) -> Any:
    return value if value is None or type(value) in (str, int, float, bool) else str(value)
