"""What the library's benchmarks share: the public streams, and timing against a peer."""

import atexit
import contextlib
import csv
import gc
import itertools
import math
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from streamnb import Tokenizer

DATA = Path(os.environ.get("STREAMNB_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
Stream = list[tuple[Any, Any]]
TABLES = ("adult", "electricity", "weather", "insects", "nursery")
TEXTS = ("sms", "banking77", "reviews", "nsmc")
MORE_STREAMS = ("telco", "car", "keystroke", "outdoor", "clinc", "nsl_kdd")
SHUFFLED = (
    *("coil2000", "covertype", "credit_default", "dry_bean", "hotel", "kr_vs_k", "letter"),
    *("magic", "online_shoppers", "phoneme", "satimage", "spambase", "splice"),
)
KINDS = dict.fromkeys(("text", "Title", "Review Text"), "text")


def is_present(name: str) -> bool:
    return any(DATA.glob(f"*/{name}.csv"))


@cache
def stream_path(name: str) -> Path:
    """A public stream's CSV file or, with a notice, a stand-in of the same kinds of column."""
    if is_present(name):
        return next(DATA.glob(f"*/{name}.csv"))
    import stand_ins

    path = Path(tempfile.mkdtemp(), f"{name}.csv")
    atexit.register(shutil.rmtree, path.parent)
    content = stand_ins.write(name, path)
    print(f"No {name}.csv (see docs/data.md): here, {name!r} is {content}.", file=sys.stderr)
    return path


def read(name: str, convert: Callable[[dict[str, str]], Any], limit: int | None = None) -> Stream:
    with open(stream_path(name), encoding="utf-8", newline="") as file:
        rows = list(itertools.islice(csv.DictReader(file), limit))
    labels = [row.pop("label") for row in rows]
    return list(zip(map(convert, rows), labels, strict=True))


def typed(name: str) -> Stream:
    """A column holds numbers if all of its cells are. Blank cells are left out."""
    stream = read(name, lambda row: {column: cell for column, cell in row.items() if cell})
    for column in {column for x, _ in stream for column in x} - KINDS.keys():
        rows = [x for x, _ in stream if column in x]
        with contextlib.suppress(ValueError):
            for x, number in zip(rows, [float(x[column]) for x in rows], strict=True):
                x[column] = number
    return stream


def kinds_of(stream: Stream) -> dict[str, str]:
    return {column: kind for column, kind in KINDS.items() if any(column in x for x, _ in stream)}


def one_hot(stream: Stream) -> Stream:
    """Most of river's models take only numbers."""
    return [
        (dict((f"{k}={v}", 1.0) if isinstance(v, str) else (k, v) for k, v in x.items()), y)
        for x, y in stream
    ]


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


def hits(model: Any, stream: Stream) -> list[bool]:
    """Whether each row was predicted before it was learned. An abstention is a miss."""
    right = []
    for x, y in stream:
        chances = model.predict_proba_one(x)
        right.append(bool(chances) and max(chances, key=chances.get) == y)
        model.learn_one(x, y)
    return right


def percent(right: list[bool]) -> float:
    return 100 * sum(right) / len(right)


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
