"""Naive Bayes for streams: exact, fast, and safe to leave running."""

from ._models.adaptive import AdaptiveNB
from ._models.bernoulli import BernoulliNB
from ._models.categorical import CategoricalNB
from ._models.complement import ComplementNB
from ._models.gaussian import GaussianNB
from ._models.mixed import MixedNB
from ._models.multilabel import MultiLabelNB
from ._models.multinomial import MultinomialNB
from ._models.registry import from_bytes, load
from ._schema.warnings import DataWarning
from ._tokenizer import Tokenizer

__all__ = [
    "AdaptiveNB",
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "DataWarning",
    "GaussianNB",
    "MixedNB",
    "MultiLabelNB",
    "MultinomialNB",
    "Tokenizer",
    "from_bytes",
    "load",
]
