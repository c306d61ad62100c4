"""Entries that a stream drops, and states that fall behind their group."""

import random
import shutil
import time

import pytest
from brokers import wait_until

from streamnb.consume.transports.addresses import Settings, open_source
from streamnb.consume.transports.base import Overheard
from streamnb.consume.transports.redis import BrokerSource
from streamnb.consume.transports.redis.ledger import GroupInfo, Ledger, StreamInfo

QUICKLY = ("--until-idle", "0", "--model", "mixed")


@pytest.fixture(params=["redis-server", "valkey-server"])
def server(new_redis, request):
    server = new_redis(name=request.param)
    if server.client.info()["redis_version"] < "7":
        pytest.skip("Redis keeps no counts before version 7")
    return server


def losses(consumer):
    return consumer.saved("lost"), consumer.saved("gaps")


def test_a_burst_that_overtakes_a_waiting_consumer_is_counted(server, consumer, rows):
    process = consumer.start(server.address("s"), "--checkpoint-seconds", 0.05)
    wait_until(lambda: server.client.exists("s"))
    for burst in (1, 2):
        server.send("s", rows(1000 * burst, 1000 * burst + 1000), maxlen=200)
        wait_until(lambda burst=burst: consumer.saved() == 200 * burst)
    process.terminate()
    assert process.wait() == 0
    assert consumer.log.count("800 entries were trimmed") == 2
    consumer.run(server.address("s"), "--until-idle", 0)
    assert losses(consumer) == (1600, 2)


def test_a_loss_is_counted_once_over_a_crash(server, consumer, rows, monkeypatch):
    server.send("s", rows(0, 5))
    consumer.run(server.address("s"), *QUICKLY)
    server.send("s", rows(5, 20), maxlen=4)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(BrokerSource, "confirm_ownership", lambda _: 1 / 0)
        consumer.run(server.address("s"), *QUICKLY, "--checkpoint-seconds", 600)
    assert "11 entries were trimmed" in consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (9, (11, 1))


def test_what_was_trimmed_before_the_group_began_is_no_loss(server, consumer, rows):
    server.send("s", rows(0, 20), maxlen=4)
    consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (4, (0, 0))


def test_a_newcomer_does_not_report_its_groups_old_loss(server, consumer, new_consumer, rows):
    for burst in (rows(0, 2), rows(2, 20)):
        server.send("s", burst, maxlen=4)
        consumer.run(server.address("s"), *QUICKLY)
    server.send("s", rows(20, 25))
    (newcomer := new_consumer("newcomer")).run(server.address("s"), *QUICKLY)
    assert (losses(consumer), newcomer.saved(), losses(newcomer)) == ((14, 1), 5, (0, 0))


def test_a_server_that_keeps_no_counts_tells_of_a_possible_gap():
    def audit(first):
        stream = StreamInfo(5, None, first, b"9-0", b"9-0")  # as Redis 6.2 describes it
        return Ledger(b"3-0").audit(stream, GroupInfo(b"3-0", None))

    assert audit(b"3-0") is None
    assert audit(b"5-0") == (None, "entries after 3-0 may have been trimmed before they were read")


def test_a_stream_made_anew_is_a_gap(server, consumer, rows):
    server.send("s", rows(0, 5))
    consumer.run(server.address("s"), *QUICKLY)
    server.client.delete("s")
    server.send("s", rows(5, 20))
    assert "made anew" in consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (20, (0, 1))
    assert consumer.handler._gauges(0)["last_gap_timestamp_seconds"] == pytest.approx(time.time())


