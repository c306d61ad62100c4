import json
import socket
from contextlib import suppress

import pytest
from brokers import certify, free_ports, program, wait_until
from redis.connection import Connection

from streamnb.consume._loop import Loop
from streamnb.consume.transports.redis import BrokerSource

QUICKLY = ("--until-idle", "0")
OFTEN = ("--checkpoint-seconds", "0.05")


class Crash(BaseException):
    pass


def crash(*_):
    raise Crash


@pytest.fixture(params=["redis-server", "valkey-server"])
def server(new_redis, request):
    return new_redis(name=request.param)


def abandon(server, count, seconds=3600):
    """Leave the stream's first entries pending with a consumer that died long ago."""
    server.client.xgroup_create("s", "streamnb", "0")
    ((_, entries),) = server.client.xreadgroup("streamnb", "dead", {"s": ">"}, count)
    ids = [entry[0] for entry in entries]
    server.client.xclaim("s", "streamnb", "dead", 0, ids, idle=seconds * 1000)
    return ids


def test_a_stream_is_learned_acknowledged_and_resumed(server, consumer, rows):
    server.send("s", rows(0, 30))
    consumer.run(server.address("s"), *QUICKLY)
    server.send("s", rows(30, 40))
    consumer.run(server.address("s"), *QUICKLY)
    assert [p["id"] for p in consumer.predictions] == list(range(40))
    assert consumer.saved() == 40
    assert server.pending("s") == 0


def test_nothing_is_acknowledged_before_its_checkpoint(server, consumer, rows):
    server.send("s", rows(0, 30))
    process = consumer.start(server.address("s"), "--checkpoint-seconds", "600")
    wait_until(lambda: len(consumer.predictions) == 30)
    assert (server.pending("s"), consumer.saved()) == (30, 0)
    process.terminate()
    assert process.wait() == 0
    assert (server.pending("s"), consumer.saved()) == (0, 30)


def test_a_full_disk_acknowledges_nothing(server, consumer, rows, monkeypatch):
    server.send("s", rows(0, 10))
    consumer.run(server.address("s"), *QUICKLY)
    server.send("s", rows(10, 30))

    def no_room(segment, record):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("streamnb.consume.store.journal.Segment.append", no_room)
        assert "No space left" in consumer.run(server.address("s"), *QUICKLY, code=1)
    assert (server.pending("s"), consumer.saved()) == (20, 10)
    consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (0, 30)


@pytest.mark.parametrize("step", ["confirm_ownership", "acknowledge"])
def test_claimed_and_own_entries_count_once_over_a_crash(server, consumer, rows, monkeypatch, step):
    server.send("s", rows(0, 30))
    abandon(server, 10)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(BrokerSource, step, crash)
        consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (30, 30 if step == "acknowledge" else 0)
    consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved(), consumer.saved("learned")) == (0, 30, 30)


def test_entries_older_than_the_position_are_claimed_too(server, consumer, rows):
    server.send("s", rows(0, 30))
    ids = abandon(server, 10, seconds=0)
    consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (10, 20)  # Their owner may be alive.
    server.client.xclaim("s", "streamnb", "dead", 0, ids, idle=3_600_000)
    assert "claimed 10 entries" in consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (0, 30)


def test_a_stalled_consumer_gives_up_what_was_claimed_from_it(server, consumer, rows, monkeypatch):
    ids = server.send("s", rows(0, 20))
    confirm = BrokerSource.confirm_ownership

    def stall_once(source):
        monkeypatch.undo()
        source._held_since -= 3600
        server.client.xclaim("s", "streamnb", "other", 0, ids[:8])
        confirm(source)

    monkeypatch.setattr(BrokerSource, "confirm_ownership", stall_once)
    assert "forgotten here" in consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (8, 12)


