"""The models by name, and the loading of a snapshot of any of them."""

from __future__ import annotations

import os
from pathlib import Path

from .._base.classifier import Classifier
from .._base.texts import ReadsTexts
from .._encoding.option import Encoder
from .._storage import snapshot
from .._tokenizer import TokenizerFunction
from .adaptive import AdaptiveNB
from .bernoulli import BernoulliNB
from .categorical import CategoricalNB
from .complement import ComplementNB
from .gaussian import GaussianNB
from .mixed import MixedNB
from .multilabel import MultiLabelNB
from .multinomial import MultinomialNB

MODELS: dict[str, type[Classifier]] = {
    model.tags.name: model
    for model in (
        AdaptiveNB,
        MixedNB,
        GaussianNB,
        CategoricalNB,
        BernoulliNB,
        MultinomialNB,
        ComplementNB,
        MultiLabelNB,
    )
}
ONE_LABEL = {name: model for name, model in MODELS.items() if not model.tags.multilabel}
DEFAULT_MODEL, MULTILABEL = "adaptive", "multilabel"


def from_bytes(
    data: bytes, *, tokenizer: TokenizerFunction | None = None, encoder: Encoder | None = None
) -> Classifier:
    """Rebuild a model from `to_bytes`. No code in the data is ever run.

    A model that was trained with a function as its tokenizer or encoder needs it again. Any other
    encoder must be on this machine already, unless `encoder` names it or a folder with its files.
    A damaged or newer snapshot, or a missing or different encoder, raises ValueError.

    >>> model = MultinomialNB()
    >>> model.learn_one("win a prize", "spam")
    >>> from_bytes(model.to_bytes()).predict_one("a prize")
    'spam'
    """
    stored = snapshot.decode(lambda: data, tokenizer, encoder)
    if (kind := MODELS.get(stored["model"])) is None:
        raise ValueError(f"the snapshot holds an unknown model, {stored['model']!r}")
    model = kind._from_snapshot(stored)
    if isinstance(model, ReadsTexts):
        model._check_encoder(model, "this model was trained with another encoder")
    return model


def load(
    path: str | os.PathLike[str],
    *,
    tokenizer: TokenizerFunction | None = None,
    encoder: Encoder | None = None,
) -> Classifier:
    """Read a model written by `save`; see `from_bytes`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     MultinomialNB(alpha=0.5).save(f"{folder}/spam.snb")
    ...     load(f"{folder}/spam.snb").alpha
    0.5
    """
    try:
        return from_bytes(Path(path).read_bytes(), tokenizer=tokenizer, encoder=encoder)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
