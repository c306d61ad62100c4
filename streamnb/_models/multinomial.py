from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import ClassVar

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.language import LanguageModel
from .._base.options import MAX_CLASSES, MAX_TOKEN_LENGTH, Priors, Unknown
from .._base.tags import Tags
from .._core.likelihoods.recalling import Recalling
from .._tokenizer import TokenizerFunction


@documented
class MultinomialNB(Classifier, LanguageModel):  # type: ignore[misc]
    """Naive Bayes over token counts. A row is a text, a list of tokens or `{token: count}`.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = MultinomialNB()
    >>> model.learn_one("win a prize now", "spam")
    >>> model.learn_one({"lunch": 1, "now": 1}, "ham")
    >>> model.predict_one(["prize"])
    'spam'

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, chapter 13.
    """

    tags = Tags("multinomial", default_kind="counts", reads_bags=True, positive_only=True)
    _likelihoods: ClassVar[dict[str, type]] = {"counts": Recalling}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        unknown: Unknown = "ignore",
        priors: Priors = None,
        vocabulary: Iterable[Hashable] | None = None,
        tokenizer: TokenizerFunction | None = None,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | None = None,
        half_life: float | None = None,
        max_vocabulary: int | None = None,
        max_classes: int = MAX_CLASSES,
        max_token_length: int = MAX_TOKEN_LENGTH,
    ) -> None:
        self._configure_from(locals())
