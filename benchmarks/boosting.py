"""AdaptiveNB beside LightGBM, on ordinary tables: accuracy, CPU time and the longest event.

    python benchmarks/boosting.py [TABLE ...]

docs/data.md describes the tables. Cells are accuracy in percent / log loss.
"""

import gc
import statistics
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import SHUFFLED, Stream, heading, is_present, report, typed
from lightgbm import LGBMClassifier

from streamnb import AdaptiveNB

FIRST_FIT, GROWTH = 20, 1.2
FLOOR = 1e-4


def scores(answers: list[dict[Any, float]], rows: Stream) -> tuple[float, float]:
    """An abstention counts as wrong."""
    pairs = [(chances, y) for chances, (_, y) in zip(answers, rows, strict=True)]
    right = [bool(chances) and max(chances, key=chances.get) == y for chances, y in pairs]
    losses = [-np.log(max(chances.get(y, 0), FLOOR)) for chances, y in pairs]
    return 100 * np.mean(right), np.mean(losses)


def live(rows: Stream) -> tuple[list[dict[Any, float]], np.ndarray]:
    """Each row's answer before it is learned, and the CPU time of each such event."""
    model, answers, times = AdaptiveNB(), [], [time.thread_time()]
    for x, y in rows:
        answers.append(model.predict_proba_one(x))
        model.learn_one(x, y)
        times.append(time.thread_time())
    return answers, np.diff(times)


def held_out(known: Stream, asked: Stream) -> float:
    model = AdaptiveNB()
    model.learn_many(*zip(*known, strict=True))
    return scores(list(map(model.frozen().predict_proba_one, (x for x, _ in asked))), asked)[0]


def boosted(table: pd.DataFrame, labels: np.ndarray, start: int, stop: int) -> list[dict]:
    """LightGBM's answers about some rows, after it is fitted to all before them."""
    if len(set(labels[:start])) == 1:
        return [{labels[0]: 1.0}] * (stop - start)
    smallest_leaf = min(max(start // 30, 2), 20)
    model = LGBMClassifier(reg_lambda=1, min_child_samples=smallest_leaf, n_jobs=1, verbose=-1)
    model.fit(table[:start], labels[:start])
    chances = model.predict_proba(table[start:stop]).tolist()
    return [dict(zip(model.classes_, row, strict=True)) for row in chances]


def compare(rows: Stream) -> list[float]:
    table, labels = pd.DataFrame([x for x, _ in rows]), np.array([y for _, y in rows])
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    table.columns = range(table.shape[1])
    gc.freeze()  # A collection would count as a long event.
    ours, times = live(rows)
    theirs, began = [{}] * FIRST_FIT, time.process_time()
    while (start := len(theirs)) < len(rows):
        theirs += boosted(table, labels, start, min(int(start * GROWTH), len(rows)))
    share = times.sum() / (time.process_time() - began)
    cut = len(rows) * 4 // 5
    known, asked = rows[:cut], rows[cut:]
    return [
        *scores(ours, rows),
        *scores(theirs, rows),
        held_out(known, asked),
        held_out(sorted(known, key=lambda row: row[1]), asked),
        scores(boosted(table, labels, cut, len(rows)), asked)[0],
        1e3 * times.max(),
        share,
    ]


def main() -> None:
    names = sys.argv[1:] or SHUFFLED
    if missing := [name for name in names if not is_present(name)]:
        raise SystemExit(f"No such table here: {', '.join(missing)} (see docs/data.md)")
    warnings.filterwarnings("ignore", "The number of unique classes")  # in the first few rows
    form = "{:.2f} / {:.3f} | {:.2f} / {:.3f} | {:.2f} | {:.2f} | {:.2f} | {:.1f} ms | {:.3f}"
    heading(
        *("Table", "Live", "LightGBM", "Held out", "Learned sorted", "LightGBM"),
        *("Longest event", "CPU time over LightGBM's"),
    )
    results = []
    for name in names:
        results.append(compare(typed(name)))
        report(name, form.format(*results[-1]))
    *accuracies, pauses, shares = zip(*results, strict=True)
    means = [*map(statistics.fmean, accuracies), max(pauses), statistics.geometric_mean(shares)]
    report("All", form.format(*means))


if __name__ == "__main__":
    main()
