"""This streamnb against another, such as the last release: events of plain dicts, and replay.

    python benchmarks/regression.py --python OTHER/bin/python

Each interpreter runs the same work in turn, and the least CPU time of each counts.
"""

import argparse
import itertools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import (
    SHUFFLED,
    TEXTS,
    Stream,
    categories,
    heading,
    kinds_of,
    numbers,
    read,
    report,
    stream_path,
    test_then_train,
    typed,
    words,
)
from river.datasets import synth

import streamnb
from replay import REPLAY, repeat_rows

EVENTS = [
    ("GaussianNB", "electricity", numbers),
    ("CategoricalNB", "adult", categories),
    ("MixedNB", "adult", None),
    ("MultinomialNB", "sms", words),
    ("BernoulliNB", "sms", words),
    ("ComplementNB", "sms", words),
    *(("AdaptiveNB", name, None) for name in (*SHUFFLED, *TEXTS)),
]
STEADY = 500_000
REPLAYS = [
    ("gaussian", "electricity", 200_000),
    ("mixed", "adult", 100_000),
    ("multinomial", "sms", 100_000),
    ("mixed", "adult", 100),
]


def steady() -> float:
    model, stream = streamnb.AdaptiveNB(), iter(synth.Agrawal(2, seed=0, perturbation=0.05))
    test_then_train(model, itertools.islice(stream, STEADY))
    return timed(model, list(itertools.islice(stream, 50_000)))


def timed(model: object, stream: Stream) -> float:
    began = time.process_time()
    test_then_train(model, stream)
    return (time.process_time() - began) / len(stream)


def work() -> None:
    """For each number read, print the seconds that one of EVENTS takes; for -1, a late event."""
    streams = [read(data, convert, 5000) if convert else typed(data) for _, data, convert in EVENTS]
    for case in map(int, sys.stdin):
        name, _, convert = EVENTS[case]
        model = getattr(streamnb, name)(**{} if convert else {"kinds": kinds_of(streams[case])})
        print(timed(model, streams[case]) if case >= 0 else steady(), flush=True)


def event_seconds(worker: subprocess.Popen, case: int) -> float:
    print(case, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def replay_seconds(python: str, path: Path, model: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [python, *REPLAY[1:], path, "--model", model, "--json"]
    subprocess.run(command, check=True, capture_output=True, cwd=path.parent)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(title: str, works: list[Callable[[], float]], rounds: int, unit: str) -> float:
    turns = [[work() for work in works] for _ in range(rounds)]
    ours, theirs = (min(times) * {"µs": 1e6, "s": 1}[unit] for times in zip(*turns, strict=True))
    report(title, f"{ours:.2f} {unit}", f"{theirs:.2f} {unit}", f"{ours / theirs:.2f}")
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--python", required=True, help="an interpreter with the other streamnb")
    pythons = [sys.executable, parser.parse_args().python]
    heading("Work", "This", "The other", "Ratio")
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    ours, theirs = (start([python, __file__, "--work"]) for python in pythons)
    ratios = {}
    with ours, theirs:
        for case, (name, data, convert) in enumerate(EVENTS):
            works = [partial(event_seconds, worker, case) for worker in (ours, theirs)]
            ratios[data] = compare(f"`{name}`, {data}, an event", works, 30 if convert else 3, "µs")
        for title, names in {"tables": SHUFFLED, "texts": TEXTS}.items():
            mean = statistics.geometric_mean(map(ratios.get, names))
            report(f"`AdaptiveNB`, geometric mean of the {title}", "", "", f"{mean:.2f}")
        works = [partial(event_seconds, worker, -1) for worker in (ours, theirs)]
        compare(f"`AdaptiveNB`, an event after {STEADY:,} rows of Agrawal", works, 1, "µs")
    with tempfile.TemporaryDirectory() as folder:
        for model, data, rows in REPLAYS:
            path = repeat_rows(stream_path(data), rows, Path(folder, "rows.csv"))
            works = [partial(replay_seconds, python, path, model) for python in pythons]
            compare(f"`replay --model {model}`, {rows:,} rows of {data}", works, 5, "s")


if __name__ == "__main__":
    work() if sys.argv[1:] == ["--work"] else main()
