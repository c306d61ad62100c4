"""What the library's benchmarks share: the public streams, and timing against a peer."""

import csv
import gc
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from streamnb import Tokenizer

DATA = Path(os.environ.get("STREAMNB_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
Stream = list[tuple[Any, Any]]


def read(name: str, convert: Callable[[dict[str, str]], Any]) -> Stream:
    path = DATA / "streams" / f"{name}.csv"
    if not path.is_file():
        raise SystemExit(f"{path} is missing: set STREAMNB_DATA to the folder of public data")
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row.pop("label") for row in rows]
    return list(zip(map(convert, rows), labels, strict=True))


def numbers(row: dict[str, str]) -> dict[str, float]:
    return {name: float(cell) for name, cell in row.items()}


def categories(row: dict[str, str]) -> dict[str, str]:
    return {name: cell for name, cell in row.items() if cell and not cell.isdigit()}


def words(row: dict[str, str]) -> dict[str, int]:
    return dict(Counter(Tokenizer()(row["text"])))


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fastest(*works: Callable[[], object], rounds: int = 3, at_least: float = 0.5) -> list[float]:
    """The best time of each. They take turns, so that a slow spell of the machine hits all."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            end = time.perf_counter() + at_least
            taken.append(seconds(work))
            while time.perf_counter() < end:
                taken.append(seconds(work))
    return [min(taken) for taken in times]


def test_then_train(model: Any, stream: Iterable[tuple[Any, Any]]) -> None:
    for x, y in stream:
        model.predict_proba_one(x)
        model.learn_one(x, y)


class Contender(NamedTuple):
    new: Callable[[], Any]
    stream: Stream
    run: Callable[[Any, Stream], None] = test_then_train


def per_event(*contenders: Contender, rounds: int = 3) -> list[float]:
    """Each one's seconds per event, from a new model over its whole stream.

    They take turns on 1,000 rows each, so that a slow spell of the machine hits all. Each turn
    counts with its best time of the rounds.
    """
    size = len(contenders[0].stream)
    starts = range(0, size, 1000)
    best = [dict.fromkeys(starts, math.inf) for _ in contenders]
    for _ in range(rounds):
        models = [contender.new() for contender in contenders]
        gc.collect()
        for start in starts:
            for contender, model, times in zip(contenders, models, best, strict=True):
                rows = contender.stream[start : start + 1000]
                began = time.perf_counter()
                contender.run(model, rows)
                times[start] = min(times[start], time.perf_counter() - began)
    return [sum(times.values()) / size for times in best]


def report(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    report(*cells)
    report(*["---"] * len(cells))