@pytest.mark.parametrize("event", ["stop", "due", "disconnect", "crash"])
def test_a_read_under_way_is_learned_once(server, consumer, rows, monkeypatch, event):
    server.send("s", rows(0, 25))
    monkeypatch.setattr("streamnb.consume.transports.redis.source.BATCH", 10)
    handle, save, unsaved = Loop._handle, Loop._save, []

    def interrupt_once(loop, batch):
        handle(loop, batch)
        if batch:
            monkeypatch.setattr(Loop, "_handle", handle)
            wait_until(lambda: server.pending("s") == 20)
            {
                "stop": loop.stop,
                "due": lambda: setattr(loop, "_due", 0),
                "disconnect": loop._source._connection._sock.close,
                "crash": crash,
            }[event]()

    monkeypatch.setattr(Loop, "_handle", interrupt_once)
    monkeypatch.setattr(Loop, "_save", lambda loop: (unsaved.append(loop._unsaved), save(loop)))
    with suppress(Crash):
        consumer.run(server.address("s"), *QUICKLY)
    assert unsaved[1:] == {"stop": [20], "due": [20, 5], "disconnect": [25], "crash": []}[event]
    consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved(), consumer.saved("learned")) == (0, 25, 25)


def test_reading_ahead_stops_at_the_count_of_a_checkpoint(server, consumer, rows, monkeypatch):
    server.send("s", rows(0, 60))
    monkeypatch.setattr("streamnb.consume.transports.redis.source.BATCH", 10)
    save, pending = Loop._save, []
    server.client.xgroup_create("s", "streamnb", "0")
    monkeypatch.setattr(Loop, "_save", lambda o: (pending.append(server.pending("s")), save(o)))
    consumer.run(server.address("s"), *QUICKLY, "--checkpoint-events", 25)
    assert pending == [0, 25, 25, 10]


def test_the_data_field_need_not_come_first(server, consumer, rows):
    server.client.xadd("s", {"trace": "data", "data": json.dumps(rows(0, 1)[0])})
    consumer.run(server.address("s"), *QUICKLY)
    assert consumer.saved("learned") == 1


def test_trimmed_and_shapeless_entries_are_dead_letters(server, consumer, rows):
    server.send("s", rows(0, 5))
    ids = abandon(server, 3)
    server.client.xdel("s", ids[1])
    server.client.xadd("s", {"body": "{}"})
    consumer.run(server.address("s"), *QUICKLY)
    trimmed, shapeless = consumer.dead_letters
    assert "trimmed" in trimmed["reason"]
    assert trimmed["origin"].endswith(ids[1].decode())
    assert ('"data"' in shapeless["reason"], shapeless["event"]) == (True, "body={}")
    assert (server.pending("s"), consumer.saved("learned")) == (0, 4)


def test_an_own_pending_entry_that_was_trimmed(server, consumer, rows, monkeypatch):
    server.send("s", rows(0, 5))
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(BrokerSource, "confirm_ownership", crash)
        consumer.run(server.address("s"), *QUICKLY)
    server.client.xtrim("s", 3, approximate=False)
    consumer.run(server.address("s"), *QUICKLY)
    assert ["trimmed" in letter["reason"] for letter in consumer.dead_letters] == [True, True]
    assert (server.pending("s"), consumer.saved("learned")) == (0, 3)


def test_an_outage_that_loses_acknowledgements_repeats_nothing(server, consumer, rows):
    server.send("s", rows(0, 20))
    server.client.save()  # The server will come back without the group.
    process = consumer.start(server.address("s"), *OFTEN)
    wait_until(lambda: consumer.saved() == 20)
    server.kill()
    wait_until(lambda: consumer.log.count("trying again") >= 2)
    server.start()
    server.send("s", rows(20, 25))
    wait_until(lambda: consumer.saved() == 25)
    server.client.xgroup_setid("s", "streamnb", "0")  # Everything is delivered again.
    server.send("s", rows(25, 30))
    wait_until(lambda: consumer.saved() == 30 and server.pending("s") == 0)
    process.terminate()
    assert process.wait() == 0
    assert [p["id"] for p in consumer.predictions] == list(range(30))
    assert "in 0.1 s" in consumer.log
    assert "in 0.2 s" in consumer.log


