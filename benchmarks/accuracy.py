"""Prequential accuracy of the default model, beside river's best model and MOA.

    python benchmarks/accuracy.py [STREAM ...] [--rows 2000 | --rows all] [--moa]

docs/data.md describes the streams. Without their folder, those that river ships are scored.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import moa
from common import (
    KINDS,
    TABLES,
    TEXTS,
    Stream,
    heading,
    hits,
    is_present,
    kinds_of,
    one_hot,
    percent,
    report,
    typed,
)
from river import compose, datasets, forest, linear_model, naive_bayes, optim, preprocessing

from streamnb import AdaptiveNB

SHIPPED = ("Phishing", "Bananas", "ImageSegments", "Shuttle")


def softmax() -> Any:
    return linear_model.SoftmaxRegression(optim.AdaGrad(0.1))


def word_counts(row: dict[str, Any]) -> dict[str, int]:
    text = " ".join(row.get(column, "") for column in KINDS)
    return dict(Counter(re.findall(r"\w\w+", text.lower())))


def river_models(stream: Stream) -> Iterator[tuple[str, Any, Stream]]:
    """Each model, and the rows as it takes them. Where there is text, that is all they get."""
    if kinds_of(stream):
        bags = [(word_counts(x), y) for x, y in stream]
        yield "naive Bayes", naive_bayes.MultinomialNB(), bags
        yield "softmax", softmax(), bags
        return
    encoded = one_hot(stream)
    yield "forest", forest.ARFClassifier(seed=42), encoded
    numeric = {k for x, _ in stream for k, v in x.items() if not isinstance(v, str)}
    scaled = compose.Select(*numeric) | preprocessing.StandardScaler()
    yield "softmax", (scaled + compose.Discard(*numeric)) | softmax(), encoded
    if numeric:
        yield "naive Bayes", compose.Select(*numeric) | naive_bayes.GaussianNB(), stream
    else:
        yield "naive Bayes", naive_bayes.CategoricalNB(), stream


def ours(stream: Stream) -> tuple[float, float]:
    """Accuracy in percent, and the CPU seconds of the calling thread, as MOA counts them."""
    model, began = AdaptiveNB(kinds=kinds_of(stream)), time.thread_time()
    right = hits(model, stream)
    return percent(right), time.thread_time() - began


def row_limit(text: str) -> int | None:
    if text != "all" and int(text) < 1:
        raise ValueError
    return None if text == "all" else int(text)


def main() -> None:
    present = [name for name in (*TABLES, *TEXTS) if is_present(name)]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("streams", nargs="*", help=f"of {', '.join([*present, *SHIPPED])}")
    parser.add_argument("--rows", type=row_limit, default=2000, help="of each stream, or 'all'")
    parser.add_argument("--moa", action="store_true", help=f"fetch and run {moa.ARTIFACT}")
    arguments = parser.parse_args()
    if unknown := set(arguments.streams) - {*present, *SHIPPED}:
        parser.error(f"no such stream here: {', '.join(unknown)} (see docs/data.md)")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        jar = moa.fetch(Path(folder)) if arguments.moa else None
        more = ["MOA", "MOA, CPU per row", "Times `AdaptiveNB`'s (goal: 200)"] if jar else []
        heading("Stream", "Rows", "`AdaptiveNB`", "river's best", *more)
        for name in arguments.streams or present or SHIPPED:
            whole = list(getattr(datasets, name)()) if name in SHIPPED else typed(name)
            stream = whole[: arguments.rows]
            accuracy, seconds = ours(stream)
            best = max((percent(hits(m, rows)), title) for title, m, rows in river_models(stream))
            cells = [""] * len(more)
            if jar and not kinds_of(stream):  # MOA reads no text.
                theirs, their_seconds = moa.prequential(jar, stream)
                # A pass before MOA's and one after it, in case the machine's speed has changed.
                ratios.append(their_seconds / statistics.fmean([seconds, ours(stream)[1]]))
                per_row = f"{1e3 * their_seconds / len(stream):.1f} ms"
                cells = [f"{theirs:.2f}", per_row, f"{ratios[-1]:.0f}"]
            report(name, f"{len(stream):,}", f"{accuracy:.2f}", "{:.2f}, {}".format(*best), *cells)
    if ratios:
        report("Geometric mean", *[""] * 5, f"{statistics.geometric_mean(ratios):.0f}")


if __name__ == "__main__":
    main()
