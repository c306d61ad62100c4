"""MultiLabelNB's accuracy and cost. Name the parts to run, or none for all."""

import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import fastest, heading, is_present, read, report
from river import multioutput, naive_bayes

from streamnb import MultiLabelNB, Tokenizer

TEST_ROWS = {"cooking": 3000, "goemotions": 5427}


def split(name):
    if not is_present(name):
        sys.exit(f"No {name}.csv: see docs/data.md")
    rows = [(x, y.split("|")) for x, y in read(name, dict)]
    return rows[: -TEST_ROWS[name]], rows[-TEST_ROWS[name] :]


def trained(rows):
    model = MultiLabelNB(kinds={"text": "text"})
    for x, y in rows:
        model.learn_one(x, y)
    return model


def cpu_seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def scores(model, rows):
    right, both, hits = Counter(), Counter(), 0
    for x, y in rows:
        chosen = [label for label, applies in model.predict_one(x).items() if applies]
        hits += model.rank_one(x, 1)[0][0] in y
        right.update(set(chosen) & set(y))
        both.update(chosen + y)
    macro = sum(2 * right[label] / both[label] for label in both) / len(both)
    return [f"{each:.3f}" for each in (hits / len(rows), 2 * right.total() / both.total(), macro)]


def accuracy():
    heading("Data", "Model", "Precision at 1", "Micro F1", "Macro F1")
    for name in TEST_ROWS:
        train, test = split(name)
        model, by_label = trained(train), trained(sorted(train, key=lambda row: row[1]))
        report(name, "live", *scores(model, test))
        report(name, "frozen", *scores(model.frozen(), test))
        report(name, "live, rows sorted by label", *scores(by_label, test))


def fasttext():
    """With the one-vs-all settings of its tutorial."""
    try:
        import fasttext
    except ImportError:
        print("fastText is not installed")
        return
    train, test = split("cooking")
    words = Tokenizer()
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in ("train", train), ("test", test):
            lines = ([*(f"__label__{label}" for label in y), *words(x["text"])] for x, y in rows)
            Path(folder, name).write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
        settings = {"lr": 0.5, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
        theirs, peer = cpu_seconds(
            lambda: fasttext.train_supervised(
                f"{folder}/train", loss="ova", thread=1, verbose=0, **settings
            )
        )
        precision = peer.test(f"{folder}/test")[1]
    ours, _ = cpu_seconds(lambda: trained(train).frozen())
    heading("Training", "fastText", "Share of its time", "Its precision at 1")
    report(f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}", f"{precision:.3f}")


def river(learned=1000, timed=50):
    """An event is a prediction and a lesson. Both models have first learned the same rows."""
    rows, words = split("cooking")[0][: learned + timed], Tokenizer()
    ours, peer = (
        trained(rows[:learned]),
        multioutput.PerOutputClassifier(naive_bayes.MultinomialNB()),
    )
    flags = dict.fromkeys(ours.classes_, False)
    counted = [(Counter(words(x["text"])), flags | dict.fromkeys(y, True)) for x, y in rows]
    for x, y in counted[:learned]:
        peer.learn_one(x, y)

    def events(model, stream):
        return lambda: [(model.predict_one(x), model.learn_one(x, y)) for x, y in stream]

    own, _ = cpu_seconds(events(ours, rows[learned:]))
    other, _ = cpu_seconds(events(peer, counted[learned:]))
    heading("Labels", "An event", "river's", "Times as quick")
    each = (f"{1e6 * seconds / timed:,.0f} µs" for seconds in (own, other))
    report(len(flags), *each, f"{other / own:.0f}")


def synthetic(labels, size, seed):
    """Each label has five words of its own. The other words follow Zipf's law, and meet all."""
    draw, sums = random.Random(seed), [*itertools.accumulate(1 / n for n in range(1, 5001))]
    for _ in range(size):
        tags = draw.sample(range(labels), 2)
        words = [f"{tag}{draw.choice('abcde')}" for tag in tags]
        words += [f"w{n}" for n in draw.choices(range(5000), cum_weights=sums, k=10)]
        yield {"text": " ".join(words)}, tags


def many_labels(size=50_000):
    counts = 1000, 10_000
    models = [trained(synthetic(labels, size, 0)) for labels in counts]
    tests = [list(synthetic(labels, 1000, 1)) for labels in counts]

    def ranking(model, rows):
        return lambda: [model.rank_one(x) for x, _ in rows]

    times = fastest(*map(ranking, models, tests))
    heading("Synthetic labels", "rank_one", "Times the first", "Precision at 1")
    for labels, model, rows, seconds in zip(counts, models, tests, times, strict=True):
        right = sum(model.rank_one(x, 1)[0][0] in y for x, y in rows) / len(rows)
        report(f"{labels:,}", f"{1e3 * seconds:.0f} µs", f"{seconds / times[0]:.2f}", right)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, fasttext, river, many_labels)}
    for name in sys.argv[1:] or parts:
        parts[name]()
