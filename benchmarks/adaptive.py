"""AdaptiveNB against river's adaptive random forest, and against itself with parts taken out.

Run `python benchmarks/adaptive.py [accuracy] [others] [delay] [ablation] [speed]`; all by default.
"""

import itertools
import math
import statistics
import sys
from functools import cache
from typing import Any

import numpy as np
from common import Contender, Stream, heading, per_event, read, report, words
from river import datasets, forest
from river.datasets import synth

from streamnb import AdaptiveNB, MixedNB

TABLES = ("adult", "electricity", "weather", "insects")
TEXTS = ("sms", "banking77", "reviews", "nsmc")
KINDS = dict.fromkeys(("text", "Title", "Review Text"), "text")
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
BAG = "sms by word"
DELAY = 48
# Terms as (family, place); the places are those of streamnb/_core/adaptive/terms.pxd.
PARTS = {
    "fading memories": [*itertools.product(("row", "number", "level"), (1, 2)), ("number", 4)],
    "bins": [("number", 0), ("number", 1), ("number", 2)],
    "bells": [("number", 3), ("number", 4)],
    "repeated values": [("number", 5)],
    "slopes": [("number", 7)],
    "presence": [("number", 6), ("level", 6)],
    "previous label": [("row", 3)],
    "components": [("row", 4), ("row", 5)],
    "word pairs": [("tokens", 2), ("tokens", 3)],
    "pieces of words": [("tokens", 4), ("tokens", 5)],
    "complement terms": [("tokens", 1), ("tokens", 3), ("tokens", 5)],
}


def typed(row: dict[str, str]) -> dict[str, Any]:
    def value(name: str, cell: str) -> Any:
        try:
            return cell if name in KINDS else float(cell)
        except ValueError:
            return cell

    return {name: value(name, cell) for name, cell in row.items() if cell}


@cache
def rows_of(name: str) -> Stream:
    if name in OTHERS:
        return list(itertools.islice(OTHERS[name], OTHERS_ROWS))
    if name == BAG:  # every word a feature of its own, as river's BagOfWords gives them
        return read("sms", words)
    return read(name, typed)


def one_hot(stream: Stream) -> Stream:
    """The forest takes only numbers."""
    return [
        (dict((f"{k}={v}", 1.0) if isinstance(v, str) else (k, v) for k, v in x.items()), y)
        for x, y in stream
    ]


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
    for name in (*TABLES, *TEXTS):
        textbook = score(MixedNB(kinds=KINDS), rows_of(name))[0]
        report(name, textbook, *score(AdaptiveNB(kinds=KINDS), rows_of(name)))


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
    names = (*TABLES, *TEXTS, BAG, "Bananas", "RandomRBFDrift")
    heading("Without", *names)
    for part, terms in {"nothing": [], **PARTS}.items():
        cells = []
        for name in names:
            model = AdaptiveNB(kinds=None if name == BAG else KINDS)
            model._mute(terms)
            cells.append(score(model, rows_of(name))[0])
        report(part, *cells)


def speed() -> None:
    heading("Stream", "Forest, µs per event", "`AdaptiveNB`", "Times faster")
    ratios = []
    for name in TABLES:
        stream = rows_of(name)
        times = per_event(Contender(new_forest, one_hot(stream)), Contender(AdaptiveNB, stream))
        ratios.append(times[0] / times[1])
        report(name, *(f"{1e6 * time:.1f}" for time in times), f"{ratios[-1]:.1f}")
    report("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    sections = {run.__name__: run for run in (accuracy, others, delay, ablation, speed)}
    if not set(sys.argv[1:]) <= sections.keys():
        raise SystemExit(__doc__)
    for section in sys.argv[1:] or sections:
        sections[section]()
