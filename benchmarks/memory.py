"""Memory per token against river, and memory and speed over ten million events.

    python benchmarks/memory.py [HALF_LIFE ...]

Each measurement has a fresh process and reads its resident size. The data is synthetic.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import psutil
from common import heading, report, test_then_train
from river import naive_bayes

import streamnb

MILLION = 1_000_000


def resident() -> int:
    return int(psutil.Process().memory_info().rss)


def bytes_per_token(Model: Any, classes_per_token: int) -> float:
    model = Model()
    before = resident()
    for start in range(0, MILLION, 20):
        row = {f"token{i}": 1 for i in range(start, start + 20)}
        for c in range(classes_per_token):
            model.learn_one(row, (start // 20 + c) % 2)
    return (resident() - before) / MILLION


def long_run(half_life: float) -> list[tuple[float, int]]:
    """CPU seconds and resident bytes after each million events, of three new tokens each."""
    model = streamnb.MultinomialNB(max_vocabulary=100_000, half_life=half_life)
    marks = []
    for start in range(0, 10 * MILLION, MILLION):
        rows = (
            ([f"a{i}", f"b{i}", f"a-token-of-some-length-{i}"], i % 2)
            for i in range(start, start + MILLION)
        )
        began = time.process_time()
        test_then_train(model, rows)
        marks.append((time.process_time() - began, resident()))
    return marks


def alone(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("half_lives", nargs="*", type=int, default=[50_000], metavar="HALF_LIFE")
    half_lives = parser.parse_args().half_lives
    heading("A million tokens, two classes", "streamnb", "river", "Ratio", "Goal")
    for classes, work in [(1, "Each token in one class"), (2, "Each token in both")]:
        ours, theirs = (
            alone(bytes_per_token, library.MultinomialNB, classes)
            for library in (streamnb, naive_bayes)
        )
        report(work, f"{ours:.0f} B", f"{theirs:.0f} B", f"{ours / theirs:.2f}", "at most 0.33")
    heading("Ten million events", "Growth after the first million", "Last million over second")
    for half_life in half_lives:
        marks = alone(long_run, half_life)
        growth = max(size for _, size in marks) / marks[0][1] - 1
        report(f"`half_life={half_life}`", f"{growth:.1%}", f"{marks[-1][0] / marks[1][0]:.2f}")
    report("Goal", "under 5%", "at most 1.20")


if __name__ == "__main__":
    main()
