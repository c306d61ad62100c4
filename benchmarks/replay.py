"""`streamnb replay` as a whole process, against river's loop and against importing numpy.

    python benchmarks/replay.py [--scale 0.1]

The files are the electricity and sms streams, repeated to length. At full size river needs
several minutes; --scale shortens both files, which gives more weight to start-up.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RIVER = """
import csv, json, sys
from river import evaluate, feature_extraction, metrics, naive_bayes, stream

name, path = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    *features, target = next(csv.reader(file))
if name == "gaussian":
    model, converters = naive_bayes.GaussianNB(), dict.fromkeys(features, float)
else:
    model = feature_extraction.BagOfWords(on=features[0]) | naive_bayes.MultinomialNB()
    converters = None
rows = stream.iter_csv(path, target=target, converters=converters)
accuracy = evaluate.progressive_val_score(rows, model, metrics.Accuracy()).get()
print(json.dumps({"models": [{"accuracy": accuracy}]}))
"""
STREAMNB = [sys.executable, "-m", "streamnb.replay"]
REPLAY = [*STREAMNB, "replay", "--target", "label"]


class Run(NamedTuple):
    seconds: float
    output: str

    @property
    def accuracy(self) -> float:
        return float(json.loads(self.output)["models"][0]["accuracy"])


def run(*command: object) -> Run:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return Run(time.perf_counter() - start, done.stdout)


def repeat_rows(source: Path, rows: int, destination: Path) -> Path:
    with open(source, newline="", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    with open(destination, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(itertools.islice(itertools.cycle(body), rows))
    return destination


def throughput(model: str, path: Path, rows: int, target: int) -> str:
    ours = sorted(run(*REPLAY, path, "--model", model, "--json") for _ in range(3))[1]
    peer = run(sys.executable, "-c", RIVER, model, path)
    return (
        f"| `--model {model}`, {rows:,} rows | {ours.seconds:.2f} s, accuracy {ours.accuracy:.2%} "
        f"| river: {peer.seconds:.1f} s, accuracy {peer.accuracy:.2%} "
        f"| {peer.seconds / ours.seconds:.1f}× faster | {target}× |"
    )


def answering(model: str, path: Path) -> str:
    saved = path.with_suffix(".snb")
    run(*REPLAY, path, "--model", model, "--save", saved)
    commands = [*STREAMNB, "predict", saved, path], [*REPLAY, path, "--model", model]
    pairs = [[run(*command).seconds for command in commands] for _ in range(3)]
    ours, peer = map(statistics.median, zip(*pairs, strict=True))
    return (
        f"| `predict` of the same | {ours:.2f} s | `replay`: {peer:.2f} s "
        f"| {peer / ours:.1f}× faster | 1× |"
    )


def start_up(path: Path) -> str:
    # The two alternate, so that a change in the machine's load touches both.
    pairs = [(run(*REPLAY, path), run(sys.executable, "-c", "import numpy")) for _ in range(11)]
    ours, peer = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    return (
        f"| Start-up, 100 rows | {ours:.3f} s | `import numpy`: {peer:.3f} s "
        f"| {ours / peer:.1f}× as long | at most 4× |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full row counts")
    scale = parser.parse_args().scale
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    streams = Path(os.environ.get("STREAMNB_DATA", beside)) / "streams"
    if not streams.is_dir():
        parser.error("no public data: set STREAMNB_DATA to its folder")
    print("| Work | streamnb replay | Peer | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for model, stream, full, target in [
            ("gaussian", "electricity.csv", 1_000_000, 40),
            ("multinomial", "sms.csv", 500_000, 25),
        ]:
            rows = round(full * scale)
            print(throughput(model, repeat_rows(streams / stream, rows, path), rows, target))
            print(answering(model, path))
        print(start_up(repeat_rows(streams / "electricity.csv", 100, path)))


if __name__ == "__main__":
    main()
