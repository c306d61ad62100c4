"""Against librdkafka's mock cluster, over TCP."""

import itertools
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import kill_repeatedly
import pytest
from brokers import MockKafka, wait_until

from streamnb.consume.transports.base import Outage
from streamnb.consume.transports.kafka import BrokerSource

SOON = ("--until-idle", 0)


def events_in_hand(consumer):
    return int([0, *re.findall(r"^(\d+) events", consumer.log, re.MULTILINE)][-1])


def move_offsets(consumer, offsets):
    handler = consumer.handler
    handler.checkpoint(consumer.state, handler.position | {"cursor": offsets})


def test_the_checkpoint_decides_where_to_resume(kafka, consumer, rows, tmp_path):
    address = kafka.address("t", protocol="consumer")
    settings = tmp_path / "client.properties"
    settings.write_text("# a comment\nsasl.password = hunter2\n")
    flags = [*SOON, "--kafka-config", settings, "--output", f"kafka://{kafka.hosts}/out"]
    kafka.send("t", rows(0, 30), partition=0)
    kafka.producer.produce("t", None, partition=1)
    kafka.producer.flush()
    said = consumer.run(address, *flags)
    assert (consumer.saved("learned"), kafka.committed("t")) == (30, 31)
    assert sorted(p["id"] for p in kafka.messages("out", 30)) == list(range(30))
    assert "no value" in consumer.dead_letters[0]["reason"]
    assert "hunter2" not in said
    assert b"hunter2" not in (consumer.state / "checkpoint").read_bytes()

    move_offsets(consumer, {0: 20, 1: 1})  # as in a state restored from a backup
    consumer.run(address, *SOON)
    assert [p["id"] for p in consumer.predictions] == list(range(20, 30))

    move_offsets(consumer, {0: 500, 1: 1})  # as if the topic had been made anew
    assert "went back from offset 500 to 0" in consumer.run(address, *SOON, code=1)


def hand_over(kafka, new_consumer, rows, strategy):
    """The mock refuses a commit in an eager rebalance and takes it in a cooperative one."""
    topic = strategy
    first, second = (new_consumer(f"{topic}-{number}") for number in (1, 2))
    address = f"{kafka.address(topic)}&partition.assignment.strategy={strategy}"
    flags = ["--model", "mixed", "--checkpoint-seconds", 600, "--status-seconds", 0.1]
    kafka.send(topic, rows(0, 100))
    processes = [first.start(address, *flags)]
    wait_until(lambda: events_in_hand(first) == 100)
    assert (first.saved(), kafka.committed(topic)) == (0, 0)
    processes.append(second.start(address, *flags))
    wait_until(lambda: re.search(r"partitions \[\d", second.log))
    kafka.send(topic, rows(100, 200))
    wait_until(lambda: len({p["id"] for p in first.predictions + second.predictions}) == 200)
    wait_until(lambda: events_in_hand(first) + events_in_hand(second) >= 200)
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [0, 0]
    if first.saved() + second.saved() < 200:
        # On a busy machine the group can be rebalancing again. What they forgot must come back.
        last = min(first, second, key=lambda member: member.saved())
        process = last.start(address, "--model", "mixed", "--checkpoint-seconds", 0.1)
        wait_until(lambda: first.saved() + second.saved() >= 200, seconds=60, pause=0.1)
        process.terminate()
        assert process.wait() == 0
    assert min(first.saved(), second.saved()) > 0
    assert first.saved() + second.saved() == 200
    merged = first.handler.model
    merged.merge(second.handler.model)
    assert merged.class_counts == {"a": 100, "b": 100}


def lose_partitions(kafka, new_consumer, rows):
    slow, other = new_consumer("slow"), new_consumer("other")
    kafka.send("lost", rows(0, 50))
    process = slow.start(kafka.address("lost"), "--checkpoint-seconds", 600)
    wait_until(lambda: len(slow.predictions) == 50)
    process.send_signal(signal.SIGSTOP)
    # It may get only half of the partitions until the stopped member's session ends.
    successor = other.start(kafka.address("lost"), "--checkpoint-seconds", 0.1)
    wait_until(lambda: other.saved() == 50, seconds=60, pause=0.1)
    successor.terminate()
    assert successor.wait() == 0
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert (slow.saved(), other.saved()) == (0, 50)


def outlast_an_outage(new_consumer):
    consumer, gone = new_consumer("outage"), MockKafka()
    gone.kill()
    process = consumer.start(gone.address("t"), "--until-idle", 0)
    wait_until(lambda: consumer.log.count("trying again") >= 2)
    process.terminate()
    assert process.wait() == 0


def test_rebalances_outages_and_kills(kafka, new_consumer, rows, tmp_path):
    """The scenarios run side by side, since they spend their time waiting for the mock."""
    with ThreadPoolExecutor(5) as pool:
        scenarios = [
            pool.submit(kill_repeatedly.run, "kafka", 2, tmp_path),
            pool.submit(hand_over, kafka, new_consumer, rows, "range"),
            pool.submit(hand_over, kafka, new_consumer, rows, "cooperative-sticky"),
            pool.submit(lose_partitions, kafka, new_consumer, rows),
            pool.submit(outlast_an_outage, new_consumer),
        ]
    for scenario in scenarios:
        scenario.result()


def test_a_refused_commit_is_read_again_and_learned_once(kafka, consumer, rows, monkeypatch):
    commit, calls = BrokerSource._commit, itertools.count()

    def refuse_the_third(source, offsets):
        if next(calls) == 2:
            raise Outage("rebalance in progress")
        commit(source, offsets)

    monkeypatch.setattr(BrokerSource, "_commit", refuse_the_third)
    kafka.send("t", rows(0, 60))
    said = consumer.run(kafka.address("t", protocol="consumer"), *SOON, "--checkpoint-events", 20)
    assert "the 20 since the last checkpoint are forgotten" in said
    assert (consumer.saved(), consumer.saved("learned"), len(consumer.predictions)) == (60, 60, 80)


def test_a_dead_letter_too_large_for_its_topic_is_cut(kafka, consumer, tmp_path):
    (tmp_path / "e").write_text("x" * 9000 + "\n")
    topic = f"kafka://{kafka.hosts}/bad?message.max.bytes=2000"
    consumer.run(tmp_path / "e", "--dead-letters", topic)
    assert kafka.messages("bad", 1)[0]["event"] == "x" * 1125


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("kafka://{}/", "kafka://HOST:PORT/TOPIC"),
        ("kafka://me:hunter2@{}/t", "--kafka-config"),
        ("kafka://{}/t?enable.auto.commit=true", "must be false"),
        ("kafka://{}/t?sasl.password=hunter2&security.protocol=pigeon", "security.protocol"),
    ],
)
def test_bad_settings(kafka, consumer, address, message):
    said = consumer.run(address.format(kafka.hosts), code=2)
    assert message in said
    assert "hunter2" not in said
