"""Against one real broker, which all these tests share."""

import itertools
import json
import re
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from types import SimpleNamespace

import kill_repeatedly
import pytest
from brokers import PATIENCE, KafkaBroker, free_ports, wait_until
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from streamnb.consume.transports.addresses import Settings, open_source
from streamnb.consume.transports.base import Outage
from streamnb.consume.transports.kafka import BrokerSource

pytestmark = pytest.mark.xdist_group("kafka")

SOON = ("--until-idle", 0, "--model", "mixed")
OFTEN = ("--checkpoint-seconds", 0.1, "--model", "mixed")
NEVER = ("--checkpoint-seconds", 600, "--status-seconds", 0.1, "--model", "mixed")
NEW_PROTOCOL = "&group.protocol=consumer"  # Under it, a consumer that ends leaves its group.
NAMED = "&group.instance.id=one&heartbeat.interval.ms=100"
SASL = "&sasl.mechanism=PLAIN&sasl.username=me&sasl.password="
_names = itertools.count()


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    if reason := KafkaBroker.absent():
        pytest.skip(reason)
    broker = KafkaBroker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.kill()


@pytest.fixture
def topic(kafka):
    name = f"t{next(_names)}"
    kafka.create(name)
    return name


def events_in_hand(consumer):
    return int([0, *re.findall(r"^(\d+) events", consumer.log, re.MULTILINE)][-1])


def predicted(consumer):
    return [prediction["id"] for prediction in consumer.predictions]


def set_cursor(consumer, cursor):
    handler = consumer.handler
    handler.checkpoint(consumer.state, handler.position | {"cursor": cursor})


def stop(*processes):
    for process in processes:
        process.terminate()
    assert {process.wait() for process in processes} == {0}


def test_the_checkpoint_decides_where_to_resume(kafka, topic, consumer, rows):
    kafka.send(topic, rows(0, 30), partition=0)
    kafka.send(topic, [None], partition=1)
    consumer.run(kafka.address(topic), *SOON)
    assert (consumer.saved("learned"), kafka.committed(topic)) == (30, 31)
    assert (consumer.saved("refused"), consumer.dead_letters) == (0, [])  # for the tombstone

    set_cursor(consumer, {0: 20, 1: 1})  # a backup, in the form of the first release
    consumer.run(kafka.address(topic), *SOON)
    assert predicted(consumer)[30:] == list(range(20, 30))

    set_cursor(consumer, {0: 500, 1: 1})  # as if the log had been truncated
    assert "went back from offset 500 to 0" in consumer.run(kafka.address(topic), *SOON, code=1)


def test_a_prediction_goes_where_the_java_client_sends_its_key(kafka, topic, consumer, rows):
    events = consumer.state.parent / "events"
    events.write_text("\n".join(map(json.dumps, rows(0, 12))))
    consumer.run(events, "--output", kafka.address(topic))
    places = {json.loads(m.value())["id"]: m.partition() for m in kafka.messages(topic, 12)}
    # From the Java client's BuiltInPartitioner.partitionForKey, for the keys "0" to "11".
    assert [places[key] for key in range(12)] == [0, 3, 0, 3, 1, 2, 2, 3, 3, 3, 2, 0]


@pytest.mark.parametrize("running", [False, True])
def test_a_topic_made_anew_is_refused_and_then_read_whole(kafka, topic, consumer, rows, running):
    address = kafka.address(topic) + NEW_PROTOCOL
    kafka.send(topic, rows(0, 20), partition=0)
    process = consumer.start(address, *OFTEN)
    wait_until(lambda: consumer.saved() == 20 and kafka.committed(topic) == 20, pause=0.1)
    if running:
        process.send_signal(signal.SIGSTOP)
    else:
        stop(process)
    kafka.delete(topic)
    kafka.create(topic)
    kafka.send(topic, rows(100, 150), partition=0)
    if running:
        process.send_signal(signal.SIGCONT)
        assert (process.wait(PATIENCE), "made anew" in consumer.log) == (1, True)
    assert "made anew" in consumer.run(address, *SOON, code=1)
    consumer.run(address, *SOON, "--source-is", "new")
    assert predicted(consumer) == [*range(20), *range(100, 150)]


def test_a_commit_meant_for_an_earlier_topic_is_disregarded(kafka, topic, consumer, rows):
    kafka.send(topic, rows(0, 30), partition=0)
    late = kafka.client(Consumer, group_id=topic)
    late.commit(offsets=[TopicPartition(topic, 0, 20, "streamnb-0 another")], asynchronous=False)
    late.close()
    consumer.run(kafka.address(topic), *SOON)
    assert predicted(consumer) == list(range(30))


