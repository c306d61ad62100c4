"""`streamnb serve`, through real sockets."""

import itertools
import json
import random
import resource
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from http.client import HTTPConnection

import httpx
import pytest
from brokers import PATIENCE, wait_until
from jsonschema import Draft202012Validator
from kill_repeatedly import content, synthetic_events, timed
from openapi_spec_validator import validate
from serving import scrape

from streamnb import MixedNB
from streamnb.consume import Handler, transports

JSON = {"Content-Type": "application/json"}
APP = "from streamnb.consume.transports.http import app\n"
# A disk whose syncs are counted, and which stalls for as long as a file exists.
STALLING = """
import os, time
def fsync(descriptor, sync=os.fsync):
    with open("syncs", "a") as file:
        file.write(".")
    while os.path.exists("stalled"):
        time.sleep(0.01)
    sync(descriptor)
os.fsync = fsync
"""


def saved(server):
    return Handler.restore(server.state).stats()


def begin_post(server, length, sent=b"", **headers):
    connection = HTTPConnection(*server.address, timeout=PATIENCE)
    connection.putrequest("POST", "/events")
    for name, value in {**JSON, "Content-Length": length, **headers}.items():
        connection.putheader(name, value)
    connection.endheaders(sent)
    return connection


def test_it_answers_and_learns_as_consume_does(serve, consumer, tmp_path):
    events = list(timed(synthetic_events(400, random.Random(0))))
    flags = ["--text", "body", "--top", 2, "--explain", 1, "--min-confidence", 0.6]
    flags += ["--positive", "a", "--threshold", 0.3, "--label-timeout", 90, "--default-label", "b"]
    server = serve(*flags)
    answers = [*map(server.send, events[:20]), *server.send(events[20:])]
    server.stop()
    (tmp_path / "events").write_text("\n".join(map(json.dumps, events)))
    consumer.run(tmp_path / "events", *flags)
    assert [answer is None for answer in answers] == ["x" not in event for event in events]
    assert list(filter(None, answers)) == consumer.predictions
    assert content(Handler.restore(server.state)) == content(consumer.handler)
    assert consumer.saved("defaulted") > 0


def test_what_was_answered_outlasts_kills_and_a_resend_is_learned_once(serve):
    """With snapshots and versions under way much of the time."""
    prelude = (
        "from streamnb.consume.store import keeper, store\n"
        "store.REPLAY_SECONDS, store._SNAPSHOT_SHARE, keeper.VERSION_SECONDS = 0.004, 1e9, 0.05"
    )
    ids, answered, unanswered = itertools.count(), [], []

    def events_of(identity):
        return {"id": identity, "x": {"n": identity % 7}}, {"id": identity, "y": "ab"[identity % 2]}

    def client(server):
        for identity in ids:
            try:
                for event in events_of(identity):
                    server.send(event)
            except httpx.TransportError:
                return unanswered.append(identity)
            answered.append(identity)

    for life in range(4):
        server = serve("--keep-models", 2, prelude=prelude)
        while unanswered:
            server.send(list(events_of(unanswered[-1])))
            answered.append(unanswered.pop())
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(client, server) for _ in range(8)]
            goal = len(answered) + 40 + 17 * life
            wait_until(lambda goal=goal: len(answered) >= goal, pause=0.001)
            server.kill()
        assert [each.result() for each in clients] == [None] * 8
        assert set(answered) <= Handler.restore(server.state)._learned.records.keys()
    server = serve()
    everything = range(next(ids))
    server.send([event for identity in everything for event in events_of(identity)])
    server.kill()
    handler = Handler.restore(server.state)
    assert sum(handler.model.class_counts.values()) == handler.stats()["learned"] == len(everything)


