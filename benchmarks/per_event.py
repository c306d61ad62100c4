"""`predict_proba_one` + `learn_one` per event, against river and Vowpal Wabbit.

python benchmarks/per_event.py
"""

from collections.abc import Callable
from typing import Any

import vowpalwabbit
from common import Stream, categories, fastest, heading, numbers, read, report, words
from common import test_then_train as run
from river import naive_bayes, tree

import streamnb

# river's Bernoulli and Complement visit the whole vocabulary on each event: one pass is enough.
SAME_CLASS = [
    ("GaussianNB", "electricity", numbers, 80, 3),
    ("GaussianNB", "insects", numbers, 80, 2),
    ("MultinomialNB", "sms", words, 80, 3),
    ("CategoricalNB", "adult", categories, 40, 2),
    ("BernoulliNB", "sms", words, 200, 1),
    ("ComplementNB", "sms", words, 200, 1),
]


def compare(
    name: str, data: str, stream: Stream, peer: str, work: Callable[[], Any], goal: str, rounds: int
) -> None:
    ours, theirs = fastest(lambda: run(getattr(streamnb, name)(), stream), work, rounds=rounds)
    each = [f"{time / len(stream) * 1e6:.2f} µs" for time in (ours, theirs)]
    report(f"`{name}`, {data}", each[0], peer, each[1], f"{theirs / ours:.1f}×", goal)


def vowpal_wabbit(stream: Stream) -> Callable[[], None]:
    """Its lines are formatted beforehand, which is to its advantage."""
    lines = []
    for x, y in stream:
        features = " ".join(f"{name}:{value}" for name, value in x.items())
        lines.append((f"| {features}", f"{1 if y == stream[0][1] else -1} | {features}"))

    def work() -> None:
        model = vowpalwabbit.Workspace(quiet=True, loss_function="logistic", link="logistic")
        for question, answer in lines:
            model.predict(question)
            model.learn(answer)
        model.finish()

    return work


def main() -> None:
    heading("Per event", "streamnb", "Peer", "Peer's time", "Ratio", "Goal")
    for name, data, convert, goal, rounds in SAME_CLASS:
        stream = read(data, convert)

        def river(name: str = name, stream: Stream = stream) -> None:
            run(getattr(naive_bayes, name)(), stream)

        compare(name, data, stream, "river's same class", river, f"{goal}×", rounds)
    stream = read("electricity", numbers)
    for peer, work, target in [
        ("river's Hoeffding tree", lambda: run(tree.HoeffdingTreeClassifier(), stream), "2×"),
        ("Vowpal Wabbit", vowpal_wabbit(stream), "none"),
    ]:
        compare("GaussianNB", "electricity", stream, peer, work, target, 5)


if __name__ == "__main__":
    main()