def test_predictions_and_dead_letters_can_go_to_streams(server, consumer, rows):
    server.send("s", [*rows(0, 3), {"id": 9}])
    outputs = ["--output", server.address("out"), "--dead-letters", server.address("bad")]
    consumer.run(server.address("s"), *QUICKLY, *outputs)
    out, bad = (
        [json.loads(f[b"data"]) for _, f in server.client.xrange(s)] for s in ("out", "bad")
    )
    assert [p["id"] for p in out] == [0, 1, 2]
    assert [letter["event"] for letter in bad] == ['{"id": 9}']


def test_an_undelivered_prediction_is_never_checkpointed(server, consumer, rows):
    server.send("s", rows(0, 3))
    server.client.set("out", "not a stream")
    message = consumer.run(server.address("s"), "--output", server.address("out"), code=1)
    assert "WRONGTYPE" in message
    assert (server.pending("s"), consumer.saved()) == (3, 0)


def test_another_stream_is_refused_unless_explained(server, consumer, rows):
    server.send("s", rows(0, 5))
    consumer.run(server.address("s"), *QUICKLY)
    server.client.rename("s", "t")
    assert "--source-is moved" in consumer.run(server.address("t"), *QUICKLY, code=1)
    consumer.run(server.address("t"), *QUICKLY, "--source-is", "moved")
    assert consumer.saved() == 5
    server.client.xadd("u", {"data": json.dumps(rows(5, 6)[0])}, id="1-1")
    consumer.run(server.address("u"), *QUICKLY, "--source-is", "new")
    assert consumer.saved() == 6


def test_a_state_that_has_read_nothing_takes_any_source(server, consumer, rows):
    consumer.run(server.address("misspelt"), *QUICKLY)
    server.send("s", rows(0, 5))
    consumer.run(server.address("s"), *QUICKLY)
    assert consumer.saved() == 5


def test_a_replica_without_its_master_is_an_outage(server, consumer, rows):
    server.send("s", rows(0, 5))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server.client.config_set("replica-serve-stale-data", "no")
        server.client.replicaof(*silent.getsockname())
        process = consumer.start(server.address("s"), *OFTEN)
        wait_until(lambda: "Link with MASTER" in consumer.log)
        server.client.replicaof("NO", "ONE")
    wait_until(lambda: consumer.saved() == 5 or process.poll() is not None)
    process.terminate()
    assert process.wait() == 0


def test_a_full_server_is_drained(server, consumer, rows):
    server.client.xgroup_create("s", "streamnb", "0", mkstream=True)
    server.send("s", rows(0, 20))
    server.client.config_set("maxmemory", 1)
    assert "trying again" not in consumer.run(server.address("s"), *QUICKLY)
    assert (server.pending("s"), consumer.saved()) == (0, 20)


def test_a_wait_is_not_limited_by_the_socket_timeout(server, consumer, monkeypatch):
    """A blocking read is awaited with a limit of its own, longer than the server may block."""
    steps, pack, can_read = [], Connection.pack_commands, Connection.can_read

    def packing(connection, commands):
        steps.extend(("block", each[4] / 1000) for each in commands if "BLOCK" in each)
        return pack(connection, commands)

    def waiting(connection, timeout=0):
        steps.extend([("wait", timeout)] if timeout else [])
        return can_read(connection, timeout)

    monkeypatch.setattr(Connection, "pack_commands", packing)
    monkeypatch.setattr(Connection, "can_read", waiting)
    consumer.run(server.address("s"), *QUICKLY)
    assert steps
    for (first, block), (second, limit) in zip(steps[::2], steps[1::2], strict=True):
        assert (first, second) == ("block", "wait") and limit > block


