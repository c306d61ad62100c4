"""What a consumer's durability costs, and whether its memory stays flat.

    python benchmarks/durability.py [PART...] [--model NAME] [--events N] [--tokens N]

`cost` and `flat` run the real command with its default flags on synthetic text. Memory is that of
the whole process tree: the consumer's resident size, plus the pages that only its child has.
`cap` scores the public text streams with and without the default `max_vocabulary`.
`waiting` sends rows with random ids and no labels, and `names` rows that each have a new feature.
`erasure` erases a row that is in 24 versions, while events keep coming.
`flat` and `waiting` take ten million events, and so run only when they are named.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import psutil
from common import heading, read, report

from streamnb._models.registry import MODELS
from streamnb.consume import Handler
from streamnb.consume._inner import rules

KEPT_ROWS = 100_000
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789абвгдежзийклмнопрстуфхцчшщъыьэюя"

# The command, with a clock around its checkpoints. The peer is the same, saving nothing.
TIMED = """
import os, sys, time
from streamnb.consume._inner import Loop, Store
from streamnb.replay.cli import main

checkpoint, run, spent = Loop.checkpoint, Loop.run, []

def timed_checkpoint(loop):
    began = time.perf_counter()
    checkpoint(loop)
    spent.append(time.perf_counter() - began)

def timed_run(loop):
    began, before = time.perf_counter(), os.times()
    run(loop)
    cpu = [now - then for now, then in zip(os.times(), before)]
    print(time.perf_counter() - began, sum(spent), cpu[0] + cpu[1], cpu[2] + cpu[3])

def no_checkpoint(loop):
    loop._unsaved, loop._due, loop._store.handler._entries = 0, float("inf"), None

Loop.checkpoint, Loop.run, Store.end = timed_checkpoint, timed_run, Store.close
if sys.argv.pop(1) == "peer":
    Loop.checkpoint = no_checkpoint
main()
"""


class Texts:
    """Common words by Zipf's law, among words that never come again."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._common = self.fresh(30_000)
        self._weights = list(accumulate(1 / rank for rank in range(1, 30_001)))

    def fresh(self, count: int) -> list[str]:
        letters = "".join(self._random.choices(LETTERS, k=6 * count))
        return [letters[start : start + 6] for start in range(0, len(letters), 6)]

    def events(self, start: int, stop: int, common: int = 10) -> Iterator[bytes]:
        for number in range(start, stop):
            words = self._random.choices(self._common, cum_weights=self._weights, k=common)
            text, label = " ".join(words + self.fresh(2)), "ab"[words[0] < "x"]
            yield f'{{"id":{number},"x":{{"text":"{text}"}},"y":"{label}"}}\n'.encode()


def new_model(name: str, texts: list[str], cap: int | None) -> Any:
    kinds = {} if MODELS[name].tags.reads_bags else {"kinds": dict.fromkeys(texts, "text")}
    return MODELS[name](max_vocabulary=cap, **kinds)


@contextmanager
def watching_memory(pid: int, pause: float) -> Iterator[list[tuple[int, int]]]:
    """Samples of the resident bytes of a process, and of the bytes that its children add."""
    samples, done, process = [], threading.Event(), psutil.Process(pid)

    def watch() -> None:
        while not done.wait(pause):
            with suppress(psutil.Error, OSError):
                children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                added = sum(psutil.Process(int(c)).memory_full_info().uss for c in children)
                samples.append((process.memory_info().rss, added))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def growth_times(process: subprocess.Popen[bytes], path: Path) -> Iterator[float]:
    """When a file grows, for as long as the process runs."""
    size = path.stat().st_size
    while process.poll() is None:
        time.sleep(0.002)
        size, before = path.stat().st_size, size
        if size > before:
            yield time.perf_counter()


