from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

from .._classifier import Classifier
from .._core.adaptive.model import AdaptiveEngine
from .._core.likelihoods.text_views import TextViews, ViewScanner
from .._kinds import LIKELIHOODS
from .._language import LanguageModel
from .._options import MAX_BYTES, MAX_CLASSES, MAX_FEATURES, MAX_TOKEN_LENGTH, Order, Priors
from .._tokenizer import TokenizerFunction


class AdaptiveNB(Classifier, LanguageModel, AdaptiveEngine):  # type: ignore[misc]
    """Naive Bayes that learns how far to trust each piece of evidence, and how fast to forget.

    It takes the rows that `MixedNB` takes, needs no tuning, and gives calibrated probabilities.
    The rows may come in any order. If labels arrive late, set `label_delay` to about how many
    rows late.

    >>> model = AdaptiveNB(kinds={"body": "text"})
    >>> model.learn_one({"age": 31, "plan": "pro", "body": "refund please"}, "billing")
    >>> model.learn_one({"age": 45, "plan": "free", "body": "cannot log in"}, "access")
    >>> model.predict_one({"body": "was I refunded?"})
    'billing'
    """

    tokenizer: TokenizerFunction | None

    _name = "adaptive"
    _infers_dates = True
    _sparse_is_absent = True
    # Every number gets a histogram as well as a Student's t, so "kernel" has nothing to add.
    _likelihoods: ClassVar[dict[str, type]] = {
        **LIKELIHOODS,
        "kernel": LIKELIHOODS["gaussian"],
        "text": TextViews,
    }
    _tunable = Classifier._tunable | {"label_delay", "max_bytes", "order"}

    def __init__(
        self,
        *,
        kinds: Mapping[Any, str] | None = None,
        order: Order = "auto",
        label_delay: float = 0,
        alpha: float = 1.0,
        priors: Priors = None,
        vocabulary: Iterable[Hashable] | None = None,
        tokenizer: TokenizerFunction | None = None,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | None = None,
        half_life: float | None = None,
        max_vocabulary: int | None = None,
        max_bytes: int = MAX_BYTES,
        max_classes: int = MAX_CLASSES,
        max_features: int = MAX_FEATURES,
        max_token_length: int = MAX_TOKEN_LENGTH,
    ) -> None:
        self._configure(
            kinds=kinds,
            order=order,
            label_delay=label_delay,
            alpha=alpha,
            priors=priors,
            vocabulary=vocabulary,
            tokenizer=tokenizer,
            classes=classes,
            positive=positive,
            threshold=threshold,
            half_life=half_life,
            max_vocabulary=max_vocabulary,
            max_bytes=max_bytes,
            max_classes=max_classes,
            max_features=max_features,
            max_token_length=max_token_length,
        )

    def merge(self, other: Self) -> None:
        """Take in `other`'s rows as if they came after this model's, and average the weights."""
        if isinstance(other, AdaptiveNB) and (self.tokenizer is None) != (other.tokenizer is None):
            raise ValueError("cannot merge: tokenizer differs (only one model has the default)")
        super().merge(other)

    def _compile_tokenizer(self, tokenizer: Any) -> object:
        return ViewScanner() if tokenizer is None else super()._compile_tokenizer(tokenizer)

    def _apply(self, options: dict[str, Any]) -> None:
        super()._apply(options)
        self._adapt(options["order"], options["label_delay"], options["max_bytes"])
