"""AdaptiveNB against river's adaptive random forest, and against itself with parts taken out.

Run `python benchmarks/adaptive.py [accuracy] [others] [delay] [ablation] [speed] [threads]`.
All run by default.
"""

import itertools
import math
import os
import random
import statistics
import sys
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from common import (
    MORE_STREAMS,
    SHUFFLED,
    TABLES,
    TEXTS,
    Contender,
    Stream,
    fastest,
    heading,
    kinds_of,
    one_hot,
    per_event,
    report,
    typed,
)
from river import datasets, forest
from river.datasets import synth

from streamnb import AdaptiveNB, MixedNB

TIMED = ("electricity", "insects", "keystroke", "outdoor")
OTHERS = {
    "Phishing": datasets.Phishing(),
    "ImageSegments": datasets.ImageSegments(),
    "Bananas": datasets.Bananas(),
    "Shuttle": datasets.Shuttle(),
    "RandomRBFDrift": synth.RandomRBFDrift(42, 42, n_classes=4, change_speed=0.001),
    "Agrawal": synth.Agrawal(classification_function=2, seed=42, perturbation=0.05),
    "Hyperplane": synth.Hyperplane(seed=42, n_drift_features=5, mag_change=0.001),
    "LED": synth.LED(seed=42, noise_percentage=0.1, irrelevant_features=True),
    "Waveform": synth.Waveform(seed=42, has_noise=True),
}
OTHERS_ROWS = 20_000
RULES = {"a rule over pairs": 2, "a rule over triples": 3}
DELAY = 48
# Each part's terms: the weights that add them up, and their families and lanes there.
PARTS = {
    "counts of codes": [("dense", 0), ("corrected", 0)],
    "Student's t": [("dense", 1), ("corrected", 1)],
    "slopes": [("dense", 2), ("corrected", 2)],
    "histories": [("dense", 3), ("corrected", 3)],
    "the forest": [("last", np.s_[:, 1])],
    "neighbours": [("last", np.s_[:, 2:])],
    "word pairs": [("bag", np.s_[0, 2:4])],
    "pieces of words": [("bag", np.s_[0, 4:6])],
    "complement terms": [("bag", np.s_[0, 1::2])],
    "the correction": [("corrected", ...), ("fading", ...), ("row", np.s_[0, 1:])],
}


def rule(arity: int) -> Stream:
    """Synthetic: of ten categories with four levels, only the first few tell, and only together."""
    rng = random.Random(arity)
    rows = [rng.choices(range(4), k=10) for _ in range(OTHERS_ROWS)]
    return [
        ({f"x{i}": "abcd"[level] for i, level in enumerate(row)}, sum(row[:arity]) % 2 == 0)
        for row in rows
    ]


@cache
def rows_of(name: str) -> Stream:
    if name in OTHERS:
        return list(itertools.islice(OTHERS[name], OTHERS_ROWS))
    if name in RULES:
        return rule(RULES[name])
    return typed(name)


def new_forest() -> Any:
    return forest.ARFClassifier(seed=42)


def score(model: Any, stream: Stream, delay: int = 0) -> tuple[str, str, str]:
    """Accuracy, log loss and calibration error (10 bins). An abstention counts as wrong."""
    right, confidence, loss = [], [], 0.0
    for i, (x, y) in enumerate(stream):
        chances = model.predict_proba_one(x)
        right.append(bool(chances) and max(chances, key=chances.get) == y)
        confidence.append(max(chances.values(), default=0))
        loss -= math.log(max(chances.get(y, 0), 1e-15))
        if i >= delay:
            model.learn_one(*stream[i - delay])
    bins = np.minimum(10 * np.array(confidence), 9).astype(int)
    error = np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(stream)
    return f"{100 * np.mean(right):.2f}", f"{loss / len(stream):.3f}", f"{error:.3f}"


def accuracy() -> None:
    heading("Stream", "`MixedNB`", "`AdaptiveNB`", "Log loss", "Calibration error")
    for name in (*TABLES, *TEXTS, *MORE_STREAMS, *RULES):
        rows = rows_of(name)
        textbook = score(MixedNB(kinds=kinds_of(rows)), rows)[0]
        report(name, textbook, *score(AdaptiveNB(kinds=kinds_of(rows)), rows))


def others() -> None:
    heading("Stream", "Forest", "`AdaptiveNB`", "Log loss", "Calibration error")
    for name in OTHERS:
        report(name, score(new_forest(), rows_of(name))[0], *score(AdaptiveNB(), rows_of(name)))


def delay() -> None:
    heading("Stream", "Forest", "`label_delay=0`", f"`label_delay={DELAY}`")
    for name in ("electricity", "weather"):
        models = new_forest(), AdaptiveNB(), AdaptiveNB(label_delay=DELAY)
        report(name, *(" / ".join(score(model, rows_of(name), DELAY)[:2]) for model in models))


def ablation() -> None:
    groups = {"Tables": SHUFFLED, "Streams": (*TABLES, "outdoor"), "Texts": TEXTS}
    heading("Without", *groups, "Most lost")
    whole: dict[str, float] = {}
    for part, terms in {"nothing": [], **PARTS}.items():
        found = {}
        for name in itertools.chain(*groups.values()):
            model = AdaptiveNB(kinds=kinds_of(rows_of(name)))
            for weights, place in terms:
                np.asarray(model._learner.parts()[f"{weights} weights"].heard)[place] = 0
            found[name] = float(score(model, rows_of(name))[0])
        whole = whole or found
        loss, name = max((whole[name] - found[name], name) for name in found)
        means = (statistics.fmean(map(found.get, names)) for names in groups.values())
        report(part, *(f"{mean:.2f}" for mean in means), f"{loss:.2f}, {name}" if terms else "")


def speed() -> None:
    heading("Stream", "Forest, µs per event", "`AdaptiveNB`", "Times faster")
    ratios = {}
    for name in TIMED:
        stream = rows_of(name)
        contenders = Contender(new_forest, one_hot(stream)), Contender(AdaptiveNB, stream)
        times = per_event(*contenders, rounds=2)
        ratios[name] = times[0] / times[1]
        report(name, *(f"{1e6 * time:.1f}" for time in times), f"{ratios[name]:.1f}")
    report("Geometric mean", "", "", f"{statistics.geometric_mean(ratios.values()):.1f}")


def threads() -> None:
    def answer(batch: pd.DataFrame, count: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(count)
        model.predict_proba_many(batch)

    heading(
        "Table", "Frozen, µs per row", "Times faster on two threads", "With five times the rows"
    )
    for name in ("magic", "letter", "hotel", "covertype"):
        frame, model = pd.DataFrame([x for x, _ in rows_of(name)]), AdaptiveNB()
        model.learn_many(frame, [y for _, y in rows_of(name)])
        model = model.frozen()
        times = [
            fastest(partial(answer, batch, 1), partial(answer, batch, 2))
            for batch in (frame, pd.concat([frame] * 5))
        ]
        gains = (f"{one / two:.2f}" for one, two in times)
        report(name, f"{1e6 * times[0][0] / len(frame):.1f}", *gains)


if __name__ == "__main__":
    sections = {run.__name__: run for run in (accuracy, others, delay, ablation, speed, threads)}
    if not set(sys.argv[1:]) <= sections.keys():
        raise SystemExit(__doc__)
    for section in sys.argv[1:] or sections:
        sections[section]()
