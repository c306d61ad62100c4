"""`predict_proba_one` + `learn_one` per event, against river and Vowpal Wabbit.

python benchmarks/per_event.py [--whole]
"""

import argparse
from functools import partial
from typing import Any

import vowpalwabbit
from common import Contender, Stream, categories, heading, numbers, per_event, read, report, words
from river import naive_bayes, tree

import streamnb

# river's Bernoulli and Complement visit the whole vocabulary on each event, so they get one round
# and fewer rows. That is to their advantage, since the vocabulary grows.
SAME_CLASS = [  # the model, the stream, its rows' form, the goal, rounds, and rows by default
    ("GaussianNB", "electricity", numbers, 80, 3, 4000),
    ("GaussianNB", "insects", numbers, 80, 3, 2000),
    ("MultinomialNB", "sms", words, 80, 3, 4000),
    ("MultinomialNB", "nsmc", words, 80, 3, 4000),
    ("CategoricalNB", "adult", categories, 40, 3, 4000),
    ("BernoulliNB", "sms", words, 200, 1, 1000),
    ("ComplementNB", "sms", words, 200, 1, 1000),
]


def compare(
    name: str, data: str, convert: Any, label: str, peer: Contender, goal: str, rounds: int
) -> None:
    # Its own copy of the rows, or whichever goes second would find them in the cache.
    rows = read(data, convert, len(peer.stream))
    ours, theirs = per_event(Contender(getattr(streamnb, name), rows), peer, rounds=rounds)
    each = [f"{time * 1e6:.2f} µs" for time in (ours, theirs)]
    title = f"`{name}`, {len(rows):,} rows of {data}"
    report(title, each[0], label, each[1], f"{theirs / ours:.1f}×", goal)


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


def main(whole: bool = False) -> None:
    heading("Per event", "streamnb", "Peer", "Peer's time", "Ratio", "Goal")
    for name, data, convert, goal, rounds, rows in SAME_CLASS:
        peer = Contender(getattr(naive_bayes, name), read(data, convert, None if whole else rows))
        compare(name, data, convert, "river's same class", peer, f"{goal}×", rounds)
    stream = read("electricity", numbers, None if whole else 10_000)
    for label, peer, target in [
        ("river's Hoeffding tree", Contender(tree.HoeffdingTreeClassifier, stream), "2×"),
        ("Vowpal Wabbit", vowpal_wabbit(stream), "none"),
    ]:
        compare("GaussianNB", "electricity", numbers, label, peer, target, 15)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--whole", action="store_true", help="whole streams, which takes minutes")
    main(parser.parse_args().whole)
