"""`streamnb replay` as a whole process: against river's loop, and importing numpy.

    python benchmarks/replay.py [--scale 0.1] [--full]

The long files are the electricity and sms streams, repeated to length. River would need minutes
for them, so its loop is timed on the first rows, without its start-up, and that time is scaled up.
--full gives it every row. --scale shortens both files, which gives more weight to start-up.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import heading, report, stream_path

RIVER_ROWS = 20_000
RIVER = """
import csv, itertools, sys, time
from river import evaluate, feature_extraction, metrics, naive_bayes, stream

name, path, most = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    *features, target = next(csv.reader(file))
if name == "gaussian":
    model, converters = naive_bayes.GaussianNB(), dict.fromkeys(features, float)
else:
    model = feature_extraction.BagOfWords(on=features[0]) | naive_bayes.MultinomialNB()
    converters = None
rows = itertools.islice(stream.iter_csv(path, target=target, converters=converters), int(most))
began = time.perf_counter()
evaluate.progressive_val_score(rows, model, metrics.Accuracy())
print((time.perf_counter() - began) / int(most))
"""
STREAMNB = [sys.executable, "-m", "streamnb.replay"]
REPLAY = [*STREAMNB, "replay", "--target", "label"]
# An installed package has its bytecode, so a checkout must be allowed to keep its own.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


def seconds(command: list[object]) -> float:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(list(map(str, command)), check=True, env=ENVIRONMENT, **quiet)
    return time.perf_counter() - start


def medians(*commands: list[object], rounds: int) -> list[float]:
    """The commands alternate, so that a change in the machine's load touches them all."""
    turns = [list(map(seconds, commands)) for _ in range(rounds)]
    return list(map(statistics.median, zip(*turns, strict=True)))


def repeat_rows(source: Path, rows: int, destination: Path) -> Path:
    with open(source, newline="", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    with open(destination, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(itertools.islice(itertools.cycle(body), rows))
    return destination


def against_river(model: str, path: Path, rows: int, river_rows: int, goal: int) -> None:
    [ours] = medians([*REPLAY, path, "--model", model], rounds=3)
    line = [sys.executable, "-c", RIVER, model, path, str(river_rows)]
    peer = rows * float(subprocess.check_output(line))
    work = f"`replay --model {model}`, {rows:,} rows"
    method = f"river: {peer:.0f} s" + f", from {river_rows:,} rows" * (river_rows < rows)
    report(work, f"{ours:.2f} s", method, f"{peer / ours:.0f}× faster", f"{goal}×")


def start_up(path: Path) -> None:
    ours, peer = medians([*REPLAY, path], [sys.executable, "-c", "import numpy"], rounds=11)
    ratio = f"{ours / peer:.1f}× as long"
    report("Start-up, 100 rows", f"{ours:.3f} s", f"`import numpy`: {peer:.3f} s", ratio, "4×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full row counts")
    parser.add_argument("--full", action="store_true", help="time river on every row")
    flags = parser.parse_args()
    heading("Work", "streamnb", "Peer", "Ratio", "Goal")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        start_up(repeat_rows(stream_path("electricity"), 100, path))
        for model, stream, length, goal in [
            ("gaussian", "electricity", 1_000_000, 40),
            ("multinomial", "sms", 500_000, 25),
        ]:
            rows = round(length * flags.scale)
            repeat_rows(stream_path(stream), rows, path)
            against_river(model, path, rows, rows if flags.full else min(rows, RIVER_ROWS), goal)


if __name__ == "__main__":
    main()