def test_requests_share_a_sync_and_overload_gets_503(serve, tmp_path, rows):
    server = serve(prelude=STALLING + APP + "app.MOST_REQUESTS = 20", cwd=tmp_path)
    server.send(rows(100, 101))
    (tmp_path / "stalled").touch()
    syncs = (tmp_path / "syncs").stat().st_size
    with ThreadPoolExecutor(30) as pool:
        futures = [pool.submit(server.post, event) for event in rows(0, 30)]
        try:
            for early in itertools.islice(as_completed(futures, PATIENCE), 10):
                assert (early.result().status_code, early.result().headers["Retry-After"]) == (
                    503,
                    "1",
                )
            assert server.client.get("/health").status_code == 200
            assert sum(future.done() for future in futures) == 10
        finally:
            (tmp_path / "stalled").unlink()
    assert sum(future.result().is_success for future in futures) == 20
    assert (tmp_path / "syncs").stat().st_size - syncs <= 3
    figures = scrape(server.url + "/metrics")
    assert (figures["learned_total"], figures["overloads_total"]) == (21, 10)


def test_bodies_in_hand_are_bounded_and_a_stalled_one_is_dropped(serve, rows):
    limits = "app.MAX_BODY_BYTES, app.BODIES_IN_HAND, app.BODY_SECONDS = 1000, 1, 1"
    server = serve("--max-body-bytes", 1000, prelude=APP + limits)
    stalled = [begin_post(server, 1000, b" " * 900) for _ in range(2)]
    assert sorted(each.getresponse().status for each in stalled) == [408, 503]
    begin_post(server, 1000, b" " * 900).close()
    wait_until(lambda: server.post(rows(0, 15)).is_success)
    assert "Traceback" not in server.log


def test_a_bad_event_fails_alone_and_teaches_nothing(serve, rows):
    server = serve("--classes", "a,b", "--max-event-bytes", 100)
    server.send(rows(0, 2))
    bad = {
        b"": (400, "not JSON"),
        b'[{"x": {}, "y": "a"}, ': (400, "not JSON"),
        b'{"x": {"n": "\xff"}}': (400, "not UTF-8"),
        b"[" * 100_000: (400, "nested too deeply" if sys.version_info < (3, 14) else "JSON"),
        b"7": (400, "must be an object"),
        b'{"y": "a"}': (400, 'needs "x"'),
        b'{"x": {"n": "many"}, "y": "a"}': (400, "'n' is not a finite number"),
        b'{"x": {}, "y": "c"}': (400, "not one of the classes"),
        b'{"x": {"c": "%s"}, "y": "a"}' % (b"c" * 100): (413, "--max-event-bytes"),
    }
    for body, (status, cause) in bad.items():
        response = server.client.post("/events", content=body, headers=JSON)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), body
    assert saved(server)["learned"] == 2

    events, causes = list(bad)[4:], [cause for _, cause in bad.values()][4:]
    for good in (b'{"x": {"n": 1}, "y": "a"}', b'{"x": {"n": NaN}, "y": "a"}'):
        body = b" [%s]" % b", ".join([good, *events, good])
        first, *errors, last = server.client.post("/events", content=body, headers=JSON).json()
        assert all(cause in error["error"] for cause, error in zip(causes, errors, strict=True))
        assert first.keys() == last.keys() == {"id", "prediction", "probabilities", "model"}
    assert saved(server)["learned"] == 6
    assert server.send([]) == []


def test_what_is_too_large_is_refused_before_it_is_read(serve):
    server = serve("--max-body-bytes", 50_000)
    response = begin_post(server, 10**12).getresponse()
    assert (response.status, b"--max-body-bytes" in response.read()) == (413, True)
    for body in (b" " * 3_000_000, iter([b" " * 20_000] * 3)):  # The second has no length.
        assert server.client.post("/events", content=body, headers=JSON).status_code == 413
    assert "10000 events" in server.post([0] * 10_001).json()["error"]
    with socket.create_connection(server.address, PATIENCE) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: " + b"x" * 70_000)
        assert b"headers are larger" in connection.recv(1000)
    assert scrape(server.url + "/metrics")["events_total"] == 0


