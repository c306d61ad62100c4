"""`streamnb train` on two workers against one process, and an estimate for a hundred.

    python benchmarks/scaling.py [--seconds 15] [--rounds 1] [--model mixed] [--stream reviews]

The job is one stream, repeated until a single process needs about that long. Both runs are whole
processes, so the parallel one pays for starting its cluster. The target is for a job of a minute or
more: `--seconds 60 --rounds 3` measures that, in about eight minutes.
"""

from __future__ import annotations

import argparse
import math
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from common import seconds, stream_path

import streamnb

FILE_BYTES = 100e6  # Longer jobs name the same file several times.
MANY = 100
NETWORK = 125e6  # bytes a second, assumed: one gigabit


def train(files: list[Path], model: str, out: Path, *flags: str) -> float:
    command = [sys.executable, "-m", "streamnb.replay", "train", *files, "--target", "label"]
    command += ["--model", model, "--save", out, *flags]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def train_halves(files: list[Path], model: str, folder: Path) -> None:
    """Two unconnected processes with half of the job each: the most that two cores can give."""
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda name: train(files[::2], model, folder / name), "ab"))


def merge_step(path: Path) -> tuple[float, int]:
    """The seconds of one level of the tree: ship one model, copy another, merge. And its bytes."""
    model = streamnb.load(path)

    def step() -> None:
        pickle.loads(pickle.dumps(model)).merge(pickle.loads(pickle.dumps(model)))

    return min(seconds(step) for _ in range(5)), len(pickle.dumps(model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--model", default="mixed")
    parser.add_argument("--stream", default="reviews")
    arguments = parser.parse_args()
    stream, model = stream_path(arguments.stream), arguments.model
    header, _, body = stream.read_bytes().partition(b"\n")
    with tempfile.TemporaryDirectory() as folder:
        long, short, out = (Path(folder, name) for name in ("long.csv", "short.csv", "model"))
        long.write_bytes(header + b"\n" + body * math.ceil(FILE_BYTES / len(body)))
        short.write_bytes(header + b"\n" + body[: body.index(b"\n", 20_000) + 1])
        start_up = train([short], model, out)
        cluster_start_up = train([short], model, out, "--workers", "2")
        per_file = train([long], model, out) - start_up
        files = [long] * (2 * math.ceil(0.6 * arguments.seconds / per_file))
        rounds = [
            (
                train(files, model, out),
                train(files, model, out, "--workers", "2"),
                seconds(lambda: train_halves(files, model, Path(folder))),
            )
            for _ in range(arguments.rounds)
        ]
        # A best time would reward one lucky minute of a shared machine.
        one, two, apart = map(fmean, zip(*rounds, strict=True))
        gigabytes = len(files) * long.stat().st_size / 1e9
        step, size = merge_step(out)
    print(f"{model} on {arguments.stream}, {gigabytes:.1f} GB")
    print(f"one process {one:.1f} s, two workers {two:.1f} s: {one / two:.2f}x (target 1.6x)")
    print(f"two unconnected processes, half each, {apart:.1f} s: {one / apart:.2f}x")
    net = (one - start_up) / (two - cluster_start_up)
    print(
        f"start-up {start_up:.1f} s, with a cluster {cluster_start_up:.1f} s; less that: {net:.2f}x"
    )
    print(f"one merge with its copies {step * 1e3:.1f} ms; a model is {size / 1e3:,.0f} kB")
    # Two workers' own time includes checking the cuts, which one process does not do.
    work = max(2 * (two - cluster_start_up), one - start_up)
    tree = math.ceil(math.log2(16 * MANY)) * (step + size / NETWORK)
    print(f"ESTIMATE for {MANY} workers, each with its own core and disk, at one gigabit:")
    for scale in (1, 60):
        many = cluster_start_up + scale * work / MANY + tree
        print(f"  a job of {scale * one:,.0f} s takes {many:.1f} s: {scale * one / many:.0f}x")


if __name__ == "__main__":
    main()
