from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import ClassVar

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.language import LanguageModel
from .._base.options import MAX_CLASSES, MAX_TOKEN_LENGTH, Unknown
from .._base.tags import Tags
from .._core.likelihoods.multinomial import Complement
from .._tokenizer import TokenizerFunction


@documented
class ComplementNB(Classifier, LanguageModel):  # type: ignore[misc]
    """Naive Bayes that scores a class by how badly all the others fit. It uses no prior.

    A row is a text, a list of tokens or `{token: count}`. It suits unbalanced classes.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = ComplementNB()
    >>> model.learn_one("win a prize now", "spam")
    >>> model.learn_one("lunch now", "ham")
    >>> model.predict_one("lunch")
    'ham'

    References
    ----------
    Rennie, Shih, Teevan and Karger (2003), Tackling the poor assumptions of naive Bayes text
    classifiers.
    """

    tags = Tags("complement", default_kind="counts", reads_bags=True, positive_only=True)
    _likelihoods: ClassVar[dict[str, type]] = {"counts": Complement}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        unknown: Unknown = "ignore",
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
