from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from river import base

from .._base.answers import Tagging
from .._base.explanations import Contribution, as_table
from .._base.help import documented
from .._base.likelihoods import LIKELIHOODS
from .._base.options import MAX_BYTES, MAX_CLASSES, MAX_FEATURES, MAX_TENANT_BYTES, MAX_TOKEN_LENGTH
from .._base.tags import TUNABLE, Tags
from .._base.tenants import TENANT_OPTIONS, Tenanted
from .._base.texts import ReadsTexts
from .._core.likelihoods.text_views import ViewScanner
from .._core.multilabel import batches
from .._core.multilabel.levels import Levels
from .._core.multilabel.model import EVERY_ROW, MultiLabelEngine
from .._core.multilabel.pieces import PieceScanner
from .._core.multilabel.threshold import threshold_of
from .._encoding.option import Encoder
from .._schema.records import rows_of
from .._tokenizer import TokenizerFunction

if TYPE_CHECKING:
    from .._base.batch import Batch


class Decisions(dict[Hashable, bool]):
    """river's metrics also ask about labels that the model has yet to meet."""

    def __missing__(self, label: Hashable) -> bool:
        return False


class Chances(dict[Hashable, dict[bool, float]]):
    def __missing__(self, label: Hashable) -> dict[bool, float]:
        return {False: 1.0, True: 0.0}


