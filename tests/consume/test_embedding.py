"""`Handler.open`, two writers, pickles, and another model while it runs."""

import copy
import datetime
import json
import os
import pickle
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from brokers import wait_until
from kill_repeatedly import content, synthetic_events

from streamnb import AdaptiveNB, MixedNB, MultiLabelNB
from streamnb.consume import Handler, _handler
from streamnb.consume.store import journal, requests

EVENTS = synthetic_events(300, random.Random(0))
RED, GREEN = {"colour": "red"}, {"colour": "green"}
forking = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def text_model():
    return AdaptiveNB(kinds={"body": "text"})


def trained(red, green):
    model = MixedNB()
    model.learn_one(RED, red)
    model.learn_one(GREEN, green)
    return model


def feed(handler, events):
    return [handler.handle(event) for event in events]


def test_a_sync_outlasts_a_crash_whatever_form_the_events_had(tmp_path):
    handler = Handler.open(tmp_path, text_model())
    snapshot = (tmp_path / "checkpoint").read_bytes()
    day = datetime.datetime(2030, 1, 1)
    for number, event in enumerate(EVENTS):
        if "x" in event and number % 4 == 3:
            event = event | {
                "x": event["x"] | {"at": day, "n": np.float32(number), "d": Decimal("0.1")},
                "time": day,
            }
        handler.handle(
            [json.dumps, lambda e: json.dumps(e).encode(), dict, dict][number % 4](event)
        )
        for bad in [{"x": {"size": "large"}, "y": "a"}, "{"][: 2 * (number % 50 == 49)]:
            with pytest.raises(ValueError):
                handler.handle(bad)
    handler.sync({"offset": 300})
    expected = content(handler)
    handler.handle(EVENTS[0])
    handler._abandon()
    assert (tmp_path / "checkpoint").read_bytes() == snapshot
    with Handler.open(tmp_path, MixedNB()) as reopened:
        assert (content(reopened), reopened.position) == (expected, {"offset": 300})


def test_a_replay_repeats_the_query_of_an_event_that_was_then_refused(tmp_path, monkeypatch):
    with Handler.open(tmp_path, MixedNB(classes=["a"])) as handler:
        for event in ({"x": RED, "y": "z"}, json.dumps({"x": GREEN, "y": "z"}).encode()):
            with pytest.raises(ValueError, match="z"):
                handler.handle(event)
        handler.sync()
        asked = []
        monkeypatch.setattr(MixedNB, "predict_proba_one", lambda _, x: asked.append(x))
        assert Handler.restore(tmp_path).stats() == handler.stats()
        assert asked == [RED, GREEN]


@pytest.mark.parametrize(("position", "learned"), [(None, 2), (1, 1)])
def test_closing_saves_what_no_position_would_bring_again(tmp_path, position, learned):
    with Handler.open(tmp_path, MixedNB) as handler:
        handler.handle({"x": RED, "y": "a"})
        handler.sync(position)
        handler.handle({"x": RED, "y": "a"})
    assert Handler.restore(tmp_path).stats()["learned"] == learned
    for call in (handler.sync, lambda: handler.handle({"x": RED})):
        with pytest.raises(RuntimeError, match="closed"):
            call()


def test_options_are_saved_and_the_model_is_bounded(tmp_path):
    month = datetime.timedelta(days=30)
    Handler.open(tmp_path, MixedNB(), top=1, label_timeout=month, default_label="a").close()
    with Handler.open(tmp_path, MixedNB(), max_correctable=5) as handler:
        policy = handler._policy
        assert (policy.top, policy.label_timeout, policy.max_correctable) == (1, 30 * 86_400, 5)
        assert (policy.max_waiting, handler.model.max_vocabulary) == (10**7, 10**6)
        handler.model.alpha = 0.5
        handler.sync()
        assert Handler.restore(tmp_path).model.alpha == 0.5
    with pytest.raises(TypeError, match="half_life"):
        Handler.open(tmp_path, MixedNB(), half_life=3)
    Handler.open(tmp_path, MixedNB()).close()  # The failure has let go of the folder.


def test_a_tokenizer_function_comes_from_the_model_given(tmp_path):
    for _ in range(2):
        with Handler.open(tmp_path, MixedNB(kinds={"t": "text"}, tokenizer=str.split)) as handler:
            handler.handle({"x": {"t": "Two words"}, "y": "a"})
    with Handler.open(tmp_path, MixedNB, tokenizer=str.split) as handler:
        handler.replace_model(1)
        assert handler.model.class_counts == {"a": 1}


def test_events_that_are_never_synced_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr(_handler, "_MOST_UNSYNCED_BYTES", 1000)
    with Handler.open(tmp_path, text_model()) as handler:
        for event in EVENTS:
            handler._tick_due = 0
            handler.handle(event)
        assert len(handler._entries) < 30
        assert Handler.restore(tmp_path).stats()["events"] == 0
        handler.sync(300)
        assert content(Handler.restore(tmp_path)) == content(handler)