def test_a_full_disk_never_gets_a_2xx(serve, rows):
    limit = 40_000
    server = serve(
        "--model",
        "mixed",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    for sent in range(0, limit, 50):
        if not (response := server.post(rows(sent, sent + 50))).is_success:
            break
    assert (response.status_code, "too large" in response.json()["error"]) == (503, True)
    assert server.process.wait() == 1
    assert "journal" in server.log.splitlines()[-1]
    assert saved(server)["learned"] == sent > 0
    server = serve()
    server.send(rows(0, sent + 50))
    assert saved(server)["learned"] == sent + 50


def test_sigterm_finishes_the_requests_in_flight(serve, rows, streamnb):
    server = serve()
    body = json.dumps(rows(0, 5)).encode()
    connection = begin_post(server, len(body), Expect="100-continue")
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    server.process.terminate()

    def is_closed():
        with suppress(ConnectionError), socket.create_connection(server.address):
            return False
        return True

    wait_until(is_closed)
    connection.send(body)
    assert len(json.load(connection.getresponse())) == 5
    assert server.process.wait() == 0
    assert not list(server.state.glob("journal*"))
    assert json.loads(streamnb("history", server.state, "--json"))["versions"][0]["learned"] == 5


def test_nothing_is_ready_before_recovery(serve, rows, tmp_path):
    server = serve()
    server.send(rows(0, 5))
    server.kill()
    (tmp_path / "stalled").touch()
    port, servers = server.address[1], []
    starting = threading.Thread(
        target=lambda: servers.append(serve("--port", port, prelude=STALLING, cwd=tmp_path))
    )
    starting.start()
    try:
        wait_until((tmp_path / "syncs").exists)
        with pytest.raises(httpx.ConnectError):
            httpx.get(server.url + "/health", trust_env=False)
    finally:
        (tmp_path / "stalled").unlink()
        starting.join()
    assert servers[0].client.get("/health").json() == {"status": "ready"}
    assert scrape(server.url + "/metrics")["learned_total"] == 5


def test_a_web_page_cannot_teach_the_model(serve, rows):
    server = serve()
    body, port = json.dumps(rows(0, 1)), server.address[1]

    def status(**headers):
        return server.client.post("/events", content=body, headers=headers).status_code

    assert status() == 415
    for kind in ("text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"):
        assert status(**{"Content-Type": kind}) == 415
    for host in ("shop.test", f"localhost.shop.test:{port}", "127.0.0.1.shop.test", ""):
        assert status(Host=host, **JSON) == 403
        assert server.client.get("/model", headers={"Host": host}).status_code == 403
    asking = {"Origin": "http://shop.test", "Access-Control-Request-Method": "POST"}
    response = server.client.options("/events", headers=asking)
    assert (response.status_code, "Access-Control-Allow-Origin" in response.headers) == (405, False)
    assert saved(server)["events"] == 0
    for host in ("localhost", f"LOCALHOST:{port}", f"[::1]:{port}", "[::1]", "127.0.0.1"):
        assert status(Host=host, **{"Content-Type": "Application/JSON; charset=utf-8"}) == 200


def test_a_token_guards_all_but_health(serve, rows):
    token = "open-sesame"
    server = serve(token=token)
    for wrong in (
        "",
        "Bearer",
        "Bearer open",
        f"Bearer {token}2",
        f"Basic {token}",
        token,
        b"Bearer \xff",
    ):
        server.client.headers = {"Authorization": wrong} if wrong else {}
        responses = [*map(server.client.get, ["/metrics", "/model", "/openapi.json", "/other"])]
        assert {each.status_code for each in [*responses, server.post(rows(0, 1))]} == {401}
        assert server.client.get("/health").status_code == 200
    server.client.headers = {"Authorization": f"bearer {token}", "Host": "models.test"}
    server.send(rows(0, 1))
    server.stop()
    assert saved(server)["events"] == 1
    assert token not in server.log
    files = [path for path in server.state.rglob("*") if path.is_file()]
    assert not any(token.encode() in path.read_bytes() for path in files)


def test_it_refuses_to_start_where_it_should_not(serve, streamnb, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_TOKEN", " ")
    other = ["serve", "--state", tmp_path / "other"]
    for host in ("0.0.0.0", ""):
        assert "set STREAMNB_TOKEN" in streamnb(*other, "--host", host, code=2)
    server = serve()
    assert "--port" in streamnb(*other, "--port", server.address[1], code=1)
    assert not (tmp_path / "other").exists()
    assert "in use" in streamnb("serve", "--state", server.state, "--port", 0, code=1)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, f"{transports.http.__name__}.server")
    monkeypatch.delattr(transports.http, "server")
    assert '".[serve]"' in streamnb(*other, code=1)


def test_the_routes_are_as_described(serve, streamnb, rows):
    server = serve("--explain", 2, "--min-rows", 2)
    events = [*rows(0, 6), {"id": 1, "y": "a"}, {"x": {}, "time": "2030-01-01"}]
    answers = server.send([*events, "bad"])
    assert server.client.get("/model").json() == json.loads(
        streamnb("inspect", server.state, "--json")
    )
    document = server.client.get("/openapi.json").json()
    validate(document)
    post = document["paths"].pop("/events")["post"]
    for part, sample in ((post["requestBody"], events), (post["responses"]["200"], answers)):
        schema = part["content"]["application/json"]["schema"]
        for each in (sample, sample[0], sample[6]):
            Draft202012Validator({**schema, "components": document["components"]}).validate(each)
    assert [server.client.get(path).status_code for path in document["paths"]] == [200] * 4
    assert server.client.get("/events").json() == {"error": "Method Not Allowed"}


def test_odd_labels_and_broken_text_still_make_json(serve, tmp_path):
    model = MixedNB()
    model.learn_one({"c": "\ud83d"}, (1, 2))
    model.learn_one({"c": "\x9b"}, True)
    model.save(tmp_path / "model")
    server = serve("--load", tmp_path / "model", "--explain", 1)
    answer = server.client.post("/events", content=rb'{"x": {"c": "\ud83d"}}', headers=JSON).json()
    assert (answer["prediction"], answer["reasons"][0]["value"]) == ("(1, 2)", "\ud83d")
    assert server.client.get("/model").json()["classes"] == {"(1, 2)": 1, "true": 1}


def test_a_consumer_finds_its_place_after_its_state_was_served(serve, consumer, tmp_path, rows):
    consumer.state = tmp_path / "state"
    (tmp_path / "events").write_text('{"id": "late", "x": {"n": 1}}\n')
    consumer.run(tmp_path / "events")
    server = serve()
    server.send({"id": "late", "y": "a"})
    server.kill()
    consumer.run(tmp_path / "events")
    assert (consumer.saved("events"), consumer.saved("learned")) == (2, 1)


def test_rows_time_out_while_no_request_comes(serve):
    server = serve("--label-timeout", "200ms", "--default-label", "fine")
    server.send({"id": 1, "x": {"n": 1}})
    wait_until(lambda: saved(server)["defaulted"] == 1)
    server.kill()
    server = serve()
    server.send({"id": 1, "y": "fraud"})
    assert server.client.get("/model").json()["classes"] == {"fraud": 1}


def test_sets_of_labels(serve):
    server = serve("--model", "multilabel")
    rows = [({"plan": "pro"}, ["sales", "vip"]), ({"plan": "free"}, [])] * 10
    answers = server.send([{"x": x, "y": y} for x, y in rows])
    assert [sorted(answer["prediction"]) for answer in answers[-2:]] == [["sales", "vip"], []]
    assert server.client.get("/model").json()["classes"] == {"sales": 10, "vip": 10}
    metrics = scrape(f"{server.url}/metrics")
    assert metrics["micro_f1"] > 0.7 and metrics["class_recall vip"] > 0.7
