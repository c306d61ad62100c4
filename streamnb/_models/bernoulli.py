from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import ClassVar

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.options import MAX_CLASSES, MAX_TOKEN_LENGTH, Priors
from .._base.tags import Tags
from .._core.likelihoods.bernoulli import Bernoulli
from .._tokenizer import TokenizerFunction


@documented
class BernoulliNB(Classifier):
    """Naive Bayes over which known tokens are present and which are absent.

    A row is a text, a collection of tokens or `{token: number}`. A token is present if its number
    is above `true_threshold` and not zero.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = BernoulliNB()
    >>> model.learn_one({"link", "money"}, "spam")
    >>> model.learn_one({"link"}, "ham")
    >>> model.predict_one({"link"})
    'ham'

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.
    """

    tags = Tags("bernoulli", default_kind="bernoulli", reads_bags=True)
    _likelihoods: ClassVar[dict[str, type]] = {"bernoulli": Bernoulli}

    def __init__(
        self,
        alpha: float = 1.0,
        true_threshold: float = 0.0,
        *,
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
