"""Vectors and the sentence encoder: what they cost, and what they gain.

    python benchmarks/vectors.py [cost] [throughput] [accuracy] [few] [order] [lda] [--cache DIR]

The first two are the default. The others encode whole streams, which takes minutes; --cache keeps
their vectors for the next run. The encoder, 90 MB, is downloaded once.
"""

import argparse
import hashlib
import math
import random
import warnings
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    Contender,
    Stream,
    fastest,
    heading,
    hits,
    per_event,
    percent,
    read,
    report,
    test_then_train,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from streamnb import AdaptiveNB, MixedNB
from streamnb.replay import prequential

ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXT, VECTOR = {"text": "text"}, {"v": "vector"}
TIMED_ROWS = 4000
EARLY = 1000
cache_folder: Path | None = None


@cache
def encoder() -> Callable[[list[str]], Any]:
    """The network alone, which remembers no text."""
    return AdaptiveNB(encoder=ENCODER)._embeddings.encode


class Encoded:
    """A stream of texts, whose vectors are worked out beforehand."""

    def __init__(self, name: str, rows: int | None = None) -> None:
        self.texts = read(name, dict, rows)
        texts = [x["text"] for x, _ in self.texts]
        key = hashlib.sha256(repr((ENCODER, texts)).encode()).hexdigest()[:16]
        path = cache_folder / f"{name}-{key}.npy" if cache_folder else None
        matrix = np.load(path) if path and path.exists() else encoder()(texts)
        if path:
            np.save(path, matrix)
        self._by_text = dict(zip(texts, matrix, strict=True))
        self.vectors = [({"v": v}, y) for v, (_, y) in zip(matrix, self.texts, strict=True)]

    def model(self) -> AdaptiveNB:
        return AdaptiveNB(kinds=TEXT, encoder=lambda texts: [self._by_text[t] for t in texts])


encoded = cache(Encoded)


def held_out(model: Any, training: Stream, test: Stream) -> tuple[float, float]:
    """Accuracy in percent, and log loss."""
    model.learn_many(*zip(*training, strict=True))
    frozen = model.frozen()
    answers = [(frozen.predict_proba_one(x), y) for x, y in test]
    loss = -sum(math.log(max(p.get(y, 0), 1e-15)) for p, y in answers) / len(test)
    return percent([max(p, key=p.get) == y for p, y in answers]), loss


def split(stream: Stream) -> tuple[Stream, Stream]:
    cut = len(stream) * 4 // 5
    return stream[:cut], stream[cut:]


def cost() -> None:
    data = encoded("banking77", TIMED_ROWS)
    contenders = {
        "`AdaptiveNB`, text alone": Contender(partial(AdaptiveNB, kinds=TEXT), data.texts),
        "`AdaptiveNB`, text and its vector": Contender(data.model, data.texts),
        "`AdaptiveNB`, vector alone": Contender(partial(AdaptiveNB, kinds=VECTOR), data.vectors),
        "`MixedNB`, vector alone": Contender(partial(MixedNB, kinds=VECTOR), data.vectors),
    }
    times = per_event(*contenders.values())
    heading("An event of banking77, less the encoder", "Time", "Times text alone (goal: at most 3)")
    for title, time in zip(contenders, times, strict=True):
        report(title, f"{time * 1e6:.0f} µs", f"{time / times[0]:.2f}")


def throughput() -> None:
    encode, stream = encoder(), read("banking77", dict, 768)
    texts, new = [x["text"] for x, _ in stream], partial(AdaptiveNB, kinds=TEXT, encoder=encode)
    heading("Events a second", "With the encoder", "The encoder alone", "Share")
    for title, whole, alone in [
        ("In batches, by `prequential`", lambda: prequential(stream, new()), lambda: encode(texts)),
        (
            "One at a time",
            lambda: test_then_train(new(), stream),
            lambda: [encode([text]) for text in texts],
        ),
    ]:
        ours, peer = (len(stream) / time for time in fastest(whole, alone, rounds=2, at_least=0))
        report(title, f"{ours:.0f}", f"{peer:.0f}", f"{ours / peer:.0%}")


