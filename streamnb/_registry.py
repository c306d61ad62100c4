"""The models by name, and the loading of a snapshot of any of them."""

from __future__ import annotations

import os
from pathlib import Path

from . import _snapshot
from ._classifier import Classifier
from ._encoding.option import Encoder
from ._models.adaptive import AdaptiveNB
from ._models.bernoulli import BernoulliNB
from ._models.categorical import CategoricalNB
from ._models.complement import ComplementNB
from ._models.gaussian import GaussianNB
from ._models.mixed import MixedNB
from ._models.multinomial import MultinomialNB
from ._tokenizer import TokenizerFunction

MODELS: dict[str, type[Classifier]] = {
    model._name: model
    for model in (
        AdaptiveNB,
        MixedNB,
        GaussianNB,
        CategoricalNB,
        BernoulliNB,
        MultinomialNB,
        ComplementNB,
    )
}
DEFAULT_MODEL = "adaptive"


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
    return _snapshot.decode(data, MODELS, tokenizer, encoder)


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
