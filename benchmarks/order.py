"""What AdaptiveNB answers without learning, after rows in awkward orders and in their own.

Run `python benchmarks/order.py [orders] [few] [frozen] [STREAM...]`; all by default.
Cells are accuracy in percent / log loss.
"""

import math
import random
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from adaptive import rows_of
from common import TABLES, TEXTS, Stream, heading, kinds_of, report

from streamnb import AdaptiveNB, MixedNB

STREAMS = (*TABLES, *TEXTS)
MOST_ROWS = 20_000
BURST = 300
FEW, DRAWS = 4, 20
Score = tuple[float, float]


def label(row: tuple[Any, Any]) -> Any:
    return row[1]


def named(rows: Stream) -> dict[str, str]:
    """Shards must agree on nursery's `children`, which has both digits and a word."""
    return kinds_of(rows) | ({"children": "categorical"} if "children" in rows[0][0] else {})


def learned(rows: Stream, kind: type = AdaptiveNB) -> Any:
    model = kind(kinds=named(rows))
    for x, y in rows:
        model.learn_one(x, y)
    return model


def with_burst(rows: Stream) -> Stream:
    """Rows of the second commonest class are held until last."""
    _, (late, _) = Counter(map(label, rows)).most_common(2)
    held = set([i for i, row in enumerate(rows) if label(row) == late][:BURST])
    return [row for _, row in sorted(enumerate(rows), key=lambda pair: pair[0] in held)]


def merged(rows: Stream) -> Any:
    model = AdaptiveNB(kinds=named(rows))
    for _, shard in groupby(sorted(rows, key=label), label):
        model.merge(learned(list(shard)))
    return model


TRAININGS: dict[str, Callable[[Stream], Any]] = {
    "`MixedNB`": lambda rows: learned(rows, MixedNB),
    "Shuffled": learned,
    "Sorted": lambda rows: learned(sorted(rows, key=label)),
    "Sorted twice": lambda rows: learned(
        sorted(rows[::2], key=label) + sorted(rows[1::2], key=label)
    ),
    "Last burst": lambda rows: learned(with_burst(rows)),
    "A shard per class": merged,
}


def score(model: Any, rows: Stream) -> Score:
    right = loss = 0.0
    for x, y in rows:
        chances = model.predict_proba_one(x)
        right += max(chances, key=chances.get) == y
        loss -= math.log(max(chances.get(y, 0), 1e-15))
    return 100 * right / len(rows), loss / len(rows)


def cell(*scores: Score) -> str:
    accuracy, loss = map(statistics.mean, zip(*scores, strict=True))
    return f"{accuracy:.1f} / {loss:.2f}"


def shuffled(name: str, seed: int = 0) -> Stream:
    rows = rows_of(name)
    return random.Random(seed).sample(rows, min(len(rows), MOST_ROWS))


def split(rows: Stream) -> tuple[Stream, Stream]:
    cut = len(rows) * 4 // 5
    return rows[:cut], rows[cut:]


def orders(names: Iterable[str]) -> None:
    heading("Stream", *TRAININGS)
    for name in names:
        known, asked = split(shuffled(name))
        report(name, *(cell(score(train(known), asked)) for train in TRAININGS.values()))


def few(names: Iterable[str]) -> None:
    columns = ("`MixedNB`", "Shuffled", "Sorted", "Sorted twice")
    heading("Stream", *columns)
    for name in names:
        draws = []
        for seed in range(DRAWS):
            rows, asked = split(shuffled(name, seed))
            classes = groupby(sorted(rows, key=label), label)
            known = [row for _, own in classes for row in list(own)[:FEW]]
            random.Random(seed).shuffle(known)
            draws.append([score(TRAININGS[column](known), asked[:300]) for column in columns])
        report(name, *(cell(*scores) for scores in zip(*draws, strict=True)))


def frozen(names: Iterable[str]) -> None:
    heading("Stream", "`MixedNB`", "`AdaptiveNB`", "`frozen()`", "Learned sorted")
    for name in names:
        known, asked = split(rows_of(name))
        model = learned(known)
        models = learned(known, MixedNB), model, model.frozen(), TRAININGS["Sorted"](known)
        report(name, *(cell(score(each, asked)) for each in models))


if __name__ == "__main__":
    sections = {run.__name__: run for run in (orders, few, frozen)}
    if not set(sys.argv[1:]) <= {*sections, *STREAMS}:
        raise SystemExit(__doc__)
    for section in [word for word in sys.argv[1:] if word in sections] or sections:
        sections[section]([word for word in sys.argv[1:] if word in STREAMS] or STREAMS)