@pytest.mark.parametrize("kept", [0, 5])
def test_expired_messages_are_counted_once(kafka, topic, consumer, rows, kept):
    kafka.send(topic, rows(0, 10), partition=0)
    consumer.run(kafka.address(topic), *SOON)
    kafka.send(topic, rows(10, 40), partition=0)
    kafka.expire(topic, 40 - kept)
    assert f"offsets 10 to {39 - kept} of partition 0" in consumer.run(kafka.address(topic), *SOON)
    consumer.run(kafka.address(topic), *SOON)
    assert (consumer.saved(), consumer.saved("lost")) == (10 + kept, 30 - kept)


def test_only_committed_transactions_are_learned(kafka, topic, consumer, rows):
    producer = kafka.client(Producer, transactional_id=topic, transaction_timeout_ms=600_000)
    producer.init_transactions(PATIENCE)

    def begin(start):
        producer.begin_transaction()
        kafka.send(topic, rows(start, start + 10), producer, partition=0)

    for start, end in [(0, producer.commit_transaction), (10, producer.abort_transaction)]:
        begin(start)
        end(PATIENCE)
    begin(20)
    consumer.run(kafka.address(topic), *SOON)
    assert predicted(consumer) == list(range(10))
    producer.commit_transaction(PATIENCE)
    process = consumer.start(kafka.address(topic), *OFTEN)
    wait_until(lambda: kafka.committed(topic) == 33, pause=0.1)  # with the three markers
    kafka.expire(topic, 33)
    kafka.send(topic, rows(30, 31), partition=0)
    wait_until(lambda: consumer.saved() == 21)
    stop(process)
    assert (predicted(consumer)[10:], consumer.saved("gaps")) == (list(range(20, 31)), 0)


@pytest.mark.parametrize(
    "setting",
    ["", "&partition.assignment.strategy=cooperative-sticky", NEW_PROTOCOL],
    ids=["eager", "cooperative", "new"],
)
def test_a_rebalance_hands_over_what_is_unsaved(kafka, topic, new_consumer, rows, setting):
    first, second = new_consumer("first"), new_consumer("second")
    address = kafka.address(topic) + setting
    if setting != NEW_PROTOCOL:
        address += "&heartbeat.interval.ms=100&session.timeout.ms=120000"
    kafka.send(topic, rows(0, 100))
    processes = [first.start(address, *NEVER)]
    wait_until(lambda: events_in_hand(first) == 100)
    assert (first.saved(), kafka.committed(topic)) == (0, 0)
    processes.append(second.start(address, *OFTEN))
    wait_until(lambda: re.search(r"partitions \[\d", second.log))
    kafka.send(topic, rows(100, 200))
    wait_until(lambda: len({*predicted(first), *predicted(second)}) == 200)
    wait_until(lambda: events_in_hand(first) + second.saved() == 200)
    for process in processes:  # One at a time, since leaving starts another rebalance.
        stop(process)
    assert min(first.saved(), second.saved()) > 0
    merged = first.handler.model
    merged.merge(second.handler.model)
    assert (merged.class_counts, kafka.committed(topic)) == ({"a": 100, "b": 100}, 200)


def test_rows_whose_partition_moves_are_reported_and_can_be_sent_again(kafka, topic, new_consumer):
    first, second = new_consumer("first"), new_consumer("second")
    address = kafka.address(topic) + "&heartbeat.interval.ms=100&session.timeout.ms=120000"
    kafka.send(topic, [{"id": i, "x": {"n": i % 7}} for i in range(100)])
    processes = [first.start(address, *OFTEN)]
    wait_until(lambda: first.saved("waiting") == 100)
    processes.append(second.start(address, *OFTEN))
    stranded = wait_until(lambda: first.saved("stranded"))
    assert (first.saved("waiting"), len(first.dead_letters)) == (100 - stranded, stranded)
    assert f"their {stranded} waiting rows" in wait_until(
        lambda: "send them" in first.log and first.log
    )
    again = [json.loads(letter["event"]) for letter in first.dead_letters]
    kafka.send(topic, [*({"id": i, "y": "ab"[i % 2]} for i in range(100)), *again])
    wait_until(
        lambda: (first.saved("learned"), second.saved("learned")) == (100 - stranded, stranded)
    )
    stop(*processes)


def test_schema_registry_framing_is_read_if_it_holds_json(kafka, topic, consumer, rows):
    producer, frame = kafka.client(Producer), b"\0" + (77).to_bytes(4)
    avro, protobuf = b"\x02\x06red", b"\0\x08\x07\x12\x03red"
    for value in (json.dumps(rows(0, 1)[0]).encode(), avro, protobuf):
        producer.produce(topic, frame + value)
    assert producer.flush(PATIENCE) == 0
    consumer.run(kafka.address(topic), *SOON)
    assert (consumer.saved("learned"), consumer.saved("refused")) == (1, 2)
    for letter in consumer.dead_letters:
        assert re.search("schema 77.*Avro and Protobuf", letter["reason"])


