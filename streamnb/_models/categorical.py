from __future__ import annotations

from collections.abc import Hashable, Iterable

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.options import MAX_CLASSES, MAX_FEATURES, MAX_TOKEN_LENGTH, Priors, Unknown
from .._base.tags import Tags


@documented
class CategoricalNB(Classifier):
    """Naive Bayes over categories. A level is any hashable, and new ones may appear at any time.

    A row is `{feature: level}`. None and NaN are missing.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = CategoricalNB()
    >>> for colour, y in [("red", "a"), ("red", "a"), ("green", "b")]:
    ...     model.learn_one({"colour": colour}, y)
    >>> round(model.predict_proba_one({"colour": "red"})["a"], 4)
    0.8182

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, chapter 13.
    """

    tags = Tags("categorical", default_kind="categorical", column_kinds=("numeric", "categorical"))

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        unknown: Unknown = "ignore",
        priors: Priors = None,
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
