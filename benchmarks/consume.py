"""Throughput and latency of the event consumer.

    python benchmarks/consume.py [file] [redis] [latency] [--model NAME] [--copies N]

The events are the sms messages, repeated with new ids. Throughput and latency are those of the
real command in its own process, with its default checkpoints and a file for its output.
Throughput is the best of `--repeats` runs by the wall clock, less the start-up of a run on no
events; the ratios with start-up and by CPU time follow it. The bare loop on Redis runs twice:
as redis-py comes, and with the hiredis parser that the consumer's extra installs.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from common import heading, read, report

from streamnb._models.registry import MODELS
from streamnb.consume import Handler

ROOT = Path(__file__).resolve().parents[1]
PEER_EVENTS = 10_000  # River is timed on these first ones, and scaled to all.
OTHER_RATIOS = "With start-up", "By CPU time"
Times = tuple[float, float]  # wall and CPU seconds


def sms_events(copies: int) -> list[dict[str, Any]]:
    rows = read("sms", dict) * copies
    return [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(rows)]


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


def compared(count: int, whole: Times, empty: Times, peer: Times, form: str) -> list[str]:
    wall, cpu = whole[0] - empty[0], whole[1] - empty[1]
    ratios = peer[0] / wall, peer[0] / whole[0], peer[1] / cpu
    return [f"{count / wall:,.0f}", *(format(ratio, form) for ratio in ratios)]


def from_file(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    from river import feature_extraction, naive_bayes

    with tempfile.TemporaryDirectory() as folder:
        path, empty = Path(folder, "events.jsonl"), Path(folder, "empty.jsonl")
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        empty.touch()

        def river_loop() -> None:
            model = feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB()
            with open(path, "rb") as file:
                for line in islice(file, sample):
                    event = json.loads(line)
                    model.predict_proba_one(event["x"])
                    model.learn_one(event["x"], event["y"])

        sample = min(len(events), PEER_EVENTS)
        wall, cpu = best(river_loop, 1)  # It runs for long enough to average out noise.
        peer = wall * len(events) / sample, cpu * len(events) / sample
        heading("From a file", "Events/s", "Times river (goal: 15)", *OTHER_RATIOS)
        report("river", f"{len(events) / peer[0]:,.0f}", "", "", "")
        for model in models:
            whole = best(lambda m=model: consume(str(path), m, len(events)), repeats)
            start_up = best(lambda m=model: consume(str(empty), m, 0), repeats)
            report(f"`{model}`", *compared(len(events), whole, start_up, peer, ".1f"))


def from_redis(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    sys.path.append(str(ROOT / "tests" / "consume"))
    import redis
    from brokers import RedisServer
    from redis._parsers import _HiredisParser, _RESP2Parser

    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder)
        client = server.client

        def new_group() -> None:
            client.xgroup_destroy("s", "streamnb")
            client.xgroup_create("s", "streamnb", "0")

        def bare_loop(parser: type) -> None:  # with the batch size of the consumer
            pool = redis.ConnectionPool(
                host="127.0.0.1", port=server.port, protocol=2, parser_class=parser
            )
            with redis.Redis.from_pool(pool) as bare:
                while reply := bare.xreadgroup("streamnb", "bare", {"s": ">"}, 1000):
                    bare.xack("s", "streamnb", *(entry[0] for entry in reply[0][1]))

        try:
            server.send("s", events)
            peer = best(lambda: bare_loop(_RESP2Parser), repeats, new_group)
            quick = best(lambda: bare_loop(_HiredisParser), repeats, new_group)
            share = "Share of the bare loop (goal: 60%)"
            heading("From Redis", "Events/s", share, *OTHER_RATIOS, "Of that with hiredis")
            for name, times in (("Bare loop", peer), ("Bare loop with hiredis", quick)):
                report(name, f"{len(events) / times[0]:,.0f}", "", "", "", "")
            full, empty = server.address("s"), server.address("empty")
            for model in models:
                whole = best(lambda m=model: consume(full, m, len(events)), repeats, new_group)
                start_up = best(lambda m=model: consume(empty, m, 0), repeats)
                shares = [compared(len(events), whole, start_up, p, ".0%") for p in (peer, quick)]
                report(f"`{model}`", *shares[0], shares[1][1])
        finally:
            server.kill()


def percentiles(call: Callable[[bytes], object], lines: list[bytes]) -> str:
    times = []
    for line in lines:
        start = time.perf_counter()
        call(line)
        times.append((time.perf_counter() - start) * 1e6)
    cuts = statistics.quantiles(times, n=100)
    return f"{cuts[49]:.0f} / {cuts[98]:.0f} µs / {max(times) / 1000:.1f} ms"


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
    return MODELS[name]() if MODELS[name].tags.reads_bags else MODELS[name](kinds={"text": "text"})


def latency(events: list[dict[str, Any]], models: list[str], repeats: int) -> None:
    lines = [json.dumps(event).encode() + b"\n" for event in events[:20_000]]
    heading("One event, p50 / p99 / most", "`Handler.handle`", "Through pipes")
    report("`cat`", "", round_trips(["cat"], lines))
    for model in models:
        direct = percentiles(Handler(new_model(model)).handle, lines)
        with tempfile.TemporaryDirectory() as state:
            report(f"`{model}`", direct, round_trips(command("-", state, model), lines))


def main() -> None:
    parts = {"file": from_file, "redis": from_redis, "latency": latency}
    models = ["adaptive", "mixed", "multinomial"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--model", action="append", choices=models, help="the first two by default")
    parser.add_argument("--copies", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    events = sms_events(arguments.copies)
    for part in arguments.parts or parts:
        parts[part](events, arguments.model or models[:2], arguments.repeats)


if __name__ == "__main__":
    main()
