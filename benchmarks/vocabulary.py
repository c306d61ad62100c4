"""The cost of an event with a vocabulary of a million tokens, against one of a thousand.

    python benchmarks/vocabulary.py

Each model first learns every token. The timed events then draw 20 tokens (one level for
CategoricalNB) with Zipf frequencies, and are new in every round. The data is synthetic.
"""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import Stream, heading, report, seconds, test_then_train

from streamnb import DataWarning
from streamnb._models.registry import MODELS

SIZES = (1_000, 1_000_000)
EVENTS, ROUNDS = 20_000, 7


def shape(name: str) -> tuple[int, Callable[[list[str]], Any]]:
    """The tokens per row, and how they make a row for this model."""
    if name == "categorical":
        return 1, lambda tokens: {"level": tokens[0]}
    if MODELS[name].tags.reads_bags:
        return 20, lambda tokens: dict(Counter(tokens))
    return 20, lambda tokens: {"words": dict(Counter(tokens))}


def events(name: str, ranks: Any, rng: np.random.Generator) -> Stream:
    length, row = shape(name)
    return [
        (row([f"w{rank}" for rank in tokens]), int(rng.integers(2)))
        for tokens in ranks.reshape(-1, length).tolist()
    ]


def main() -> None:
    warnings.simplefilter("ignore", DataWarning)  # So many levels look like ids.
    heading("Per event", "1,000 tokens", "1,000,000 tokens", "Ratio", "Goal")
    rng = np.random.default_rng(0)
    for name in [name for name in MODELS if name != "multilabel"]:  # multilabel.py times that
        if name == "gaussian":  # It has no vocabulary.
            continue
        models = [MODELS[name]() for _ in SIZES]
        for model, size in zip(models, SIZES, strict=True):
            model.learn_many(*zip(*events(name, rng.permutation(size), rng), strict=True))
        best = [np.inf, np.inf]
        for _ in range(ROUNDS):
            for i, size in enumerate(SIZES):
                zipf = 1 / np.arange(1, size + 1)
                ranks = rng.choice(size, EVENTS * shape(name)[0], p=zipf / zipf.sum())
                work = partial(test_then_train, models[i], events(name, ranks, rng))
                best[i] = min(best[i], seconds(work) / EVENTS)
        times = [f"{time * 1e6:.2f} µs" for time in best]
        report(f"`{MODELS[name].__name__}`", *times, f"{best[1] / best[0]:.2f}×", "at most 3×")


if __name__ == "__main__":
    main()
