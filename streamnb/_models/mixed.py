from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.language import LanguageModel
from .._base.likelihoods import LIKELIHOODS
from .._base.options import MAX_CLASSES, MAX_FEATURES, MAX_TOKEN_LENGTH, Priors, Unknown
from .._base.tags import Tags
from .._tokenizer import TokenizerFunction


@documented
class MixedNB(Classifier, LanguageModel):  # type: ignore[misc]
    """Naive Bayes over numbers, categories, text, counts and sets in one row.

    A feature's kind is inferred from its first value unless `kinds` names it. Text must be named.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = MixedNB(kinds={"body": "text"})
    >>> model.learn_one({"age": 31, "plan": "pro", "body": "refund please"}, "billing")
    >>> model.learn_one({"age": 45, "plan": "free", "body": "cannot log in"}, "access")
    >>> model.predict_one({"body": "a refund"})
    'billing'

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, chapter 13.
    Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance.
    """

    tags = Tags("mixed")
    _likelihoods: ClassVar[dict[str, Any]] = LIKELIHOODS | {
        "vector": lambda context: LIKELIHOODS["vector"](context, True)  # A drop is exact.
    }

    def __init__(
        self,
        *,
        kinds: Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        unknown: Unknown = "ignore",
        priors: Priors = None,
        var_smoothing: float = 1e-9,
        vocabulary: Iterable[Hashable] | None = None,
        tokenizer: TokenizerFunction | None = None,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | None = None,
        half_life: float | None = None,
        max_vocabulary: int | None = None,
        max_classes: int = MAX_CLASSES,
        max_features: int = MAX_FEATURES,
        max_token_length: int = MAX_TOKEN_LENGTH,
    ) -> None:
        self._configure_from(locals())