def test_a_sync_that_fails_can_be_tried_again(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with Handler.open(tmp_path, text_model()) as handler:
        feed(handler, EVENTS)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(journal.Segment, "append", full)
            handler.sync()
        handler.sync()
        assert content(Handler.restore(tmp_path)) == content(handler)


def test_a_folder_has_one_writer(tmp_path):
    with Handler.open(tmp_path, MixedNB()):
        with pytest.raises(ValueError, match=r"in use.*several workers.*streamnb serve"):
            Handler.open(tmp_path, MixedNB())
        copied = Handler.restore(tmp_path)
        with pytest.raises(ValueError, match="in use"):
            copied.checkpoint(tmp_path)


def test_a_copy_cannot_overwrite_what_was_journalled_since(tmp_path):
    handler = Handler.open(tmp_path, MixedNB())
    copied = Handler.restore(tmp_path)
    handler.handle({"x": RED, "y": "a"})
    handler.sync()
    handler._abandon()
    with pytest.raises(ValueError, match="another handler has written"):
        copied.checkpoint(tmp_path)


@forking
def test_a_forked_worker_cannot_write_to_its_parents_folder(tmp_path):
    with Handler.open(tmp_path, MixedNB()) as handler:
        if (child := os.fork()) == 0:
            try:
                handler.sync(1)
            except RuntimeError as error:
                os._exit("streamnb serve" not in str(error))
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("start", ["both new", "both restored", "second is late", "forked"])
def test_two_workers_never_overwrite_each_others_checkpoint(tmp_path, start):
    path, first, second = tmp_path / "saved", Handler(MixedNB()), Handler(MixedNB())
    if start in ("both restored", "forked"):
        first.checkpoint(path)
        second = Handler.restore(path) if start == "both restored" else copy.deepcopy(first)
    first.handle({"x": RED, "y": "a"})
    first.checkpoint(path)
    second = Handler(MixedNB()) if start == "second is late" else second
    with pytest.raises(ValueError, match=r"another handler.*several workers"):
        second.checkpoint(path)
    assert Handler.restore(path).stats()["learned"] == 1
    first.checkpoint(path)
    assert os.listdir(tmp_path) == ["saved"]


def test_the_checkpoint_of_a_finished_run_may_be_replaced(tmp_path):
    Handler(MixedNB()).checkpoint(tmp_path / "saved", 1)
    os.utime(tmp_path / "saved", (0, 0))
    Handler(MixedNB()).checkpoint(tmp_path / "saved", 2)
    assert Handler.restore(tmp_path / "saved").position == 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_pickled_handler_carries_on_as_if_unbroken(clone):
    unbroken, broken = (Handler(text_model(), max_waiting=20, top=2) for _ in "12")
    for start in range(0, 300, 60):
        before, broken = broken, clone(broken)
        before.handle({"x": {}, "y": "stray"})
        assert feed(broken, EVENTS[start : start + 60]) == feed(
            unbroken, EVENTS[start : start + 60]
        )
    assert content(broken) == content(unbroken)


@pytest.mark.parametrize("in_folder", [False, True])
def test_another_model_takes_over_the_waiting_rows_and_no_event_is_dropped(tmp_path, in_folder):
    handler = (lambda model: Handler.open(tmp_path, model) if in_folder else Handler(model))(
        trained("a", "b")
    )
    handler.handle({"id": "late", "x": RED})
    done = threading.Event()

    def work():
        answers = []
        while not done.is_set():
            answers.append(handler.handle({"x": RED})["prediction"])
        return answers

    with ThreadPoolExecutor() as pool:
        answers = pool.submit(work)
        wait_until(lambda: handler.stats()["events"] > 1)
        handler.replace_model(trained("c", "b"))
        events = handler.stats()["events"]
        wait_until(lambda: handler.stats()["events"] > events)
        done.set()
    assert sorted(answers.result()) == answers.result() and set(answers.result()) == {"a", "c"}
    assert handler.stats()["events"] == len(answers.result()) + 1
    handler.handle({"id": "late", "y": "c"})
    assert handler.model.class_counts == {"c": 2, "b": 1}
    if in_folder:
        assert Handler.restore(tmp_path).model.classes_ == ["c", "b"]
        handler.replace_model(1)
        assert handler.model.classes_ == ["a", "b"]
        handler.close()


def test_another_model_is_not_saved_ahead_of_the_position(tmp_path):
    with Handler.open(tmp_path, trained("a", "b")) as handler:
        handler.sync(0)
        handler.handle({"id": 1, "x": RED})
        handler.replace_model(trained("c", "b"))
        assert Handler.restore(tmp_path).stats()["events"] == 0
        handler.sync(1)
        assert content(Handler.restore(tmp_path)) == content(handler)


def test_restore_reaches_a_running_server_which_drops_no_request(serve, streamnb, tmp_path):
    trained("a", "b").save(tmp_path / "old")
    trained("c", "b").save(tmp_path / "new")
    server = serve("--load", tmp_path / "old")
    server.send({"id": "late", "x": RED})
    with ThreadPoolExecutor() as pool:
        said, sent = pool.submit(streamnb, "restore", server.state, tmp_path / "new"), 1
        while not said.done():
            server.send({"id": (sent := sent + 1), "x": GREEN})
    assert "now has version 3" in said.result()
    assert "those kept are: 1, 2, 3" in streamnb("restore", server.state, 9, code=1)
    assert server.send([{"id": "late", "y": "c"}, {"x": RED, "id": 0}])[1]["model"] == 3
    server.kill()
    saved = Handler.restore(server.state)
    assert (saved.model.class_counts, saved.stats()["waiting"]) == ({"c": 2, "b": 1}, sent)
    assert not list(server.state.glob("request*"))


def test_restore_reaches_a_running_consumer(consumer, streamnb, tmp_path):
    (tmp_path / "events").write_text(json.dumps({"id": 1, "x": RED}) + "\n")
    trained("c", "b").save(tmp_path / "new")
    consumer.start(tmp_path / "events", "--follow", "--checkpoint-seconds", 0.05)
    wait_until(lambda: consumer.saved() == 1)
    assert "1 waiting row" in streamnb("restore", consumer.state, tmp_path / "new")
    with open(tmp_path / "events", "a") as file:
        file.write(json.dumps({"id": 1, "y": "c"}) + "\n")
    wait_until(lambda: consumer.saved() == 2)
    assert consumer.handler.model.class_counts == {"c": 2, "b": 1}


def test_a_request_that_nobody_takes_is_withdrawn(streamnb, tmp_path, monkeypatch):
    monkeypatch.setattr(requests, "PATIENCE", 0)
    with Handler.open(tmp_path, trained("a", "b")):
        assert "nothing has changed" in streamnb("restore", tmp_path, 1, code=1)
        assert not list(tmp_path.glob("request*"))


def test_the_library_names_no_flag():
    import streamnb.consume

    for path in Path(streamnb.consume.__file__).parent.rglob("*.py"):
        assert not re.findall(r"--[a-z][a-z-]+", path.read_text()), path


def test_a_model_that_is_unlike_the_folders_is_told(tmp_path, caplog):
    def told(model, **options):
        caplog.clear()
        Handler.open(tmp_path, model, **options).close()
        return caplog.text

    assert told(AdaptiveNB()) == told(AdaptiveNB()) == ""
    assert "has AdaptiveNB, not MixedNB" in told(MixedNB())
    assert "has tenant=None, not 'customer'" in told(AdaptiveNB(tenant="customer"))
    assert told(AdaptiveNB(), tenant="customer") == told(AdaptiveNB(tenant="customer")) == ""
    assert "has tenant='customer', not None" in told(AdaptiveNB())


@pytest.mark.parametrize("tenant", [None, "who"])
@pytest.mark.parametrize("position", [None, 1])
def test_the_next_sync_saves_what_the_model_is_taught_directly(tmp_path, tenant, position):
    model, x = AdaptiveNB(tenant=tenant, max_vocabulary=99), {"plan": "pro", "who": "ann"}
    (other := model.clone()).learn_one(x, "c")
    for change in (
        lambda model: model.learn_one(x, "a"),
        lambda model: model.learn_many([x, x], ["a", "b"]),
        lambda model: model.unlearn_one(x, "a"),
        lambda model: model.merge(other),
    ):
        handler = Handler.open(tmp_path, model)
        snapshot = (tmp_path / "checkpoint").read_bytes()
        list(map(handler.handle, ({"id": 1, "x": {"n": 1}, "y": y} for y in "ab")))
        handler.sync(position)
        assert (tmp_path / "checkpoint").read_bytes() == snapshot  # Events need only the journal.
        change(handler.model)
        handler.sync(position)
        handler._abandon()
        assert Handler.restore(tmp_path).model.to_bytes() == handler.model.to_bytes()


@pytest.mark.parametrize("kind", [MixedNB, AdaptiveNB, MultiLabelNB])
def test_a_method_that_was_bound_before_the_folder_opened_is_saved_too(tmp_path, kind):
    model, y = kind(), ["a"] if kind is MultiLabelNB else "a"
    learn, learn_many, unlearn = model.learn_one, model.learn_many, model.unlearn_one
    steps = (learn, {"n": 1}, y), (learn_many, [{"n": 2}], [y]), (unlearn, {"n": 1}, y)
    with Handler.open(tmp_path, model) as handler:
        for (call, *given), count in zip(steps, (1, 2, 1), strict=True):
            call(*given)
            handler.sync()
            assert Handler.restore(tmp_path).model.class_counts == {"a": count}
