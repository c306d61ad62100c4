import csv
import math
import random
from contextlib import suppress
from functools import cache

import pytest

from streamnb import AdaptiveNB

WORDS = {"a": "red rose apple ripe", "b": "blue sea skies deep", "c": "green leaf moss fresh"}


def _mixed_stream(n, seed=0):
    """Three classes told apart by every kind of feature, with ties and missing values."""
    rng = random.Random(seed)
    rows = []
    for _ in range(n):
        y = rng.choice("aabc")
        like = y if rng.random() < 0.6 else rng.choice("abc")
        x = {
            "size": rng.gauss("abc".index(y), 1),
            "legs": float(rng.randrange(3) + (y == "b")),
            "noise": rng.expovariate(1),
            "shade": rng.choice([like, "grey", "a level with a very long name"]),
            "note": " ".join(rng.choices([*WORDS[like].split(), "the", "and", "!"], k=3)),
            "tags": {rng.choice([like, "x", "y"]): rng.randint(1, 3)},
            "flags": {rng.choice([like, "z"])},
        }
        rows.append(({name: value for name, value in x.items() if rng.random() < 0.9}, y))
    return rows


def _replay(model, rows, delay=0):
    """Each row's probabilities, predicted before its label arrives `delay` rows later."""
    predictions = []
    for i, (x, _) in enumerate(rows):
        predictions.append(model.predict_proba_one(x))
        if i >= delay:
            model.learn_one(*rows[i - delay])
    return predictions


def _scores(model, rows, delay=0, skip=0):
    """Prequential accuracy and log loss, leaving out the first `skip` rows."""
    pairs = [(p, y) for p, (_, y) in zip(_replay(model, rows, delay), rows, strict=True)][skip:]
    accuracy = sum(bool(p) and max(p, key=p.get) == y for p, y in pairs) / len(pairs)
    return accuracy, -sum(math.log(max(p.get(y, 0), 1e-15)) for p, y in pairs) / len(pairs)


@pytest.fixture
def mixed_stream():
    return _mixed_stream


@pytest.fixture
def replay():
    return _replay


@pytest.fixture
def scores():
    return _scores


@pytest.fixture
def trained():
    """Make a model for `mixed_stream` that has learned these rows."""

    def make(rows=(), **options):
        model = AdaptiveNB(kinds={"note": "text"}, **options)
        for x, y in rows:
            model.learn_one(x, y)
        return model

    return make


@cache
def _read(path):
    with open(path, encoding="utf-8", newline="") as file:
        rows = [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(file)]
    for name in rows[0].keys() - {"label", "text"}:
        having = [row for row in rows if name in row]
        with suppress(ValueError):
            for row, number in zip(having, [float(row[name]) for row in having], strict=True):
                row[name] = number
    return [(row, row.pop("label")) for row in rows]


@pytest.fixture
def shuffled(data):
    def rows(name, seed=0, most=15_000):
        stream = _read(next(data.glob(f"*/{name}.csv")))
        return random.Random(seed).sample(stream, min(most, len(stream)))

    return rows