def cost_of(name: str, folder: Path, tokens: int, count: int) -> list[str]:
    texts, model = Texts(), new_model(name, ["text"], tokens)
    for row in range(tokens // 100):
        text = " ".join(texts.fresh(100))
        model.learn_one(text if model.tags.reads_bags else {"text": text}, "ab"[row % 2])
    model.save(folder / "model")
    events, output, state = folder / "events", folder / "output", folder / "state"
    flags = ["consume", events, "--state", state, "--output", output, "--text", "text"]
    command = [sys.executable, "-m", "streamnb.replay", *flags]
    quiet: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

    events.write_bytes(b"".join(texts.events(0, KEPT_ROWS)))
    subprocess.run([*command, "--load", folder / "model"], check=True, **quiet)
    start = (state / "checkpoint").read_bytes()
    size = sum(feature["size"] for feature in Handler.restore(state).model._describe())
    with open(events, "ab") as file:
        file.writelines(texts.events(KEPT_ROWS, KEPT_ROWS + count))

    timings = {}
    for kind in ("peer", "ours"):
        with (
            subprocess.Popen([sys.executable, "-c", TIMED, kind, *flags], **quiet) as process,
            watching_memory(process.pid, 0.02) as samples,
        ):
            times = [(moment, len(samples)) for moment in growth_times(process, output)]
            timings[kind] = [float(figure) for figure in process.stdout.read().split()]
        (state / "checkpoint").write_bytes(start)
    gap = max(later[0] - earlier[0] for earlier, later in pairwise(times))
    steady = statistics.median(own for own, _ in samples[times[0][1] : times[-1][1]])
    peak = max(map(sum, samples))

    # The journal is longest just before a snapshot replaces it.
    with subprocess.Popen(command, **quiet) as process:
        for _ in growth_times(process, output):
            if any(path.stat().st_size for path in state.glob("checkpoint.*")):
                process.kill()
    if process.returncode == 0:
        raise SystemExit("the run ended before its first snapshot: give more --events")
    began = time.perf_counter()
    with (
        subprocess.Popen(command, **quiet) as process,
        watching_memory(process.pid, 0.02) as samples,
    ):
        restart = next(growth_times(process, output)) - began
        process.kill()
    peak = max(peak, *map(sum, samples))

    wall, waited, cpu, snapshots = timings["ours"]
    return [
        f"{size:,} tokens, {len(start) / 1e6:.0f} MB",
        f"{gap * 1000:.0f} ms",
        f"{waited / wall:.1%}",
        f"{peak / steady:.2f} of {steady / 1e6:.0f} MB",
        f"{restart:.1f} s",
        f"{snapshots / (cpu + snapshots):.1%}",
        f"{count / wall:,.0f}, {timings['peer'][0] / wall:.2f} of the peer "
        f"({timings['peer'][2] / cpu:.2f} by CPU time)",
    ]


def cost(arguments: argparse.Namespace) -> None:
    figures = ["Longest gap", "In checkpoints", "Peak memory", "Restart"]
    heading("Model", "State", *figures, "Snapshots' share of CPU", "Events/s")
    for name in arguments.model or ["adaptive"]:
        count = arguments.events or (200_000 if name == "adaptive" else 600_000)
        with tempfile.TemporaryDirectory() as folder:
            report(f"`{name}`", *cost_of(name, Path(folder), arguments.tokens, count))
    report("Goal", "", "100 ms", "5%", "1.5", "10 s", "", "")


def flat(arguments: argparse.Namespace) -> None:
    count, texts = arguments.events or 10_000_000, Texts()
    for name in arguments.model or ["adaptive"]:
        heading(f"`{name}`: events", "Median memory", "Peak memory", "State folder")
        with tempfile.TemporaryDirectory() as state:
            command = [sys.executable, "-m", "streamnb.replay", "consume", "-", "--state", state]
            command += ["--model", name, "--text", "text", "--status-seconds", "0"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
                for start in range(0, count, step := count // 10):
                    with watching_memory(run.pid, 0.05) as samples:
                        run.stdin.writelines(texts.events(start, start + step, common=1))
                    steady = statistics.median(own for own, _ in samples)
                    sizes = steady, max(map(sum, samples)), folder_bytes(Path(state))
                    report(f"{start + step:,}", *(f"{size / 1e6:.0f} MB" for size in sizes))


def unusual(arguments: argparse.Namespace, count: int, line: Callable[[int], str]) -> None:
    """Memory and pauses along a stream, and the restart after a kill near its end."""
    heading("Model", "Events/s", "Memory: halfway, end", "Longest gap", "Restart", "State folder")
    for name in arguments.model or ["adaptive"]:
        with tempfile.TemporaryDirectory() as folder:
            events, output, state = (Path(folder, each) for each in ("events", "output", "state"))
            with open(events, "w") as file:
                file.writelines(map(line, range(count)))
            output.touch()
            command = [sys.executable, "-m", "streamnb.replay", "consume", events, "--follow"]
            command += ["--state", state, "--output", output, "--model", name]
            with (
                subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
                watching_memory(process.pid, 0.05) as samples,
                open(output, "rb") as answers,
            ):
                times, answered = [], 0
                for moment in growth_times(process, output):
                    times.append(moment)
                    if (answered := answered + answers.read().count(b"\n")) >= 0.98 * count:
                        process.kill()
            began = time.perf_counter()
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                restart = next(growth_times(process, output)) - began
                process.kill()
            sizes = [own for own, _ in samples if own]
            report(
                f"`{name}`",
                f"{answered / (times[-1] - times[0]):,.0f}",
                f"{sizes[len(sizes) // 2] / 1e6:.0f}, {sizes[-2] / 1e6:.0f} MB",
                f"{max(later - earlier for earlier, later in pairwise(times)) * 1000:.0f} ms",
                f"{restart:.1f} s",
                f"{folder_bytes(state) / 1e6:.0f} MB",
            )


def waiting(arguments: argparse.Namespace) -> None:
    def line(number: int) -> str:
        return f'{{"id":"{random.getrandbits(128):032x}","x":{{"amount":{number % 997}}}}}\n'

    unusual(arguments, arguments.events or 10_000_000, line)


def names(arguments: argparse.Namespace) -> None:
    def line(number: int) -> str:
        x = f'{{"amount":{number % 997},"order_{number}":1}}'
        return f'{{"id":{number},"x":{x},"y":"{"ab"[number % 997 > 500]}"}}\n'

    unusual(arguments, arguments.events or 300_000, line)


def texts_in(rows: list[Any]) -> list[str]:
    return [name for name in rows[0][0] if any(x[name].count(" ") > 8 for x, _ in rows)]


def erasure(arguments: argparse.Namespace) -> None:
    rows = read("reviews", dict)
    texts = texts_in(rows)
    heading("Model", "A version", "Longest gap", "Until it is complete")
    for name in arguments.model or ["adaptive"]:
        with tempfile.TemporaryDirectory() as state:
            for part in range(24):  # Each run leaves a version.
                with Handler.open(state, new_model(name, texts, None)) as handler:
                    for i in range(part, len(rows), 24):
                        handler.handle({"id": i, "x": rows[i][0], "y": rows[i][1]})
            command = [sys.executable, "-m", "streamnb.replay", "consume", "-", "--state", state]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes) as run:
                times, answer = [], b""
                while b"erasure" not in answer:
                    run.stdin.write(b'{"erase": 0}\n' * (len(times) == 1) + b'{"x": {}}\n')
                    run.stdin.flush()
                    answer = run.stdout.readline()
                    times.append(time.perf_counter())
                    time.sleep(0.002)
                run.communicate()
            size = Path(state, "models/24.snb").stat().st_size
        gap = max(later - earlier for earlier, later in pairwise(times))
        figures = f"{size / 1e6:.0f} MB", f"{gap * 1000:.0f} ms", f"{times[-1] - times[0]:.1f} s"
        report(f"`{name}`", *figures)


def folder_bytes(folder: Path) -> int:
    while True:
        with suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in folder.rglob("*"))


def cap(arguments: argparse.Namespace) -> None:
    heading("Stream", "Model", "Tokens", "No limit", f"max_vocabulary={arguments.tokens:,}")
    for stream in ("sms", "banking77", "reviews", "nsmc"):
        rows = read(stream, dict)
        texts = texts_in(rows)
        lines = [json.dumps({"x": {name: x[name] for name in texts}, "y": y}) for x, y in rows]
        for name in arguments.model or ["adaptive"]:
            handlers = [Handler(new_model(name, texts, n)) for n in (None, arguments.tokens)]
            for handler in handlers:
                for line in lines:
                    handler.handle(line)
            size = max(feature["size"] for feature in handlers[0].model._describe())
            scores = ("{accuracy:.2%} / {log_loss:.4f}".format(**h.stats()) for h in handlers)
            report(stream, f"`{name}`", f"{size:,}", *scores)


def main() -> None:
    parts = {each.__name__: each for each in (cost, flat, cap, waiting, names, erasure)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--model", action="append", choices=["adaptive", "mixed", "multinomial"])
    parser.add_argument("--events", type=int, help="measured events, for all but cap")
    parser.add_argument("--tokens", type=int, default=rules.MAX_VOCABULARY, help="for cost and cap")
    arguments = parser.parse_args()
    for part in arguments.parts or ["cost", "cap"]:
        parts[part](arguments)


if __name__ == "__main__":
    main()
