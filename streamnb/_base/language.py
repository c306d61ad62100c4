"""Each class of a model over text or counts as a unigram language model."""

from __future__ import annotations

import random
from collections.abc import Hashable
from numbers import Integral
from typing import Any

from .._core.engine import insight
from .._core.engine.engine import Engine


class LanguageModel(Engine):
    def log_prob(self, text: Any, label: Hashable, *, feature: Hashable = None) -> float:
        """The natural log of the probability of a text, or of its tokens, under one class.

        The prior is left out, and `unknown` decides about unseen tokens. `feature` is needed
        only if the model has several text or count features.
        """
        return insight.log_prob(self, text, label, feature)

    def sample(
        self, label: Hashable, n: int, *, feature: Hashable = None, seed: int | None = None
    ) -> list[Any]:
        """Draw `n` tokens independently from one class's smoothed distribution."""
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number from 0, got {n!r}")
        tokens, weights = insight.word_weights(self, label, feature)
        if not tokens:
            raise ValueError("no token has been learned yet")
        generator = random.Random(int(seed) if isinstance(seed, Integral) else seed)
        return generator.choices(tokens, weights if any(weights) else None, k=n)
