"""The three experiments of a classic naive Bayes tutorial, as means over seeded splits.

    python examples/tutorial.py FOLDER [--splits 10] [--textbook-only]

FOLDER holds adult.data (Becker and Kohavi), glass.data (German) and SMSSpamCollection (Almeida and
Gómez Hidalgo), as the UCI repository gives them. The comparison needs scikit-learn.
"""

from __future__ import annotations

import argparse
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import streamnb

Rows = list[tuple[Any, str]]
Method = Callable[[Rows, list[Any]], list[str]]  # Learns the rows, then labels the features.


@dataclass
class Experiment:
    name: str
    rows: Rows
    test_share: float
    methods: dict[str, Method]


def streaming(make_model: Callable[[], Any], present: Callable[[Any], Any] = lambda x: x) -> Method:
    def method(training: Rows, questions: list[Any]) -> list[str]:
        model = make_model()
        for x, y in training:
            model.learn_one(present(x), y)
        return [model.predict_one(present(x)) for x in questions]

    return method


def scikit_learn(*steps: Any) -> Method:
    def method(training: Rows, questions: list[Any]) -> list[str]:
        return list(make_pipeline(*steps).fit(*zip(*training, strict=True)).predict(questions))

    return method


def majority(training: Rows, questions: list[Any]) -> list[str]:
    [(label, _)] = Counter(y for _, y in training).most_common(1)
    return [label] * len(questions)


def read(path: Path, delimiter: str) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").split("\n")
    return [line.strip().split(delimiter) for line in lines if line.strip()]


def census_value(cell: str) -> float | str | None:
    if cell == "?":
        return None
    return float(cell) if cell.isdigit() else cell


def experiments(folder: Path) -> Iterator[Experiment]:
    adult = read(folder / "adult.data", ", ")
    yield Experiment(
        "Adult",
        [(dict(enumerate(map(census_value, cells))), label) for *cells, label in adult],
        0.2,
        {
            "MixedNB": streaming(streamnb.MixedNB),
            "AdaptiveNB": streaming(streamnb.AdaptiveNB),
        },
    )
    # The file is sorted by class, so the row number in its first column gives the label away.
    glass = read(folder / "glass.data", ",")
    yield Experiment(
        "Glass",
        [(dict(enumerate(map(float, cells))), label) for _, *cells, label in glass],
        0.3,
        {
            "GaussianNB": streaming(streamnb.GaussianNB),
            "AdaptiveNB": streaming(streamnb.AdaptiveNB),
            "scikit-learn": scikit_learn(DictVectorizer(sparse=False), naive_bayes.GaussianNB()),
        },
    )
    yield Experiment(
        "SMS",
        [(" ".join(text), label) for label, *text in read(folder / "SMSSpamCollection", "\t")],
        0.3,
        {
            "MultinomialNB": streaming(streamnb.MultinomialNB),
            "AdaptiveNB": streaming(
                lambda: streamnb.AdaptiveNB(kinds={"text": "text"}), lambda text: {"text": text}
            ),
            "scikit-learn": scikit_learn(CountVectorizer(), naive_bayes.MultinomialNB()),
        },
    )


def accuracy_on_split(experiment: Experiment, method: Method, seed: int) -> float:
    rows = random.Random(seed).sample(experiment.rows, len(experiment.rows))
    size = round(experiment.test_share * len(rows))
    training, test = rows[size:], rows[:size]
    answers = method(training, [x for x, _ in test])
    return 100 * sum(answer == y for answer, (_, y) in zip(answers, test, strict=True)) / size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--textbook-only", action="store_true", help="leave out AdaptiveNB")
    arguments = parser.parse_args()
    if arguments.splits < 1:
        parser.error("--splits must be at least 1")
    try:
        chosen = list(experiments(arguments.folder))
    except OSError as error:
        parser.error(str(error))
    print(f"Test accuracy in percent, over {arguments.splits} splits")
    print(f"{'Data':7}{'Model':15}{'Mean':>7}{'SD':>7}{'Lowest':>8}{'Highest':>9}")
    for experiment in chosen:
        for name, method in (experiment.methods | {"majority": majority}).items():
            if name == "AdaptiveNB" and arguments.textbook_only:
                continue
            scores = [accuracy_on_split(experiment, method, i) for i in range(arguments.splits)]
            print(
                f"{experiment.name:7}{name:15}{statistics.mean(scores):7.2f}"
                f"{statistics.pstdev(scores):7.2f}{min(scores):8.2f}{max(scores):9.2f}"
            )


if __name__ == "__main__":
    main()