def test_closing_does_not_wait_for_ever(monkeypatch, caplog):
    monkeypatch.setattr("streamnb.consume.transports.kafka.source._CLOSE_SECONDS", 0)
    source, answer = open_source("kafka://127.0.0.1:1/unused", Settings()), threading.Event()
    source._client = SimpleNamespace(close=answer.wait)
    source.close()
    answer.set()
    assert "did not answer" in caplog.text


def test_a_stalled_member_forgets_what_another_has_learned(kafka, topic, new_consumer, rows):
    slow, other = new_consumer("slow"), new_consumer("other")
    kafka.send(topic, rows(0, 50))
    brief = "&session.timeout.ms=3000&heartbeat.interval.ms=100"
    process = slow.start(kafka.address(topic) + brief, *NEVER)
    wait_until(lambda: len(slow.predictions) >= 50)
    process.send_signal(signal.SIGSTOP)
    successor = other.start(kafka.address(topic), *OFTEN)
    wait_until(lambda: other.saved() == 50 and kafka.committed(topic) == 50, pause=0.1)
    stop(successor)
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert (slow.saved(), other.saved()) == (0, 50)


RIVAL = """
import os, sys, time, confluent_kafka
settings = {"bootstrap.servers": sys.argv[1], "group.id": sys.argv[2], "group.instance.id": "one"}
rival = confluent_kafka.Consumer({**settings, "log_level": 0})
rival.subscribe([sys.argv[2]])
while not rival.memberid():
    time.sleep(0.01)
os._exit(0)
"""


def take_name(kafka, topic):
    """In a process that just ends, since closing a client while it joins can wait for ever."""
    subprocess.run([sys.executable, "-c", RIVAL, kafka.hosts, topic], check=True, timeout=PATIENCE)


def test_a_member_may_learn_from_a_commit_that_it_is_fenced(
    kafka, topic, consumer, rows, monkeypatch
):
    confirm, calls = BrokerSource.confirm_ownership, itertools.count()

    def has_failed(client):
        try:
            client.commit(offsets=[TopicPartition(topic, 0, 0)], asynchronous=False)
        except KafkaException as error:
            return error.args[0].code() == KafkaError._FATAL

    def fenced_at_first(source):
        if source._offsets.get(0) == 10 and next(calls) == 0:
            take_name(kafka, topic)
            wait_until(lambda: has_failed(source._client))
        confirm(source)

    monkeypatch.setattr(BrokerSource, "confirm_ownership", fenced_at_first)
    kafka.send(topic, rows(0, 10), partition=0)
    consumer.run(kafka.address(topic) + NAMED, *SOON, *NEVER)
    assert (consumer.saved(), len(consumer.predictions), kafka.committed(topic)) == (10, 20, 10)


def test_a_fenced_member_joins_again_unless_it_has_a_rival(kafka, topic, consumer, rows):
    kafka.send(topic, rows(0, 10))
    process = consumer.start(kafka.address(topic) + NAMED, *OFTEN)
    wait_until(lambda: consumer.saved() == 10)
    take_name(kafka, topic)
    wait_until(lambda: "fenced" in consumer.log)
    kafka.send(topic, rows(10, 20))
    wait_until(lambda: consumer.saved("learned") == 20)
    take_name(kafka, topic)
    assert process.wait(PATIENCE) == 1
    assert "a copy of the state folder" in consumer.log


def test_a_refused_commit_is_read_again_and_learned_once(kafka, topic, consumer, rows, monkeypatch):
    commit, calls = BrokerSource._commit, itertools.count()

    def refuse_the_first(source, offsets):
        if source._offsets.get(0) == 20 and next(calls) == 0:
            raise Outage("rebalance in progress")
        commit(source, offsets)

    monkeypatch.setattr(BrokerSource, "_commit", refuse_the_first)
    kafka.send(topic, rows(0, 60), partition=0)
    said = consumer.run(kafka.address(topic), *SOON, *NEVER, "--checkpoint-events", 20)
    assert "the 20 since the last checkpoint are forgotten" in said
    assert (consumer.saved(), consumer.saved("learned"), len(consumer.predictions)) == (60, 60, 80)


def test_a_killed_consumer_ends_as_an_unbroken_one(kafka, tmp_path):
    assert kill_repeatedly.run("kafka", 2, tmp_path, broker=kafka)["kills"] == 2