def accuracy() -> None:
    early = f"First {EARLY:,} rows"
    heading("Stream", "Words", "With the encoder", f"{early}, words", f"{early}, with the encoder")
    for name in ("banking77", "sms", "nsmc"):
        data = encoded(name)
        both = [hits(model, data.texts) for model in (AdaptiveNB(kinds=TEXT), data.model())]
        report(name, *(f"{percent(right[:end]):.2f}" for end in (None, EARLY) for right in both))


def few() -> None:
    data = encoded("banking77")
    training, test = split(data.texts)
    heading("Examples for each class of banking77", "Words", "With the encoder")
    for limit in (1, 2, 5, 10, 20):
        seen: Counter[str] = Counter()
        rows = [(x, y) for x, y in training if seen.update([y]) or seen[y] <= limit]
        rows.sort(key=lambda row: row[1])
        models = AdaptiveNB(kinds=TEXT), data.model()
        report(limit, *("{:.1f} / {:.2f}".format(*held_out(m, rows, test)) for m in models))


def arrangements(rows: Stream) -> dict[str, Stream]:
    shuffled, half = random.Random(0).sample(rows, len(rows)), len(rows) // 2
    by_class = partial(sorted, key=lambda row: row[1])
    burst = set([at for at, (_, y) in enumerate(shuffled) if y == shuffled[0][1]][:300])
    return {
        "Shuffled": shuffled,
        "Sorted by class": by_class(shuffled),
        "Sorted twice over": by_class(shuffled[:half]) + by_class(shuffled[half:]),
        "A last burst": [shuffled[at] for at in sorted(range(len(rows)), key=burst.__contains__)],
    }


def order() -> None:
    heading("Stream", "Training rows", "`MixedNB`, vector", "`AdaptiveNB`, vector", "Encoder")
    for name in ("banking77", "sms"):
        data = encoded(name)
        (texts, text_test), (vectors, test) = split(data.texts), split(data.vectors)
        arranged = arrangements(texts)
        for title, rows in arrangements(vectors).items():
            scores = [held_out(Model(kinds=VECTOR), rows, test) for Model in (MixedNB, AdaptiveNB)]
            scores.append(held_out(data.model(), arranged[title], text_test))
            report(name, title, *("{:.1f} / {:.2f}".format(*score) for score in scores))


def lda() -> None:
    warnings.filterwarnings("ignore", "Only one sample available")
    heading("Stream", "Training rows", "`MixedNB`", "`AdaptiveNB`", "scikit-learn", "Shrunk")
    for name in ("banking77", "sms"):
        training, test = split(encoded(name).vectors)
        for rows in (training[:200], training[:EARLY], training):
            scores = [held_out(M(kinds=VECTOR), rows, test)[0] for M in (MixedNB, AdaptiveNB)]
            for options in ({}, {"solver": "lsqr", "shrinkage": "auto"}):
                peer = LinearDiscriminantAnalysis(**options).fit(*arrays(rows))
                scores.append(100 * peer.score(*arrays(test)))
            report(name, f"{len(rows):,}", *(f"{score:.1f}" for score in scores))


def arrays(stream: Stream) -> tuple[Any, list[str]]:
    return np.array([x["v"] for x, _ in stream], float), [y for _, y in stream]


if __name__ == "__main__":
    sections = {run.__name__: run for run in (cost, throughput, accuracy, few, order, lda)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the vectors here")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - sections.keys():
        parser.error(f"no such section: {', '.join(unknown)}")
    if cache_folder := arguments.cache:
        cache_folder.mkdir(parents=True, exist_ok=True)
    for section in arguments.sections or ("cost", "throughput"):
        sections[section]()