def test_a_record_cannot_pass_for_the_servers_reply(server, consumer, rows):
    server.send("s", [{"id": "NOGROUP", "x": {}}])
    server.client.set("out", "not a stream")
    said = consumer.run(server.address("s"), *QUICKLY, "--output", server.address("out"), code=1)
    assert "trying again" not in said


@pytest.mark.skipif(not program("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize("name", ["redis-server", "valkey-server"])
def test_tls(new_redis, consumer, rows, tmp_path, name):
    certificate, key = certify(tmp_path)
    (port,) = free_ports(1)
    files = [
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-ca-cert-file",
        certificate,
    ]
    new_redis("--tls-port", port, *files, name=name).send("s", rows(0, 5))
    address = f"rediss://127.0.0.1:{port}?stream=s&ssl_certfile={certificate}&ssl_keyfile={key}"
    misnamed = f"{address.replace('127.0.0.1', 'localhost')}&ssl_ca_certs={certificate}"
    for refused in (address, misnamed):
        said = consumer.run(refused, *QUICKLY, code=1)
        assert ("verify failed" in said, "trying again" in said) == (True, False)
    for accepted in (
        misnamed + "&ssl_check_hostname=false",
        address + "&ssl_cert_reqs=none",
        address + f"&ssl_ca_certs={certificate}&ssl_ciphers=HIGH",
    ):
        consumer.run(accepted, *QUICKLY, "--source-is", "moved")
        assert consumer.saved() == 5


def test_passwords_appear_nowhere(new_redis, consumer, rows, monkeypatch):
    server = new_redis(password="hunter/2")
    server.send("s", [*rows(0, 3), {}])
    plain = server.address("s")
    said = [
        consumer.run(plain.replace("//", "//:hunter%2F2@"), *QUICKLY),
        consumer.run(plain + "&password=hunter/2", *QUICKLY),
        consumer.run(plain.replace("//", "//:hunter3@"), *QUICKLY, code=1),
        consumer.run(plain.replace("//", "//:hunter/2@"), *QUICKLY, code=2),
        consumer.run(plain.replace("//", "//:hunter#2@"), *QUICKLY, code=2),
        consumer.run(plain.replace("redis://", "redsi://:hunter@"), *QUICKLY, code=2),
        consumer.run(plain, plain.replace("//", "//:hunter@"), *QUICKLY, code=2),
        consumer.run(plain.replace("redis://", "redis:/:hunter@"), *QUICKLY, code=2),
    ]
    monkeypatch.setenv("STREAMNB_REDIS_PASSWORD", "hunter/2")
    said.append(consumer.run(plain, *QUICKLY))
    assert consumer.saved() == 4
    assert "hunter" not in "".join(said)
    files = [path for path in consumer.state.rglob("*") if path.is_file()]
    assert not any(b"hunter" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda address: [address.replace("stream=", "strem=")], "?stream=NAME"),
        (lambda address: [address + "&colour=red"], "colour"),
        (lambda address: [address + "&retry=3"], "retry"),
        (lambda address: [address + "&ssl_ca_certs=absent.pem"], "there is no absent.pem"),
        (lambda address: [address + "&encoding=none"], "encoding"),
        (lambda address: [address + "&claim_seconds=1"], "twice --checkpoint-seconds"),
        (lambda address: [address, "--output", address], "the source itself"),
    ],
)
def test_bad_addresses(consumer, change, message):
    address = f"redis://127.0.0.1:{free_ports(1)[0]}/0?stream=s"
    assert message in consumer.run(*change(address), *QUICKLY, code=2)


def test_lag_is_what_the_group_has_yet_to_read(consumer, server, rows, noted_lags):
    server.send("s", rows(0, 25))
    consumer.run(server.address("s"), "--checkpoint-events", 10, *QUICKLY)
    assert list(dict.fromkeys(noted_lags)) == [15, 5, 0]
