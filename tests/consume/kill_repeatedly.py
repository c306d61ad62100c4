"""Kill `streamnb consume` again and again, then compare its state with an unbroken run's.

    python tests/consume/kill_repeatedly.py [--file 50] [--redis 50] [--kafka 10] [--seed 0]

Half of the kills come from outside at a random moment. The others are aimed: the consumer kills
itself at one of the calls in AIMS. It takes snapshots all the time, keeps most rows and tenants on
disk, and is forked from a process that has done the imports, so a life is short. Redis itself is
killed and restarted once, half-way through. The tests call `run` with a few kills.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import re
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path

import confluent_kafka
from brokers import PATIENCE, KafkaBroker, RedisServer

from streamnb.consume import Handler
from streamnb.consume.handler import archive, database, recent, shelf
from streamnb.consume.store import journal, store
from streamnb.replay.cli import main as streamnb

EVENTS_PER_SEND = 150
LABELS = ["a", "b", "c"]
# Kafka keeps no order between partitions, and these depend on the order.
SCORES = ("accuracy", "recent_accuracy", "log_loss", "unsure")
# The call of `os` or statement of SQL, how its file's name starts, and which such call it is.
AIMS = {
    "within a journal record": ("write", "journal", range(1, 9)),
    "at a journal sync": ("fsync", "journal", range(1, 9)),
    "at a new segment": ("open", "journal", range(1, 4)),
    "during a snapshot": ("wait4", "", range(1, 3)),
    "at a snapshot's rename": ("replace", "checkpoint", range(1, 4)),
    "at a segment's deletion": ("unlink", "journal", range(1, 5)),
    "at a commit of kept rows": ("COMMIT", "", range(1, 30)),
    "at a sync of kept rows": ("UPDATE generations", "", range(1, 6)),
}


def event_stream(rng):
    """Rows with their labels, rows whose labels come late, and corrections."""
    waiting, labelled = [], []
    for identity in count():
        label, chance = rng.choice(LABELS), rng.random()
        words = " ".join(f"{label}{rng.randrange(300)} w{rng.randrange(50)}" for _ in range(4))
        x = {"body": words, "size": rng.gauss(LABELS.index(label), 2), "shop": rng.choice("pqr")}
        if chance < 0.25 and waiting:
            labelled.append(waiting.pop(rng.randrange(max(len(waiting) - 200, 0), len(waiting))))
            yield {"id": labelled[-1], "y": label}
        elif chance < 0.3 and labelled:
            yield {"id": rng.choice(labelled[-200:]), "y": label}
        elif chance < 0.6:
            waiting.append(identity)
            yield {"id": identity, "x": x}
        else:
            yield {"id": identity, "x": x, "y": label}


def timed(events):
    """One a second, and now and then one whose time is wild."""
    for second, event in enumerate(events):
        yield event | {"time": second + 10**9 * (second % 701 == 700)}


def spoiled(events):
    """Now and then a row that the model refuses, which must leave no mark but its count."""
    for place, event in enumerate(events):
        spoil = place % 97 == 96 and "x" in event
        yield event | {"x": event["x"] | {"size": "large", "new": 1}} if spoil else event


def edited(events, rng):
    """Now and then a row with a word of its own, which is erased later; or an edit of a class."""
    for place, event in enumerate(events):
        yield event
        if place % 200 == 50:
            x = {"body": f"secret{place} w1", "size": 1.0, "shop": "p"}
            yield {"id": f"person {place}", "x": x, "y": rng.choice([*LABELS, None])}
        elif place % 200 == 140:
            yield {"erase": f"person {place - 90}"}
        elif place % 600 == 299:  # The late labels of "c" keep coming.
            yield {"rename": {"c": "d"}}
        elif place % 600 == 599:
            yield {"drop": "d"} if rng.random() < 0.5 else {"rename": {"d": "c"}}


def owned(events):
    """Two ids in three are a tenant's. Now and then a passing tenant is erased."""
    for place, event in enumerate(events):
        is_owned = type(identity := event.get("id")) is int and identity % 3
        yield event | {"tenant": f"t{identity % 20}"} if is_owned else event
        if place % 300 in (20, 21):
            guest = f"secret0{place // 300}"
            yield {"tenant": guest, "id": f"guest {place}", "x": {"body": "w1 w2"}, "y": "a"}
        elif place % 300 == 250:
            yield {"erase_tenant": f"secret0{place // 300}"}


