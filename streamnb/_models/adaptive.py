from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from .._base.help import documented
from .._base.language import LanguageModel
from .._base.likelihoods import LIKELIHOODS
from .._base.options import (
    MAX_BYTES,
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_TENANT_BYTES,
    MAX_TOKEN_LENGTH,
    Order,
    Priors,
)
from .._base.tags import TUNABLE, Tags
from .._base.tenants import TENANT_OPTIONS, Tenanted
from .._base.texts import ReadsTexts
from .._core.adaptive.erasing import removing
from .._core.adaptive.model import AdaptiveEngine
from .._core.likelihoods.phrase import Phrase
from .._core.likelihoods.text_views import ViewScanner
from .._encoding.option import Encoder
from .._schema.roles import judged_columns
from .._schema.schema import Schema
from .._tokenizer import TokenizerFunction


@documented
class AdaptiveNB(Tenanted, ReadsTexts, LanguageModel, AdaptiveEngine):
    """Naive Bayes that learns how far to trust each piece of evidence, and how fast to forget.

    It takes the rows that `MixedNB` takes, needs no tuning, and gives calibrated probabilities.
    The rows may be sorted by class. If labels arrive late, set `label_delay` to about how many
    rows late. With `encoder="Xenova/all-MiniLM-L6-v2"`, each text is also read as a sentence
    embedding, which needs far fewer labels than words do.

    Parameters
    ----------
    OPTIONS

    Examples
    --------
    >>> model = AdaptiveNB()
    >>> model.learn_one({"age": 31, "plan": "pro", "body": "refund please"}, "billing")
    >>> model.learn_one({"age": 45, "plan": "free", "body": "cannot log in"}, "access")
    >>> model.predict_one({"body": "was I refunded?"})
    'billing'

    References
    ----------
    The method is this project's own: docs/adaptive.md describes it.
    """

    tags = Tags(
        "adaptive",
        tunable=TUNABLE | TENANT_OPTIONS | {"label_delay", "max_bytes", "order"},
        infers=True,
        splits_unspaced=True,
        sparse_is_absent=True,
        has_familiarity=True,
        merges_exactly=False,
    )
    # Every number gets a histogram as well as a Student's t, so "kernel" has nothing to add.
    _likelihoods: ClassVar[dict[str, type]] = {
        **LIKELIHOODS,
        "kernel": LIKELIHOODS["gaussian"],
    }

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
        encoder: Encoder | None = None,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | None = None,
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

    def familiarity_one(self, x: Any) -> float:
        """From 0 to 1: about the share of ordinary rows that look less like those learned.

        A row that belongs to none of the classes tends to get a low value, however sure the
        model is of its label. Only what the shared model has learned counts.
        """
        return self._familiarity(self._split(x)[1])

    def _erasing(self, x: Any, labels: Collection[Hashable]) -> AbstractContextManager[None]:
        known = self.classes_
        row = x | {name: x.get(source) for name, source in self._sources().items()}
        return removing(self._learner, row, [known.index(y) for y in labels if y in known])

    def _makers(self, options: dict[str, Any]) -> dict[str, Any]:
        text = self._text_maker(options["encoder"])
        columns = self._columns  # A maker that held the model would keep it alive.
        return self._likelihoods | {
            "text": text,
            "categorical": lambda context: Phrase(context, text, columns),
        }

    def _set_schema(self, schema: Schema | None) -> None:
        super()._set_schema(schema)
        self._columns.clear()
        self._columns.update(judged_columns(schema))

    def _compile_tokenizer(self, tokenizer: Any) -> object:
        return ViewScanner() if tokenizer is None else super()._compile_tokenizer(tokenizer)

    def _apply(self, options: dict[str, Any]) -> None:
        super()._apply(options)
        self._adapt(options["order"], options["label_delay"], options["max_bytes"])
