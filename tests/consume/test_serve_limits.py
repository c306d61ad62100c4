"""`streamnb serve` with other clients, and with those that are idle, slow or greedy."""

import gzip
import json
import resource
import shutil
import socket
import subprocess
import tracemalloc
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from brokers import PATIENCE, wait_until

from streamnb import MixedNB
from streamnb.consume import Handler
from streamnb.consume.transports.http.arrays import split

JSON = {"Content-Type": "application/json"}
HTTP = "from streamnb.consume.transports.http import app, connection\n"
HEAD = b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def request(body, headers=b""):
    return HEAD + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def connect(server, sent=b""):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(PATIENCE)
    client.connect(server.address)
    client.sendall(sent)
    return client


def until_closed(client):
    data = b""
    with client, suppress(ConnectionResetError):
        while more := client.recv(2**16):
            data += more
    return data


@pytest.mark.parametrize("program", ["javac", "curl"])
def test_a_client_that_offers_http_2_is_served(serve, rows, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    server, bodies = serve(), [json.dumps(rows(0, 1)[0]), json.dumps(rows(1, 2000))]
    url = server.url + "/events"
    commands = [["java", Path(__file__).with_name("PostEvents.java"), url, *bodies]]
    if program == "curl":
        curl = ["curl", "-sS", "--noproxy", "*", "--http2", "-w", "\n", url, "--json"]
        commands = [[*curl, body] for body in bodies]
    outputs = [subprocess.run(each, capture_output=True, check=True).stdout for each in commands]
    one, many = map(json.loads, b"".join(outputs).splitlines())
    assert (one["id"], len(many), Handler.restore(server.state).stats()["learned"]) == (
        0,
        1999,
        2000,
    )


def test_requests_after_a_declined_upgrade_are_read_in_order(serve):
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    chunked = HEAD + offer + b'Transfer-Encoding: chunked\r\n\r\nf\r\n{"id":2,"x":{}}\r\n0\r\n\r\n'
    last = request(b'{"id":3,"x":{}}', b"Connection: close\r\n")
    said = until_closed(connect(serve(), request(b'{"id":1,"x":{}}', offer) + chunked + last))
    assert said.count(b"200 OK") == 3
    assert said.index(b'"id":1') < said.index(b'"id":2') < said.index(b'"id":3')


def test_a_compressed_body_gets_415(serve):
    body, headers = gzip.compress(b'{"x": {}}'), JSON | {"Content-Encoding": "gzip"}
    response = serve().client.post("/events", content=body, headers=headers)
    assert (response.status_code, "compressed" in response.json()["error"]) == (415, True)


def test_idle_connections_leave_descriptors_for_the_state(serve, rows):
    server = serve(
        prelude="from streamnb.consume.store import store; store.REPLAY_SECONDS = 0",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    with ExitStack() as stack:
        starts = [b"", b"POST /ev", HEAD + b"Content-Length: 9\r\n\r\n"] * 100
        idle = [stack.enter_context(connect(server, start)) for start in starts]
        for number in range(5):
            server.send(rows(number, number + 1))
        assert until_closed(idle[0]) == b""
    server.stop()
    assert "Traceback" not in server.log and "failed" not in server.log


def test_a_connection_that_never_finishes_its_request_is_closed(serve):
    server = serve(prelude=HTTP + "app.BODY_SECONDS = connection.STALL_SECONDS = 0.2")
    starts = [b"", b"POST /ev", HEAD + b"Content-Length: 9\r\n\r\n", request(b'{"x":{}}') + b"GET"]
    silent, partial, bodiless, second = map(until_closed, [connect(server, s) for s in starts])
    assert (silent, partial, bodiless[9:12], second[9:12]) == (b"", b"", b"408", b"200")


def test_a_request_without_its_body_does_not_hold_up_a_stop(serve):
    server = serve(prelude=HTTP + "app.BODY_SECONDS, connection.LAST_SECONDS = 1e6, 0.1")
    client = connect(server, HEAD + b"Expect: 100-continue\r\nContent-Length: 9\r\n\r\n")
    assert client.recv(100).startswith(b"HTTP/1.1 100")
    server.process.terminate()
    assert (server.process.wait(PATIENCE), until_closed(client)) == (0, b"")


@pytest.fixture
def many_classes(tmp_path):
    model = MixedNB()
    for number in range(1000):
        model.learn_one({"n": number}, f"class {number}")
    model.save(tmp_path / "model")
    return "--load", tmp_path / "model"


def test_an_answer_too_large_is_refused_before_anything_is_learned(serve, many_classes):
    server = serve(*many_classes)
    response = server.post([{"x": {"n": 1}, "y": "class 1"}] * 10_000)
    assert (response.status_code, "--top" in response.json()["error"]) == (413, True)
    labels = [{"id": number, "y": "class 1"} for number in range(10_000)]
    assert server.send(labels) == [None] * 10_000
    server.stop()
    assert Handler.restore(server.state).stats()["learned"] == 0
    assert len(serve("--top", 1).send([{"x": {}}] * 2000)) == 2000


def test_an_array_cannot_grow_its_own_answer_without_end(serve):
    server = serve("--model", "mixed", prelude=HTTP + "app.ANSWER_BODIES = 0.02")
    answers = server.send([{"x": {}, "y": number} for number in range(500)])
    assert "probabilities" in answers[50] and "send this event again" in answers[-1]["error"]


def test_answers_that_are_not_read_count_as_load_until_their_client_is_dropped(serve, many_classes):
    server = serve(*many_classes, prelude=HTTP + "app.BODIES_IN_HAND = 2")
    events = [{"x": {}}] * 450  # Their answers take 8 MB, and may take 15.
    with connect(server, request(json.dumps(events).encode())) as deaf:
        assert deaf.recv(12).endswith(b"200")
        assert server.post(events).status_code == 503
        assert server.post(events[0]).status_code == 200
    wait_until(lambda: server.post(events).is_success)
    server.stop()
    server = serve(prelude=HTTP + "app.BODIES_IN_HAND, connection.STALL_SECONDS = 2, 0.5")
    with connect(server, request(json.dumps(events).encode())) as deaf:
        assert deaf.recv(12).endswith(b"200")
        wait_until(lambda: server.post(events).is_success, pause=0.1)


@pytest.mark.parametrize("item", [b"0", b"[]", b"NaN"])
def test_a_long_array_is_refused_in_little_memory(item):
    body = b"[%s]" % b",".join([item] * 500_000)
    assert len(split(b"[%s]" % b",".join([b"[0,0]"] * 100), 100)) == 100
    tracemalloc.start()
    try:
        with pytest.raises(OverflowError, match="100 events"):
            split(body, 100)
        assert tracemalloc.get_traced_memory()[1] < 3 * len(body)
    finally:
        tracemalloc.stop()


def test_the_items_of_an_array_are_kept_as_they_came():
    items = [b"111", b"NaN", b'{"NaN": -Infinity}', b"111", rb'"\ud83d \\ud"', b"[NaN , 111]"]
    assert split(b"\xef\xbb\xbf [ %s ]" % b" ,\n".join(items), 10) == items
