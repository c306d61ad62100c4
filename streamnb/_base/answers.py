"""The answer to one row, shaped alike for a file, an event and a request."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from typing import Any, cast

from .._schema.wording import option
from .classifier import Classifier

Probabilities = dict[Hashable, float]

_LARGEST = sys.float_info.max
_FEW_LABELS, _LISTED = 40, 8


class Tagging(dict[Hashable, float]):
    """An answer of several labels: some labels' probabilities, likeliest first."""

    chosen: tuple[Hashable, ...]  # those that apply
    threshold_of: Callable[[Hashable], float]


def closest_call(probabilities: Mapping[Hashable, float]) -> Iterable[float]:
    """Figures whose two largest are as close as the answer came to being another."""
    if not isinstance(probabilities, Tagging):
        return probabilities.values()
    pairs = ((p, probabilities.threshold_of(label)) for label, p in probabilities.items())
    return min(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=())


@dataclass(frozen=True)
class Answering:
    """How much an answer says. The prediction itself is the model's, by its threshold."""

    min_confidence: float = 0.0  # Be unsure of a prediction less probable than this.
    top: int = 0  # Keep only this many classes, likeliest first; 0 keeps all, in their order.
    explain: int = 0  # Give this many reasons.
    min_familiarity: float | None = None  # Give each row's, and be unsure below this.

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1, not {self.min_confidence!r}")
        if not 0 <= (self.min_familiarity or 0) <= 1:
            raise ValueError(f"min_familiarity must be from 0 to 1, not {self.min_familiarity!r}")
        for name in ("top", "explain"):
            if type(value := getattr(self, name)) is not int or value < 0:
                raise ValueError(f"{name} must be an integer of at least 0, not {value!r}")

    @property
    def is_plain(self) -> bool:
        """Whether an answer is only the prediction and every probability."""
        return self == Answering()

    @property
    def reads_rows(self) -> bool:
        return bool(self.explain) or self.min_familiarity is not None

    def check(self, model: Classifier) -> None:
        if self.min_familiarity is not None and not model.tags.has_familiarity:
            name = option("min_familiarity")
            raise ValueError(f"{name} needs the adaptive model, and this is {model.tags.name}")

    def listed(self, n_labels: int) -> int:
        """How many probabilities an answer of several labels gives: all only if they are few."""
        return self.top or (n_labels if n_labels <= _FEW_LABELS else _LISTED)

    def answer(
        self,
        model: Classifier,
        row: Any,
        probabilities: Probabilities,
        prediction: Any,
        unsure: bool = False,
    ) -> dict[str, Any]:
        """Call it before the model learns again. `row` is needed only if it `reads_rows`."""
        answer: dict[str, Any] = {"prediction": prediction, "probabilities": probabilities}
        if self.top:
            likeliest = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
            answer["probabilities"] = {each: probabilities[each] for each in likeliest[: self.top]}
        if self.explain:
            find = _reasons_of_labels if model.tags.multilabel else _reasons
            reasons = find(model, row, prediction)
            answer["reasons"] = nlargest(self.explain, reasons, key=lambda each: each["strength"])
        if self.min_familiarity is not None:
            answer["familiarity"] = cast(Any, model).familiarity_one(row)
            unsure |= answer["familiarity"] < self.min_familiarity
            if not answer["familiarity"] and probabilities and not model.classes_:
                model._diagnostics.tell(nothing_familiar())
        if unsure or _confidence(probabilities, prediction) < self.min_confidence:
            answer["prediction"], answer["unsure"] = None, True
        return answer


def nothing_familiar() -> str:
    return (
        f"{option('min_familiarity')} finds no row familiar: it asks the shared model, and only "
        f"tenants' own have learned. Train with {option('pool', True)}, or on rows without a tenant"
    )


def _confidence(probabilities: Probabilities, prediction: Any) -> float:
    """For a list of labels, that of the least sure decision to give a label or not."""
    if type(prediction) is not list:
        return probabilities.get(prediction, 0.0)
    return min((p if y in prediction else 1 - p for y, p in probabilities.items()), default=0.0)


def _reasons_of_labels(model: Classifier, row: Any, labels: Any) -> list[dict[str, Any]]:
    """The values that add to the log odds of each label."""
    return [
        {"label": label, "feature": _plain(feature), "value": _plain(value), "strength": own[label]}
        for feature, value, own in model.explain_one(row)[1:]
        for label in labels
        if own[label] > 0 and value is not None
    ]


def _reasons(model: Classifier, row: Any, prediction: Hashable) -> list[dict[str, Any]]:
    """The values that add most to the log odds of the prediction against its closest rival."""
    scores = model.joint_log_likelihood(row)  # These differ where probabilities have rounded to 0.
    scores.pop(prediction, None)
    if not scores:
        return []
    rival = max(scores, key=scores.__getitem__)
    return [
        # JSON has no infinity, which is the strength of a value that rules the rival out.
        {"feature": _plain(feature), "value": _plain(value), "strength": min(gap, _LARGEST)}
        for feature, value, own in model.explain_one(row)[1:]  # The prior is no reason.
        if (gap := own[prediction] - own[rival]) > 0
    ]


def _plain(value: Any) -> Any:
    return value if value is None or type(value) in (str, int, float, bool) else str(value)
