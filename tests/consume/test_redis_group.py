"""Several members of a group with late labels, and a primary that fails over."""

import json
import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest
from brokers import wait_until

OFTEN = ("--checkpoint-seconds", 0.05, "--checkpoint-events", 50, "--model", "mixed")


def late(count, delay):
    for i in range(count + delay):
        if i < count:
            yield {"id": i, "x": {"n": i % 7}}
        if i >= delay:
            yield {"id": i - delay, "y": "ab"[i % 2]}


def total(members, name):
    return sum(member.saved(name) or 0 for member in members)


def test_each_late_label_reaches_the_member_that_holds_its_row(server, new_consumer):
    members = [new_consumer("first"), new_consumer("second")]
    processes = [member.start(server.address("s"), *OFTEN) for member in members]
    for number, member in enumerate(members):
        wait_until(lambda m=member, n=number: server.send("s", [{"x": {}}]) and m.predictions)
    corrections = [{"id": i, "y": y} for i in range(100) for y in "cd"]
    events = [*late(3000, 500), *corrections]
    server.send("s", events[:3000])
    wait_until(lambda: members[0].saved("waiting") or members[0].saved("learned"))
    processes[0].kill()  # It must catch up on what the other was dealt meanwhile.
    processes[0].wait()
    server.send("s", events[3000:5000])
    members[0].start(server.address("s"), *OFTEN)
    server.send("s", events[5000:])

    def counts():
        models = [member.handler.model for member in members]
        return [sum(model.class_counts.get(y, 0) for model in models) for y in "abcd"]

    wait_until(lambda: counts() == [1450, 1450, 0, 100])
    assert min(member.saved("learned") for member in members) > 0
    assert [total(members, name) for name in ("learned", "waiting", "unmatched")] == [3000, 0, 0]
    assert [member.dead_letters for member in members] == [[], []]


def test_a_row_that_another_member_got_again_with_its_label_stops_waiting(server, consumer):
    server.send("s", [{"id": 1, "x": {"n": 1}}, {"id": 2, "x": {"n": 2}}])
    consumer.run(server.address("s"), "--until-idle", 0)
    server.send("s", [{"id": 1, "x": {"n": 1}, "y": "a"}, "bad", {"id": 2, "y": "b"}])
    server.client.xreadgroup("streamnb", "other", {"s": ">"})
    consumer.run(server.address("s"), "--until-idle", 0)
    assert consumer.handler.model.class_counts == {"b": 1}
    assert [consumer.saved(name) for name in ("events", "waiting", "refused")] == [2, 0, 0]


def test_entries_that_were_skipped_on_purpose_stay_unread(server, consumer):
    server.send("s", [{"id": 1, "x": {"n": 1}}])
    consumer.run(server.address("s"), "--until-idle", 0)
    server.send("s", [{"id": 1, "y": "a"}])
    server.client.xgroup_setid("s", "streamnb", "$")
    consumer.run(server.address("s"), "--until-idle", 0)
    assert consumer.saved("waiting") == 1


class Endpoint(socketserver.ThreadingTCPServer):
    """As a name in DNS does, it leads new connections to the primary and leaves old ones be."""

    daemon_threads = True
    primary = None

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.primary)) as server:
            other = {client: server, server: client}
            while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.mark.parametrize("role", ["source", "sink"])
def test_a_failover_is_followed(new_redis, consumer, rows, tmp_path, role):
    quick = "--repl-diskless-sync-delay", 0
    old = new_redis(*quick, "--dbfilename", "old.rdb")
    new = new_redis(*quick, "--dbfilename", "new.rdb", "--replicaof", "127.0.0.1", old.port)
    wait_until(lambda: new.client.info("replication")["master_link_status"] == "up")
    with Endpoint(("127.0.0.1", 0), None) as endpoint:
        endpoint.primary = old.port
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        address = f"redis://127.0.0.1:{endpoint.server_address[1]}/0?stream=s"

        def send(server, events):
            if role == "source":
                return server.send("s", events)
            with open(tmp_path / "e", "a") as file:
                file.writelines(json.dumps(event) + "\n" for event in events)

        send(old, rows(0, 20))
        flags = [address] if role == "source" else [tmp_path / "e", "--follow", "--output", address]
        consumer.start(*flags, *OFTEN)
        wait_until(lambda: consumer.saved() == 20 and (role == "sink" or not old.pending("s")))
        old.client.execute_command("FAILOVER", "TO", "127.0.0.1", new.port)
        wait_until(lambda: old.client.info("replication")["master_failover_state"] == "no-failover")
        assert new.client.info("replication")["role"] == "master"
        endpoint.primary = new.port
        send(new, rows(20, 40))
        wait_until(lambda: consumer.saved() == 40 and (role == "sink" or not new.pending("s")))
        endpoint.shutdown()
    assert (new.client.xlen("s"), consumer.saved("learned"), consumer.saved("gaps")) == (40, 40, 0)


def test_an_edit_that_another_member_got_is_made_here_too(server, consumer):
    server.send("s", [{"id": i, "x": {"n": i}, "y": "ab"[i % 2]} for i in range(4)])
    consumer.run(server.address("s"), "--until-idle", 0)
    server.send("s", [{"erase": 0}, {"rename": {"a": "c"}}, {"id": 1, "y": "a"}])
    server.client.xreadgroup("streamnb", "other", {"s": ">"})
    consumer.run(server.address("s"), "--until-idle", 0)
    assert consumer.handler.model.class_counts == {"c": 2, "b": 1}
    assert consumer.predictions[-1] == {"id": 0, "erasure": "complete"}
