"""Kill `streamnb consume` again and again, then compare its state with an unbroken run's.

    python tests/consume/kill_repeatedly.py [--file 50] [--redis 50] [--kafka 10] [--seed 0]

Every second kill is aimed at the writing of a checkpoint. Redis itself is killed and restarted
once, half-way through. The tests call `run` with a few kills.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from brokers import KafkaBroker, RedisServer, wait_until

from streamnb import MixedNB
from streamnb.consume import Handler

EVENTS_PER_LIFE = 1200
LABELS = ["a", "b", "c"]
# Kafka keeps no order between partitions, and scores depend on the order.
SCORES = ("accuracy", "recent_accuracy", "log_loss")


def synthetic_events(count, rng):
    """Rows with their labels, rows whose labels come late, and corrections."""
    events, waiting, labelled = [], [], []
    while len(events) < count:
        identity, label, chance = len(events), rng.choice(LABELS), rng.random()
        words = " ".join(f"{label}{rng.randrange(300)} w{rng.randrange(50)}" for _ in range(4))
        x = {"body": words, "size": rng.gauss(LABELS.index(label), 2), "shop": rng.choice("pqr")}
        if chance < 0.25 and waiting:
            labelled.append(waiting.pop(rng.randrange(len(waiting))))
            events.append({"id": labelled[-1], "y": label})
        elif chance < 0.3 and labelled:
            events.append({"id": rng.choice(labelled), "y": label})
        elif chance < 0.6:
            waiting.append(identity)
            events.append({"id": identity, "x": x})
        else:
            events.append({"id": identity, "x": x, "y": label})
    return events


def run(transport, kills, folder, seed=0, broker=None):
    """Raise AssertionError on any difference; else say what the run went through."""
    rng = random.Random(seed)
    events = synthetic_events(EVENTS_PER_LIFE * (kills + 1), rng)
    state, output = folder / "state", folder / "predictions.jsonl"
    output.touch()
    with ExitStack() as stack:
        address, send, broker = _open(transport, folder, stack, broker)
        command = [sys.executable, "-m", "streamnb.replay", "consume", address, "--follow"]
        command += ["--state", state, "--output", output, "--model", "mixed", "--text", "body"]
        command += ["--checkpoint-events", "70"]
        log = stack.enter_context(open(folder / "log", "w"))
        during_checkpoint = 0
        for life in range(kills):
            share = events[life * EVENTS_PER_LIFE : (life + 1) * EVENTS_PER_LIFE]
            send(share)
            # A life's events yield more output than twice this, so the kill finds work in hand.
            size, step = output.stat().st_size, rng.randrange(1, 25 * EVENTS_PER_LIFE)
            with subprocess.Popen(command, stderr=log) as consumer:
                try:
                    _wait_for_output(consumer, output, size + step, folder)
                    if transport == "redis" and life == kills // 2:
                        broker.kill()
                        broker.start()
                    _wait_for_output(consumer, output, size + 2 * step, folder)
                    if life % 2:
                        time.sleep(rng.uniform(0, 0.004))
                    else:
                        deadline = time.monotonic() + 0.5
                        while not _unfinished_checkpoint(state) and time.monotonic() < deadline:
                            pass
                finally:
                    consumer.kill()
            during_checkpoint += _unfinished_checkpoint(state)
        send(events[kills * EVENTS_PER_LIFE :])
        subprocess.run([*command, "--until-idle", "0"], stderr=log, check=True, timeout=300)
        if transport == "redis":
            assert broker.pending("events") == 0
        elif transport == "kafka":
            assert broker.committed("events") == len(events)

    _compare(Handler.restore(state), events, ordered=transport != "kafka")
    predicted = [json.loads(line)["id"] for line in output.read_text().splitlines()]
    assert set(predicted) == {event["id"] for event in events if "x" in event}
    return {
        "events": len(events),
        "kills": kills,
        "during a checkpoint": during_checkpoint,
        "repeated predictions": len(predicted) - len(set(predicted)),
    }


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
    return broker.address("events"), lambda events: broker.send("events", events), broker


def _wait_for_output(consumer, output, size, folder):
    wait_until(lambda: output.stat().st_size >= size or consumer.poll() is not None, 120, 0.001)
    assert consumer.poll() is None, (folder / "log").read_text()


def _unfinished_checkpoint(state):
    return any(state.glob("checkpoint.*"))


def _compare(survivor, events, ordered):
    unbroken = Handler(MixedNB(kinds={"body": "text"}))
    for event in events:
        unbroken.handle(event)
    found, expected = survivor.stats(), unbroken.stats()
    for name, value in expected.items():
        if ordered or name not in SCORES:
            assert math.isclose(found[name], value), f"{name} is {found[name]}, not {value}"
    assert survivor.model.class_counts == unbroken.model.class_counts
    for x in [event["x"] for event in events if "x" in event][::20]:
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
