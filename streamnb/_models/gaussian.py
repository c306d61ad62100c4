from __future__ import annotations

from collections.abc import Hashable, Iterable

from .._base.classifier import Classifier
from .._base.help import documented
from .._base.options import MAX_CLASSES, MAX_FEATURES, Priors
from .._base.tags import Tags


@documented
class GaussianNB(Classifier):
    """Naive Bayes with a normal distribution per feature and class.

    A row is `{feature: number}`. None and NaN are missing.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = GaussianNB()
    >>> for x, y in [(0, "a"), (2, "a"), (10, "b"), (12, "b")]:
    ...     model.learn_one({"x": x}, y)
    >>> model.predict_one({"x": 30})
    'b'

    References
    ----------
    Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance.
    """

    tags = Tags("gaussian", default_kind="gaussian", column_kinds=("numeric",))

    def __init__(
        self,
        *,
        priors: Priors = None,
        var_smoothing: float = 1e-9,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | None = None,
        half_life: float | None = None,
        max_classes: int = MAX_CLASSES,
        max_features: int = MAX_FEATURES,
    ) -> None:
        self._configure_from(locals())
