"""Check that a model opens again, whatever it has been through.

    python scripts/soak.py --rows 20000000              made-up streams, this many rows in all
    python scripts/soak.py --tables FOLDER --times 10   each CSV file there, repeated

In the made-up streams, columns and classes go quiet, turn constant, vanish, jump in scale and come
back. Every model learns them, with and without a half-life, and is saved and loaded as it goes.
"""

import argparse
import itertools
import math
import pickle
import random
import subprocess
import sys
import tempfile
import warnings
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamnb

KINDS = ["gaussian", "kernel", "categorical", "counts", "bernoulli", "text", "datetime", "vector"]
# A list holds the kinds of a model's columns. A single kind is that of the whole row.
MODELS: dict[str, list[str] | str] = {
    "AdaptiveNB": KINDS,
    "MixedNB": KINDS,
    "MultiLabelNB": KINDS,
    "GaussianNB": ["gaussian"] * 4,
    "CategoricalNB": ["categorical"] * 2,
    "BernoulliNB": "bernoulli",
    "MultinomialNB": "counts",
    "ComplementNB": "text",
}
HALF_LIVES = [None, 1, 15, 1000]
MOODS = ["ordinary", "quiet", "constant", "absent", "scaled"]
SCALES = [1e-320, 1e-160, 1e-20, 1e20, 1e98]
WEIGHTS = [1e-320, 1e-160, 1e-12, 0, 1e12, 1e30]


def spells(draw: random.Random, choices: list[Any], rows: int) -> Iterator[Any]:
    """The first choice, and then any: each for a few rows or for most of the stream."""
    choice = choices[0]
    while True:
        yield from itertools.repeat(choice, int(rows ** draw.uniform(0.3, 1)))
        choice = draw.choice(choices)


def column(kind: str, draw: random.Random, rows: int) -> Iterator[Any]:
    for mood, scale in spells(draw, list(itertools.product(MOODS, SCALES)), rows):
        level = draw.randrange(1, 10)
        numbers = [level + draw.random() for _ in range(3)]
        if mood in ("quiet", "constant"):
            level = 0 if mood == "quiet" else 7
            numbers = [level] * 3
        elif mood == "scaled":
            level, numbers = draw.randrange(10**6), [scale * each for each in numbers]
        yield None if mood == "absent" else value(kind, level, numbers)


def value(kind: str, level: int, numbers: list[float]) -> Any:
    words = [f"w{level}", f"w{level % 3}"] if level else []
    match kind:
        case "categorical":
            return f"level {level}"
        case "counts":
            return {word: min(numbers[0], 1e30) for word in words}
        case "bernoulli":
            return set(words)
        case "text":
            return " ".join(words)
        case "datetime":
            return f"{2000 + level % 90}-03-{1 + level % 28:02} {level % 24:02}:00"
        case "vector":
            return numbers
    return numbers[0]


def stream(kinds: list[str] | str, draw: random.Random, rows: int) -> Iterator[tuple[Any, ...]]:
    """Rows, labels and weights."""
    named = enumerate([kinds] if isinstance(kinds, str) else kinds)
    columns = {f"{kind}{place}": column(kind, draw, rows) for place, kind in named}
    classes = spells(draw, ["abc", "ab", "a", "cd", "e", "aaaaaaaab"], rows)
    weights = spells(draw, [1] * 2 * len(WEIGHTS) + WEIGHTS, rows)
    for _ in range(rows):
        x = {name: next(values) for name, values in columns.items()}
        row = (x.popitem()[1] or "") if isinstance(kinds, str) else x
        yield row, draw.choice(next(classes)), next(weights)


def reopened(model: Any, x: Any) -> Any:
    """The model, as it comes back from its pickle. Its snapshot must open too."""
    twins = streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))
    for twin in twins:
        assert twin.class_counts == model.class_counts
        answer = twin.predict_proba_one(x)
        for each in answer.values() if model.tags.multilabel else filter(None, [answer]):
            assert math.isclose(sum(each.values()), 1), answer
    return twins[1]


def soak(name: str, half_life: float | None, rows: int, seed: int, stops: int = 100) -> None:
    """At about `stops` rows, reopen the model; and now and then unlearn or merge before that."""
    draw, kinds = random.Random(f"{name} {half_life} {seed}"), MODELS[name]
    options: dict[str, Any] = {"half_life": half_life}
    if kinds is KINDS:
        options["kinds"] = {f"{kind}{place}": kind for place, kind in enumerate(kinds)}
    if name != "GaussianNB":
        options["max_vocabulary"] = draw.choice([None, 50])
    model, part = (getattr(streamnb, name)(**options) for _ in range(2))
    recent: deque[tuple[Any, ...]] = deque(maxlen=20)
    for x, y, w in stream(kinds, draw, rows):
        if model.tags.multilabel:
            y = [y, "z", f"tag {draw.randrange(60)}"][: draw.randrange(4)]
        model.predict_one(x)
        model.learn_one(x, y, w)
        recent.appendleft((x, y, w))
        if draw.random() < stops / rows:
            if (chance := draw.random()) < 0.2:
                unlearn(model, recent)
            elif chance < 0.3:
                for row in recent:
                    part.learn_one(*row)
                model.merge(part)
                recent.clear()
            model = reopened(model, x)
    reopened(model, x)


def unlearn(model: Any, recent: deque[tuple[Any, ...]]) -> None:
    for age, row in enumerate(recent):
        try:
            model.unlearn_one(*row, age=age)
        except ValueError:  # Rounding can hide a light row among heavy ones.
            break
    recent.clear()


def replay(table: Path, times: int, target: str) -> None:
    header, _, body = table.read_bytes().partition(b"\n")
    with tempfile.TemporaryDirectory() as folder:
        longer, saved = Path(folder, table.name), Path(folder, "model.snb")
        with longer.open("wb") as file:
            file.writelines([header + b"\n", *[body.rstrip(b"\r\n") + b"\n"] * times])
        command = ["replay", str(longer), "--target", target, "--save", str(saved)]
        subprocess.run(
            [sys.executable, "-m", "streamnb.replay", *command],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        streamnb.load(saved)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in all (default: a million)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tables", type=Path, help="replay the CSV files in this folder instead")
    parser.add_argument("--times", type=int, default=10, help="how often a table is repeated")
    parser.add_argument("--target", default="label", help="the tables' column of labels")
    given = parser.parse_args()
    warnings.simplefilter("ignore", streamnb.DataWarning)
    if given.tables:
        if not (tables := sorted(given.tables.glob("*.csv"))):
            parser.error(f"there is no CSV file in {given.tables}")
        for table in tables:
            print(f"{table.name}, {given.times} times", flush=True)
            replay(table, given.times, given.target)
    else:
        runs = list(itertools.product(given.models, HALF_LIVES))
        rows = math.ceil(given.rows / len(runs))
        for name, half_life in runs:
            print(f"{name}, half_life={half_life}, {rows:,} rows", flush=True)
            soak(name, half_life, rows, given.seed, stops=max(100, rows // 1000))
    print("Every model opened.")


if __name__ == "__main__":
    main()