@pytest.mark.parametrize("listener", ["SSL", "SASL_PLAINTEXT", "SASL_SSL"])
def test_tls_and_sasl(kafka, topic, consumer, rows, tmp_path, listener):
    settings = tmp_path / "client.properties"
    settings.write_text(
        f"# a comment\nsecurity.protocol = {listener}\nssl.ca.location={kafka.certificate}\n"
        f"ssl.certificate.location={kafka.certificate}\nssl.key.location={kafka.key}"
        + (SASL + "hunter2").replace("&", "\n")
    )
    kafka.create(f"{topic}-out")
    kafka.send(topic, rows(0, 10))
    flags = ["--kafka-config", settings, "--output", kafka.address(f"{topic}-out", listener)]
    said = consumer.run(kafka.address(topic, listener), *SOON, *flags)
    assert (consumer.saved(), len(kafka.messages(f"{topic}-out", 10))) == (10, 10)
    assert "hunter2" not in said
    files = [path for path in consumer.state.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("listener", "settings", "cause"),
    [
        ("SASL_PLAINTEXT", SASL + "hunter3", "Invalid username or password"),
        ("SASL_PLAINTEXT", SASL.replace("PLAIN", "SCRAM-SHA-256") + "hunter2", "Unsupported"),
        ("SASL_SSL", SASL + "hunter2", "certificate verify failed"),
    ],
)
def test_wrong_credentials_end_the_run(kafka, consumer, listener, settings, cause):
    address = f"{kafka.address('t', listener)}&security.protocol={listener}{settings}"
    said = consumer.run(address, *SOON, code=1)
    assert cause in said
    assert "hunter" not in said
    assert "gave up" not in said


@pytest.mark.parametrize("request_key", [17, 36], ids=["SaslHandshake", "SaslAuthenticate"])
def test_a_connection_dropped_during_sasl_is_an_outage(kafka, topic, consumer, rows, request_key):
    mended = threading.Event()
    host, port = kafka.listeners["SASL_PLAINTEXT"].split(":")

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((host, int(port))) as broker:
                ends = {self.request: broker, broker: self.request}
                while data := (end := select.select(list(ends), [], [])[0][0]).recv(2**16):
                    key = int.from_bytes(data[4:6])
                    if end is self.request and key == request_key and not mended.is_set():
                        return
                    ends[end].sendall(data)

    kafka.send(topic, rows(0, 10))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        address = kafka.address(topic).replace(kafka.hosts, f"{host}:{relay.server_address[1]}")
        process = consumer.start(f"{address}&security.protocol=SASL_PLAINTEXT{SASL}hunter2", *OFTEN)
        wait_until(lambda: "trying again" in consumer.log or process.poll() is not None)
        mended.set()
        wait_until(lambda: consumer.saved() == 10 or process.poll() is not None)
        stop(process)
        relay.shutdown()


def test_a_dead_letter_too_large_for_its_topic_is_cut(kafka, topic, consumer, tmp_path):
    (tmp_path / "e").write_text("x" * 9000 + "\n")
    letters = kafka.address(topic) + "&message.max.bytes=2000"
    consumer.run(tmp_path / "e", "--dead-letters", letters, code=1)
    assert json.loads(kafka.messages(topic, 1)[0].value())["event"] == "x" * 1125


def test_a_broker_restart_loses_and_repeats_nothing(kafka, topic, consumer, rows):
    kafka.create(f"{topic}-out")
    kafka.send(topic, rows(0, 100))
    process = consumer.start(
        kafka.address(topic), *OFTEN, "--output", kafka.address(f"{topic}-out")
    )
    wait_until(lambda: consumer.saved() == 100)
    kafka.send(topic, rows(100, 200))  # These are in any state when the broker dies.
    kafka.kill()
    try:
        wait_until(lambda: "trying again" in consumer.log or "put off" in consumer.log)
    finally:
        kafka.start()
    kafka.send(topic, rows(200, 300))
    wait_until(lambda: consumer.saved() == 300, pause=0.1)
    stop(process)
    assert [consumer.saved(name) for name in ("learned", "duplicates", "gaps")] == [300, 0, 0]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("kafka://{}/", "kafka://HOST:PORT/TOPIC"),
        ("kafka://me:hunter2@{}/t", "--kafka-config"),
        ("kafka://{}/t?enable.auto.commit=true", "must be false"),
        ("kafka://{}/t?sasl.password=hunter2&security.protocol=pigeon", "security.protocol"),
    ],
)
def test_bad_settings(consumer, address, message):
    said = consumer.run(address.format(f"127.0.0.1:{free_ports(1)[0]}"), code=2)
    assert message in said
    assert "hunter2" not in said


def test_lag_is_what_its_partitions_have_left(consumer, kafka, topic, rows, noted_lags):
    kafka.send(topic, rows(0, 25), partition=0)
    consumer.run(kafka.address(topic), "--checkpoint-events", 10, *SOON)
    assert (max(noted_lags) >= 15, max(noted_lags) <= 25, noted_lags[-1]) == (True, True, 0)