def synthetic_events(size, rng):
    return list(islice(event_stream(rng), size))


def content(handler):
    """The counts and scores, the model's bytes, and the kept rows in their order."""
    kept = {name: list(each.items()) for name, each in handler._queues().items()}
    kept["copies"].sort()  # Tenants on disk are copied after those in memory.
    return handler.stats(), handler.model.to_bytes(), kept


def run(transport, kills, folder, seed=0, broker=None):
    """Raise AssertionError on any difference; else say what the run went through."""
    rng, stream = random.Random(seed), timed(spoiled(event_stream(random.Random(seed))))
    events, aims = [], Counter()
    ordered = transport != "kafka"
    stream = owned(edited(stream, random.Random(seed))) if ordered else stream
    flags = ["--text", "body", "--model", "adaptive" if ordered else "mixed"]
    if ordered:  # Eviction and expiry must come out the same too.
        flags += ["--max-vocabulary", 2000, "--max-waiting", 500, "--max-correctable", 500]
        flags += ["--label-timeout", "10m", "--default-label", LABELS[0], "--ask", 0.5]
        flags += ["--tenant", "customer", "--pool" if transport == "file" else "--no-pool"]
    state, output = folder / "state", folder / "predictions.jsonl"
    output.touch()
    with ExitStack() as stack:
        address, send, broker = _open(transport, folder, stack, broker)
        command = [address, "--state", state, "--output", output, "--checkpoint-events", 20, *flags]

        def feed():
            ids = (event.get("id") for event in events[-EVENTS_PER_SEND:])
            sent = max((each for each in ids if type(each) is int), default=0)
            if sent - _answered(output) < EVENTS_PER_SEND:
                events.extend(islice(stream, EVENTS_PER_SEND))
                send(events[-EVENTS_PER_SEND:])

        for life in range(kills):
            aim = None if life % 2 else list(AIMS)[(seed + life // 2) % len(AIMS)]
            aims[aim or "at random"] += 1
            consumer = _start([*command, "--follow"], folder, aim, rng.random())
            try:
                if transport == "redis" and life == kills // 2 | 1:
                    _keep_busy(consumer, output, feed, 1)
                    broker.kill()
                    broker.start()
                _keep_busy(consumer, output, feed, math.inf if aim else rng.randrange(1, 20_000))
                time.sleep(rng.uniform(0, 0.004))
            finally:
                consumer.kill()
                consumer.join()
            assert consumer.exitcode == -signal.SIGKILL, (folder / "log").read_text()[-2000:]
        feed()
        _finish([*command, "--until-idle", 0], folder)
        if transport == "redis":
            assert broker.pending("events") == 0
        elif transport == "kafka":
            assert broker.committed("events") == len(events)

    whole, unbroken, expected = folder / "whole", folder / "unbroken", folder / "expected"
    whole.write_text("".join(json.dumps(event) + "\n" for event in events))
    _finish([whole, "--state", unbroken, "--output", expected, *flags], folder)
    _compare(Handler.restore(state), Handler.restore(unbroken), events, ordered)
    answers, due = (path.read_text().splitlines() for path in (output, expected))
    key = str if ordered else lambda line: json.loads(line)["id"]
    assert set(map(key, answers)) == set(map(key, due))
    refused = [_refused(each / "dead-letters.jsonl") for each in (state, unbroken)]
    assert refused[0] == refused[1] != set()
    secrets = {b"secret" + each["erase"][7:].encode() for each in events if "erase" in each}
    secrets |= {each["erase_tenant"].encode() for each in events if "erase_tenant" in each}
    stored = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
    assert not secrets.intersection(re.findall(rb"secret\d+", stored))
    assert "answered differently" not in (folder / "log").read_text()
    repeated = len(answers) - len(due)
    return {"events": len(events), "kills": kills, **aims, "repeated predictions": repeated}


def _start(arguments, folder, aim=None, seed=0):
    context = multiprocessing.get_context("forkserver")
    clients = [f"streamnb.consume.transports.{name}" for name in ("redis", "kafka")]
    context.set_forkserver_preload(["streamnb.replay.commands.consume", *clients])
    process = context.Process(target=_consume, args=(arguments, folder / "log", aim, seed))
    process.start()
    return process


def _finish(arguments, folder):
    consumer = _start(arguments, folder)
    consumer.join(5 * PATIENCE)
    consumer.kill()
    assert consumer.exitcode == 0, (folder / "log").read_text()[-2000:]


def _consume(arguments, log, aim, seed):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    if "--follow" in arguments:
        store.REPLAY_SECONDS, store._SNAPSHOT_SHARE = 0.004, math.inf
        recent.MEMORY_ROWS, archive.STEP = 20, 10  # The unbroken run keeps every row in memory.
        shelf.MEMORY_TENANTS, shelf._STEP, database.COMMIT_BYTES = 4, 3, 20_000
    if aim:
        _set_trap(*AIMS[aim], random.Random(seed))
    streamnb(["consume", *map(str, arguments)])


def _set_trap(name, prefix, turns, rng):
    """Die just before or just after a call. A write is cut short."""
    call, left, opened = getattr(os, name, None), count(rng.choice(turns) - 1, -1), {}
    if call is None:
        return _set_trap_in_database(name, left, rng)
    begin = journal.Segment.__init__

    def note(segment, path):
        begin(segment, path)
        opened.clear()
        opened[segment._descriptor] = path

    def trap(file, *arguments, **options):
        if Path(str(opened.get(file, file))).name.startswith(prefix) and next(left) == 0:
            if name == "write":
                call(file, arguments[0][: rng.randrange(len(arguments[0]))])
            elif rng.random() < 0.5:
                call(file, *arguments, **options)
            os.kill(consumer, signal.SIGKILL)
        return call(file, *arguments, **options)

    consumer, journal.Segment.__init__ = os.getpid(), note
    setattr(os, name, trap)


def _set_trap_in_database(start, left, rng):
    run = database.Database.run

    def trap(self, statement, *values):
        if statement.startswith(start) and next(left) == 0:
            if rng.random() < 0.5:
                run(self, statement, *values)
            os.kill(os.getpid(), signal.SIGKILL)
        return run(self, statement, *values)

    database.Database.run = trap


def _keep_busy(consumer, output, feed, growth):
    """Send events as they are used up, until the consumer dies or has written `growth` bytes."""
    start, deadline = output.stat().st_size, time.monotonic() + PATIENCE
    while consumer.is_alive() and output.stat().st_size - start < growth:
        assert time.monotonic() < deadline, "the consumer is stuck"
        feed()
        consumer.join(0.01)


def _answered(output):
    """About the latest id that has been answered."""
    with open(output, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2000))
        return max(map(int, re.findall(rb'"id":(\d+),', file.read())), default=0)


def _refused(dead_letters):
    return {json.loads(line)["event"] for line in dead_letters.read_text().splitlines()}


def _open(transport, folder, stack, broker):
    if transport == "file":
        file = stack.enter_context(open(folder / "events.jsonl", "w"))  # noqa: SIM115

        def append(events):
            print(*map(json.dumps, events), sep="\n", file=file, flush=True)

        return file.name, append, None
    if broker is None:
        is_redis = transport == "redis"
        broker = RedisServer(folder, "--appendonly", "yes") if is_redis else KafkaBroker(folder)
        stack.callback(broker.kill)
    if transport == "kafka":
        broker.create("events")
        producer = broker.client(confluent_kafka.Producer, enable_idempotence=True)
        return broker.address("events"), lambda new: broker.send("events", new, producer), broker
    return broker.address("events"), lambda events: broker.send("events", events), broker


def _compare(survivor, unbroken, events, ordered):
    if ordered:
        assert content(survivor) == content(unbroken)
        return
    found = survivor.stats()
    for name, value in unbroken.stats().items():
        assert name in SCORES or found[name] == value, f"{name} is {found[name]}, not {value}"
    assert survivor.model.class_counts == unbroken.model.class_counts
    rows = [event["x"] for event in events if "x" in event and "new" not in event["x"]]
    for x in rows[::20]:
        scores = survivor.model.joint_log_likelihood(x)
        for label, score in unbroken.model.joint_log_likelihood(x).items():
            assert math.isclose(scores[label], score), (x, label)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    defaults = {"file": 50, "redis": 50, "kafka": 10}
    for transport, kills in defaults.items():
        parser.add_argument(f"--{transport}", type=int, default=kills, metavar="KILLS")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for transport in defaults:
        if kills := getattr(arguments, transport):
            with tempfile.TemporaryDirectory() as folder:
                outcome = run(transport, kills, Path(folder), arguments.seed)
            print(f"{transport}: equal to an unbroken run; {outcome}", flush=True)


if __name__ == "__main__":
    main()