@documented
class MultiLabelNB(Tenanted, ReadsTexts, MultiLabelEngine, base.MultiLabelClassifier):
    """Naive Bayes for rows that have any number of labels, such as the tags of a question.

    It takes the rows that `AdaptiveNB` takes, in any order. A row's labels are a set or a list,
    perhaps empty, or river's `{label: bool}`. New labels may appear at any time.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = MultiLabelNB()
    >>> model.learn_one({"title": "my bread will not rise"}, ["baking", "yeast"])
    >>> model.learn_one({"title": "sharpening a chef's knife"}, ["knives"])
    >>> model.learn_one({"title": "how long to bake a cake"}, ["baking"])
    >>> [label for label, probability in model.rank_one({"title": "flat bread"}, k=2)]
    ['baking', 'yeast']

    References
    ----------
    The method is this project's own: docs/multilabel.md describes it.
    """

    threshold: float | Mapping[Any, float] | None

    tags = Tags(
        "multilabel",
        tunable=TUNABLE | TENANT_OPTIONS | {"max_bytes"},
        multilabel=True,
        infers=True,
        splits_unspaced=True,
        sparse_is_absent=True,
        merges_exactly=False,
    )
    _likelihoods: ClassVar[dict[str, type]] = {
        **LIKELIHOODS,
        "kernel": LIKELIHOODS["gaussian"],
        "categorical": Levels,
        "bernoulli": LIKELIHOODS["counts"],
    }

    def __init__(
        self,
        *,
        kinds: Mapping[Any, str] | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        tokenizer: TokenizerFunction | None = None,
        encoder: Encoder | None = None,
        classes: Iterable[Hashable] | None = None,
        tenant: str | int | None = None,
        pool: bool = False,
        half_life: float | None = None,
        max_vocabulary: int | None = None,
        max_bytes: int = MAX_BYTES,
        max_classes: int = MAX_CLASSES,
        max_features: int = MAX_FEATURES,
        max_tenant_bytes: int = MAX_TENANT_BYTES,
        max_token_length: int = MAX_TOKEN_LENGTH,
    ) -> None:
        self._configure_from(locals())

    def predict_one(self, x: Any) -> dict[Any, bool]:  # type: ignore[override]
        """For each label, whether its probability reaches the threshold."""
        chosen = self._answer(x, 0)[0]
        decisions = Decisions.fromkeys(self.classes_, False)
        decisions.update((label, True) for label, _ in chosen)
        return decisions

    def predict_proba_one(self, x: Any) -> dict[Any, Any]:  # type: ignore[override]
        """For each label, `{False: q, True: p}`. `rank_one` is quicker where labels are many."""
        return Chances(
            (label, {False: 1 - (chance := _probability(log_odds)), True: chance})
            for label, log_odds in self.joint_log_likelihood(x).items()
        )

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """As for any model. `y` has a collection a row, or is a matrix or frame of 0 and 1."""
        from .._base.label_sets import label_sets

        super().learn_many(X, label_sets(y), w)

    def rank_many(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """Each row's `rank_one`. `X` is any that `learn_many` takes."""
        from .._base.frames import to_batch

        features = self._features(to_batch(X, self))
        if features.matrix is not None:
            raise TypeError("for a sparse matrix, use streamnb.sklearn.NaiveBayes")
        _expected = self._expect(features.rows())
        return [self.rank_one(row, k) for row in rows_of(features.names, features.columns)]

    @property
    def predict_many(self) -> NoReturn:
        """Absent, as river would have a dict in every cell."""
        raise AttributeError("use rank_many, or streamnb.sklearn.NaiveBayes for a matrix")

    predict_proba_many = predict_many

    def explain_one(self, x: Any, label: Hashable = None) -> list[Contribution]:
        """Tuples (feature, value, scores) that add up to each label's log odds, prior first.

        With a `label`, they have only its scores.
        """
        parts = super().explain_one(x)
        labels = [each for each in parts[0].scores if each != EVERY_ROW] if parts else []
        if label is not None and label not in labels:
            raise ValueError(f"the label {label!r:.99} was never learned")
        labels = labels if label is None else [label]
        return [
            Contribution(feature, value, {each: scores[each] for each in labels})
            for feature, value, scores in parts
        ]

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table of text, for the likeliest labels."""
        return as_table(self.explain_one(x), dict(self.rank_one(x, sys.maxsize)))

    @property
    def class_counts(self) -> dict[Any, float]:
        """The weight of the rows that have each label, aged if there is a half-life."""
        counts = super().class_counts
        counts.pop(EVERY_ROW, None)
        return counts

    def _answer(self, x: Any, k: int) -> Any:
        if self.tenant is None:
            return super()._answer(x, k)
        return self._tenants.tag(self, x, k, super()._answer, self.threshold)

    def _tag(self, x: Any, k: int) -> Tagging:
        """With the probabilities of the `k` likeliest labels, and of any other that applies."""
        chosen, ranked, best = self._answer(x, k)
        tagging = Tagging(ranked + chosen)
        tagging.chosen = tuple(dict(chosen))
        tagging.threshold_of = partial(threshold_of, self.threshold, best)
        return tagging

    def _evidence(self, n: int) -> dict[Any, list[tuple[Any, Any, float]]]:
        return self._label_evidence(n)

    def _total_weight(self) -> float:
        return self._row_weight()

    def _makers(self, options: dict[str, Any]) -> dict[str, Any]:
        return self._likelihoods | {"text": self._text_maker(options["encoder"])}

    def _compile_tokenizer(self, tokenizer: Any) -> object:
        if tokenizer is None:
            return ViewScanner(PieceScanner())
        return super()._compile_tokenizer(tokenizer)

    def _apply(self, options: dict[str, Any]) -> None:
        self._allow(options["classes"])
        self._adapt(options["threshold"], options["max_bytes"])
        self._apply_to_tenants(options)

    def _learn_features(self, batch: Batch) -> None:
        if self._tenants_rows(batch) is not None:
            return super()._learn_features(batch)
        sets = [batch.labels[code] for code in batch.codes.tolist()]
        batches.learn(self, batch.rows(), sets, batch.weights)

    def _predict_features(
        self, batch: Batch, probabilities: bool = True, normalised: bool = True
    ) -> tuple[list[Any], Any, Any]:
        """The labels, each row's probabilities or log odds, and which labels it gets."""
        import numpy as np

        cuts: dict[int, float] = {}  # Each tenant has a threshold of its own.
        if rows := self._tenants_rows(batch):
            labels, log_odds, _ = self._predict_tenants(batch, rows, True, False, cuts)
        else:
            labels, log_odds, _ = super()._predict_features(batch, normalised=False)
        if labels[:1] == [EVERY_ROW]:
            labels, log_odds = labels[1:], log_odds[:, 1:]
        chances = 1 / (1 + np.exp(np.minimum(-log_odds, 700)))
        shared = self.threshold_
        bests = [cuts.get(id(row), shared) for row in rows or ()]
        given = np.array([threshold_of(self.threshold, math.nan, label) for label in labels])
        least = np.where(np.isnan(given), np.array(bests or [shared])[:, None], given)
        return labels, chances if normalised else log_odds, chances >= least


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))
