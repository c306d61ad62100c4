"""Throughput, latency and checkpoint pause of the event consumer.

    python benchmarks/consume.py [file] [redis] [latency] [pause] [--model NAME] [--copies N]

The events are the sms messages, repeated with new ids. Throughput and latency are those of the
real command in its own process, with its default checkpoints and a file for its output.
Throughput is the best of `--repeats` runs by the wall clock, less the start-up of a run on no
events; the figures with start-up and by CPU time follow it.
"""

import argparse
import csv
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamnb._registry import MODELS
from streamnb.consume import Handler

ROOT = Path(__file__).resolve().parents[1]
Times = tuple[float, float]  # wall and CPU seconds


def sms_events(copies: int) -> list[dict[str, Any]]:
    data = Path(os.environ.get("STREAMNB_DATA", ROOT.parent / "shared" / "data"))
    with open(data / "streams" / "sms.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file)) * copies
    return [{"id": i, "x": {"text": row["text"]}, "y": row["label"]} for i, row in enumerate(rows)]


def command(source: str, state: str, model: str) -> list[str]:
    start = [sys.executable, "-m", "streamnb.replay", "consume", source]
    return [*start, "--state", state, "--model", model, "--text", "text"]


def best(action: Callable[[], object], repeats: int, before: Callable[[], object] = int) -> Times:
    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    walls, cpus = [], []
    for _ in range(repeats):
        before()
        wall, used = time.perf_counter(), cpu()
        action()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu() - used)
    return min(walls), min(cpus)


def consume(source: str, model: str, expected: int) -> None:
    with tempfile.TemporaryDirectory() as state, open(Path(state, "out"), "wb") as output:
        arguments = [*command(source, state, model), "--until-idle", "0"]
        run = subprocess.run(arguments, stdout=output, stderr=subprocess.PIPE, text=True)
    if run.returncode or f" {expected:,} learned" not in run.stderr.splitlines()[-1]:
        raise RuntimeError(run.stderr)


def report(name: str, count: int, whole: Times, empty: Times, peer: Times) -> None:
    wall, cpu = whole[0] - empty[0], whole[1] - empty[1]
    print(
        f"  {name:12} {count / wall:9,.0f} events/s  {peer[0] / wall:6.2f} x the peer"
        f"  (with start-up {peer[0] / whole[0]:.2f} x; by CPU time {peer[1] / cpu:.2f} x)"
    )


def from_file(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    from river import feature_extraction, naive_bayes

    with tempfile.TemporaryDirectory() as folder:
        path, empty = Path(folder, "events.jsonl"), Path(folder, "empty.jsonl")
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        empty.touch()

        def river_loop() -> None:
            model = feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB()
            with open(path, "rb") as file:
                for line in file:
                    event = json.loads(line)
                    model.predict_proba_one(event["x"])
                    model.learn_one(event["x"], event["y"])

        peer = best(river_loop, 1)  # It runs for long enough to average out noise.
        print(f"File, {len(events):,} events. Peer: river at {len(events) / peer[0]:,.0f} events/s")
        for model in models:
            whole = best(lambda m=model: consume(str(path), m, len(events)), repeats)
            start_up = best(lambda m=model: consume(str(empty), m, 0), repeats)
            report(model, len(events), whole, start_up, peer)


def from_redis(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    sys.path.append(str(ROOT / "tests" / "consume"))
    from brokers import RedisServer

    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder)
        client = server.client

        def new_group() -> None:
            client.xgroup_destroy("s", "streamnb")
            client.xgroup_create("s", "streamnb", "0")

        def bare_loop() -> None:  # with the batch size of the consumer
            while reply := client.xreadgroup("streamnb", "bare", {"s": ">"}, 1000):
                client.xack("s", "streamnb", *(entry[0] for entry in reply[0][1]))

        try:
            server.send("s", events)
            peer = best(bare_loop, repeats, new_group)
            rate = len(events) / peer[0]
            print(f"Redis, {len(events):,} events. Peer: read and acknowledge at {rate:,.0f}/s")
            full, empty = server.address("s"), server.address("empty")
            for model in models:
                whole = best(lambda m=model: consume(full, m, len(events)), repeats, new_group)
                start_up = best(lambda m=model: consume(empty, m, 0), repeats)
                report(model, len(events), whole, start_up, peer)
        finally:
            server.kill()


def percentiles(call: Callable[[bytes], object], lines: list[bytes]) -> str:
    times = []
    for line in lines:
        start = time.perf_counter()
        call(line)
        times.append((time.perf_counter() - start) * 1e6)
    cuts = statistics.quantiles(times, n=100)
    return f"p50 {cuts[49]:.1f} us, p99 {cuts[98]:.1f} us, most {max(times) / 1000:.1f} ms"


def round_trips(arguments: list[str], lines: list[bytes]) -> str:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, **pipes) as process:

        def ask(line: bytes) -> None:
            process.stdin.write(line)
            process.stdin.flush()
            process.stdout.readline()

        ask(lines[0])  # waits out the start-up
        return percentiles(ask, lines[1:])


def new_model(name: str) -> Any:
    return MODELS[name]() if MODELS[name]._reads_bags else MODELS[name](kinds={"text": "text"})


def latency(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    lines = [json.dumps(event).encode() + b"\n" for event in events[:50_000]]
    print(f"Latency of one event. Peer: through pipes to cat, {round_trips(['cat'], lines)}")
    for model in models:
        print(f"  {model:12} Handler.handle {percentiles(Handler(new_model(model)).handle, lines)}")
        with tempfile.TemporaryDirectory() as state:
            print(f"  {'':12} through pipes  {round_trips(command('-', state, model), lines)}")


def longest_wait(handler: Handler, folder: str) -> float:
    """How long a thread's event can be held up by another thread's checkpoint."""
    saving = threading.Thread(target=handler.checkpoint, args=(folder,))
    longest, last = 0.0, time.perf_counter()
    saving.start()
    while True:
        handler.handle({"x": {"text": "hello"}})
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        if not saving.is_alive():
            return longest


def pause(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    print("Checkpoint with a million tokens. Peer: writing and syncing as many bytes")
    for model in models:
        handler = Handler(new_model(model))
        for row in range(10_000):
            text = " ".join(f"token{row}x{word}" for word in range(100))
            handler.handle({"x": {"text": text}, "y": ("ham", "spam")[row % 2]})
        for kept in (events[:0], events[:100_000]):
            for event in kept:
                handler.handle(event)
            with tempfile.TemporaryDirectory() as folder:
                seconds = best(lambda h=handler: h.checkpoint(folder), repeats)[0]
                wait = min(longest_wait(handler, folder) for _ in range(repeats))
                data = Path(folder, "checkpoint").read_bytes()
                peer = best(lambda d=data: write_and_sync(Path(folder, "copy"), d), repeats)[0]
            print(
                f"  {model:12} {len(kept):7,} kept rows, {len(data) / 1e6:.0f} MB: "
                f"{seconds * 1000:.0f} ms, {seconds / peer:.1f} x the peer; "
                f"another thread waits {wait * 1000:.0f} ms"
            )


def write_and_sync(path: Path, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def main() -> None:
    parts = {"file": from_file, "redis": from_redis, "latency": latency, "pause": pause}
    models = [name for name in ("multinomial", "mixed", "adaptive") if name in MODELS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--model", action="append", choices=models)
    parser.add_argument("--copies", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    events = sms_events(arguments.copies)
    for part in arguments.parts or parts:
        parts[part](events, arguments.model or models, arguments.repeats)


if __name__ == "__main__":
    main()