class Member:
    """A source, and the host that adds up what it reads and reports."""

    def __init__(self, server, name):
        self.read, self.missed = 0, 0
        self.source = open_source(server.address("s"), Settings())
        self.source.start(name, self)
        self.source.seek(None)
        self.drain()

    def take(self, limit):
        payloads = [*self.source.read(limit, 0), *self.source.drain()]
        self.read += sum(not isinstance(each, Overheard) for each in payloads)
        self.source.acknowledge()

    def drain(self):
        self.take(100)
        while not self.source.ready:
            self.take(100)

    def lost(self, count, description):
        self.missed += count


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("members", [1, 2])
def test_every_entry_is_read_or_reported(server, members, seed):
    chance, added = random.Random(seed), 0
    group = [Member(server, f"member{number}") for number in range(members)]
    for _ in range(150):
        step, member = chance.random(), chance.choice(group)
        if step < 0.3:
            added += len(server.send("s", [{}] * chance.randrange(20), chance.choice([None, 0, 8])))
        elif step < 0.4 and members == 1:
            for entry, _ in server.client.xrange("s")[:: chance.randrange(3, 9)]:
                server.client.xdel("s", entry)
        elif step < 0.5:
            member.source.seek(member.source.cursor())
        else:
            member.take(chance.randrange(1, 10))
    for member in group:
        member.drain()
        member.source.close()
    lost = added - sum(member.read for member in group)
    # Each member may report a loss of the group's, but none can report more than there was.
    assert 0 < max(member.missed for member in group) <= lost <= sum(m.missed for m in group)


@pytest.fixture
def restore(server, consumer, rows):
    """Copies a state of 100 entries, and gives the function that puts the copy back."""
    server.send("s", rows(0, 100))
    consumer.run(server.address("s"), *QUICKLY)
    copy = shutil.copytree(consumer.state, consumer.state.with_name("copy"))

    def put_back():
        shutil.rmtree(consumer.state)
        copy.rename(consumer.state)
        consumer.output.unlink()

    server.send("s", rows(100, 300))
    consumer.run(server.address("s"), *QUICKLY)
    return put_back


def predicted(consumer):
    return [prediction["id"] for prediction in consumer.predictions]


@pytest.mark.parametrize("company", [False, True])
def test_a_restored_state_reads_what_it_lacks(server, consumer, rows, restore, company):
    restore()
    server.send("s", rows(300, 320))
    name = consumer.handler.position["consumer"]
    server.client.xreadgroup("streamnb", name, {"s": ">"}, 10)  # pending when the state was lost
    if company:
        server.client.xgroup_createconsumer("s", "streamnb", "idle")
    assert "read again" in consumer.run(server.address("s"), *QUICKLY, "--checkpoint-events", 30)
    assert "read again" not in consumer.run(server.address("s"), *QUICKLY)
    assert predicted(consumer) == list(range(100, 320))
    assert (server.pending("s"), losses(consumer)) == (0, (0, 0))


def test_a_restore_that_is_interrupted_goes_on(server, consumer, restore, monkeypatch):
    restore()
    acknowledge = BrokerSource.acknowledge
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(BrokerSource, "acknowledge", lambda source: acknowledge(source) or 1 / 0)
        consumer.run(server.address("s"), *QUICKLY, "--checkpoint-events", 30)
    consumer.run(server.address("s"), *QUICKLY)
    assert (predicted(consumer), losses(consumer)) == (list(range(100, 300)), (0, 0))


def test_a_cursor_of_the_first_release_is_restored_too(server, consumer, restore):
    restore()
    handler = consumer.handler
    cursor = {key: handler.position["cursor"][key] for key in ("last", "claimed")}
    handler.checkpoint(consumer.state, handler.position | {"cursor": cursor})
    for each in server.client.xinfo_consumers("s", "streamnb"):
        if b"acknowledged" in each["name"]:
            server.client.xgroup_delconsumer("s", "streamnb", each["name"])
    consumer.run(server.address("s"), *QUICKLY)
    assert (predicted(consumer), losses(consumer)) == (list(range(100, 300)), (0, 0))


@pytest.mark.parametrize("kept", [0, 50])
def test_a_restored_state_counts_what_is_gone(server, consumer, restore, kept):
    restore()
    server.client.xtrim("s", kept, approximate=False)
    for _ in range(2):
        consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (100 + kept, (200 - kept, 1))


def test_another_consumers_share_is_never_read(server, consumer, new_consumer, rows, restore):
    server.send("s", rows(300, 310))
    new_consumer("other").run(server.address("s"), *QUICKLY)
    consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (300, (0, 0))
    restore()
    assert "other consumers" in consumer.run(server.address("s"), *QUICKLY)
    assert (consumer.saved(), losses(consumer)) == (100, (200, 1))
