"""`predict_proba_one` + `learn_one` per event, against river and Vowpal Wabbit.

python benchmarks/per_event.py
"""

from functools import partial
from typing import Any

import vowpalwabbit
from common import Contender, Stream, categories, heading, numbers, per_event, read, report, words
from river import naive_bayes, tree

import streamnb

# river's Bernoulli and Complement visit the whole vocabulary on each event: one round is enough.
SAME_CLASS = [
    ("GaussianNB", "electricity", numbers, 80, 3),
    ("GaussianNB", "insects", numbers, 80, 3),
    ("MultinomialNB", "sms", words, 80, 5),
    ("CategoricalNB", "adult", categories, 40, 3),
    ("BernoulliNB", "sms", words, 200, 1),
    ("ComplementNB", "sms", words, 200, 1),
]


def compare(
    name: str, data: str, convert: Any, label: str, peer: Contender, goal: str, rounds: int
) -> None:
    # Its own copy of the rows, or whichever goes second would find them in the cache.
    contender = Contender(getattr(streamnb, name), read(data, convert))
    ours, theirs = per_event(contender, peer, rounds=rounds)
    each = [f"{time * 1e6:.2f} µs" for time in (ours, theirs)]
    report(f"`{name}`, {data}", each[0], label, each[1], f"{theirs / ours:.1f}×", goal)


def vowpal_wabbit(stream: Stream) -> Contender:
    """Its lines are formatted beforehand, which is to its advantage."""
    lines = []
    for x, y in stream:
        features = " ".join(f"{name}:{value}" for name, value in x.items())
        lines.append((f"| {features}", f"{1 if y == stream[0][1] else -1} | {features}"))

    def run(model: Any, rows: Stream) -> None:
        for question, answer in rows:
            model.predict(question)
            model.learn(answer)

    new = partial(vowpalwabbit.Workspace, quiet=True, loss_function="logistic", link="logistic")
    return Contender(new, lines, run)


def main() -> None:
    heading("Per event", "streamnb", "Peer", "Peer's time", "Ratio", "Goal")
    for name, data, convert, goal, rounds in SAME_CLASS:
        peer = Contender(getattr(naive_bayes, name), read(data, convert))
        compare(name, data, convert, "river's same class", peer, f"{goal}×", rounds)
    stream = read("electricity", numbers)
    for label, peer, target in [
        ("river's Hoeffding tree", Contender(tree.HoeffdingTreeClassifier, stream), "2×"),
        ("Vowpal Wabbit", vowpal_wabbit(stream), "none"),
    ]:
        compare("GaussianNB", "electricity", numbers, label, peer, target, 15)


if __name__ == "__main__":
    main()
