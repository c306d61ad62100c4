import asyncio
import datetime
import doctest
import json
import math
import os
import random
import signal
import threading
from collections import Counter

import numpy as np
import pytest

import streamnb
from streamnb import MixedNB, MultinomialNB
from streamnb.consume import Handler
from streamnb.consume.handler import recent as _recent

RED, GREEN = {"colour": "red"}, {"colour": "green"}


def fed(*events, model=None, **options):
    handler = Handler(MixedNB() if model is None else model, **options)
    for event in events:
        handler.handle(event)
    return handler


def counts(handler, *names):
    return tuple(handler.stats()[name] for name in names)


def test_the_docstring_example():
    (test,) = doctest.DocTestFinder(recurse=False).find(Handler, globs={"Handler": Handler})
    assert doctest.DocTestRunner().run(test) == (0, 6)


def test_a_row_is_predicted_before_it_is_learned():
    handler = fed({"x": RED, "y": "a"}, {"x": RED, "y": "a"}, {"x": GREEN, "y": "b"})
    assert handler.handle(b'{"id": "k", "x": {"colour": "red"}, "y": "b"}') == {
        "id": "k",
        "prediction": "a",
        "probabilities": pytest.approx({"a": 9 / 11, "b": 2 / 11}),
    }
    loss = (-2 * math.log(1e-15) - math.log(2 / 11)) / 4  # an abstention and a new class
    assert counts(handler, "learned", "accuracy", "log_loss") == pytest.approx((4, 0.25, loss))


def test_a_late_label_scores_the_prediction_made_then():
    handler = fed({"x": RED, "y": "a"}, {"id": 7, "x": GREEN}, *[{"x": GREEN, "y": "b"}] * 5)
    hits = handler.stats()["accuracy"] * 6
    assert handler.model.predict_one(GREEN) == "b"
    assert handler.handle({"id": "7", "y": "b"}) is None
    assert handler.stats()["accuracy"] * 7 == pytest.approx(hits)
    assert (handler.model.class_counts, *counts(handler, "waiting")) == ({"a": 1, "b": 6}, 0)


@pytest.mark.parametrize("repeat_row", [False, True])
def test_case_20_correcting_three_times_is_one_change(repeat_row):
    start = [{"x": RED, "y": "spam"}, {"x": GREEN, "y": "ham"}]
    correction = {"id": 7, "y": "ham", **({"x": RED} if repeat_row else {})}
    handler = fed(*start, {"id": 7, "x": RED, "y": "spam"}, *[correction] * 3)
    direct = fed(*start, {"x": RED, "y": "ham"})
    assert handler.model.class_counts == {"spam": 1, "ham": 2}
    assert handler.model.predict_proba_one(RED) == direct.model.predict_proba_one(RED)
    assert counts(handler, "corrections", "duplicates") == (1, 2)
    scores = ("learned", "accuracy", "recent_accuracy", "log_loss")
    assert counts(handler, *scores) == pytest.approx(counts(direct, *scores))


def test_corrections_under_half_life_remove_the_aged_row(tmp_path):
    rng = random.Random(1)
    handler, history = Handler(MixedNB(half_life=20)), []
    for identity in range(120):
        x, y = {"n": rng.random(), "colour": rng.choice("rgb")}, rng.choice("ab")
        if identity % 3 == 2:
            entry = rng.choice([entry for entry in history if entry["counts"]])
            entry["counts"] = False
            identity, x, y = entry["id"], entry["x"], {"a": "b", "b": "a"}[entry["y"]]
            handler.handle({"id": identity, "y": y})
        else:
            handler.handle({"id": identity, "x": x, "y": y})
        history.append({"id": identity, "x": x, "y": y, "counts": True})
        if len(history) == 60:
            handler.checkpoint(tmp_path)
            handler = Handler.restore(tmp_path)
    expected = MixedNB()
    for age, entry in enumerate(reversed(history)):
        if entry["counts"]:
            expected.learn_one(entry["x"], entry["y"], w=0.5 ** (age / 20))
    assert handler.model.class_counts == pytest.approx(expected.class_counts)
    probe = {"n": 0.3, "colour": "r"}
    assert handler.model.predict_proba_one(probe) == pytest.approx(
        expected.predict_proba_one(probe)
    )


def test_a_row_that_has_faded_away_can_still_be_corrected():
    others = [{"x": GREEN, "y": "b"}] * 3000
    handler = fed({"id": 1, "x": RED, "y": "a"}, *others, model=MixedNB(half_life=1))
    handler.handle({"id": 1, "y": "c"})
    assert handler.model.class_counts["c"] == pytest.approx(1)
    assert handler.model.class_counts.get("a", 0) < 1e-100


def test_a_refused_correction_leaves_the_first_label():
    handler = fed({"id": 1, "x": RED, "y": "a"}, model=MixedNB(priors={"a": 0.5, "b": 0.5}))
    with pytest.raises(ValueError, match="z"):
        handler.handle({"id": 1, "y": "z"})
    assert handler.model.class_counts == {"a": 1}
    handler.handle({"id": 1, "y": "b"})
    assert handler.model.class_counts == {"b": 1}


def test_repeated_events_are_answered_but_learned_once():
    events = [
        {"id": 1, "x": {"a": 1.5, "b": math.nan}, "y": "p"},
        {"id": 2, "x": {"a": 2, "c": "u"}},
        {"id": 2, "y": "q"},
    ]
    handler = fed(*events, *events, {"id": 2, "x": {"c": "u", "a": 2.0}, "y": "q"})
    assert handler.model.class_counts == {"p": 1, "q": 1}
    assert counts(handler, "predictions", "duplicates", "waiting") == (5, 4, 0)


def test_an_id_used_for_another_row_is_another_row():
    handler = fed({"id": 1, "x": RED, "y": "a"}, {"id": 1, "x": GREEN, "y": "a"})
    handler.handle({"id": 1, "y": "b"})
    assert handler.model.class_counts == {"a": 1, "b": 1}
    assert handler.model.predict_one(GREEN) == "b"


def test_a_label_may_overtake_its_row():
    handler = fed({"id": 1, "y": "a"}, {"id": 1, "y": "b"})
    assert (handler.model.class_counts, *counts(handler, "unmatched")) == ({}, 1)
    assert handler.handle({"id": 1, "x": RED})["prediction"] is None
    assert (handler.model.class_counts, *counts(handler, "unmatched", "waiting")) == (
        {"b": 1},
        0,
        0,
    )


def test_the_oldest_rows_expire():
    handler = fed(*({"id": i, "x": RED} for i in range(10)), max_waiting=3)
    handler.handle({"id": 6, "y": "a"})
    handler.handle({"id": 7, "y": "b"})
    assert handler.model.class_counts == {"b": 1}
    assert counts(handler, "waiting", "expired", "unmatched") == (2, 7, 1)


def test_large_rows_expire_sooner(monkeypatch):
    monkeypatch.setattr(_recent, "MEMORY_BYTES", 3500)
    handler = fed(*({"id": i, "x": {"note": "x" * 1000}} for i in range(10)))
    assert counts(handler, "waiting", "expired") == (3, 7)


def test_the_state_stops_growing(tmp_path):
    handler, sizes = Handler(MixedNB(), max_waiting=20, max_correctable=20), []
    for start in (10_000, 20_000):
        for i in range(start, start + 3000, 3):
            handler.handle({"id": i, "x": RED, "y": "a"})
            handler.handle({"id": i + 1, "x": RED})
            handler.handle({"id": i + 2, "y": "a"})
        handler.checkpoint(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)
    assert sizes[1] <= sizes[0] + 50


def test_recent_accuracy_covers_the_last_thousand_labels():
    handler = fed(*[{"x": {}, "y": "a"}] * 2000, *[{"x": {}, "y": "b"}] * 250)
    assert counts(handler, "accuracy", "recent_accuracy") == (1999 / 2250, 0.75)


def test_unsure_below_a_confidence_or_before_enough_rows():
    start = [{"x": RED, "y": "a"}, {"x": RED, "y": "a"}, {"x": GREEN, "y": "b"}]
    handler = fed(*start, min_confidence=0.8)
    assert handler.handle({"x": RED})["prediction"] == "a"
    answer = handler.handle({"x": {}})
    assert (answer["prediction"], answer["unsure"]) == (None, True)
    assert answer["probabilities"]["a"] == pytest.approx(2 / 3)

    handler = Handler(handler.model, min_rows=4)  # The model's own three rows count.
    assert handler.handle({"x": RED, "y": "a"})["unsure"]
    assert "unsure" not in handler.handle({"x": RED})


def test_a_kept_row_is_a_faithful_copy(tmp_path):
    def row():
        return {
            "tags": {"p", "q"},
            "bag": Counter("aab"),
            "array": np.array([1, 0, 2]),
            "number": np.float32(0.5),
            ("pair", 1): 10**30,
        }

    x = row()
    handler = fed({"id": 1, "x": x})
    x["bag"].clear()
    handler.checkpoint(tmp_path)
    handler = Handler.restore(tmp_path)
    handler.handle({"id": 1, "y": "a"})
    expected = MixedNB()
    expected.learn_one(row(), "a")
    assert handler.model.joint_log_likelihood(row()) == expected.joint_log_likelihood(row())


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (b"{", "not JSON"),
        (b'{"x": {"c": "\xe9"}}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"id": 5, "x": {"n": %s}}' % (b"[" * 600 + b"]" * 600), "'n'"),
        ("[1]", "must be an object"),
        ({}, 'needs "x"'),
        ({"id": 1}, 'needs "x"'),
        ({"y": "a"}, 'needs "x"'),
        ({"x": 3, "y": "a"}, '"x" must be an object'),
        ({"x": {}, "y": {"a": 1}}, '"y" must be'),
        ({"x": {}, "y": math.inf}, '"y" must be'),
        ({"id": {}, "x": {}}, '"id" must be'),
        ({"id": "i" * 1001, "x": {}}, "limit is 1000"),
        (b'{"id": "\\ud83d", "x": {}}', "surrogate"),
        ({"id": 5, "x": {"new": 1, "n": "oops"}, "y": "z"}, "'n'"),
        ({"id": 5, "x": {"n": 10**400}, "y": "z"}, "'n'|too large"),
        ({"id": 5, "x": {"when": datetime.date(2020, 1, 1)}, "y": "z"}, "date"),
    ],
)
def test_a_bad_event_changes_nothing(event, message):
    handler = fed({"x": {"n": 1}, "y": "a"})
    model, stats = handler.model.to_bytes(), handler.stats()
    with pytest.raises((ValueError, TypeError), match=message):
        handler.handle(event)
    assert handler.model.to_bytes() == model
    assert handler.stats() == stats | {"events": 2, "refused": 1}


@pytest.mark.parametrize("blank", [None, "", " ", math.nan])
def test_a_blank_label_is_no_label(blank):
    handler = fed(json.dumps({"id": 1, "x": {"n": math.nan}, "y": blank}))
    assert (handler.model.class_counts, *counts(handler, "waiting")) == ({}, 1)


@pytest.mark.parametrize("options", [{"max_waiting": -1}, {"min_confidence": 2}, {"min_rows": 0.5}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Handler(MixedNB(), **options)


def test_threads_and_tasks_lose_nothing_and_checkpoints_are_consistent(tmp_path):
    handler = Handler(MultinomialNB())

    def work(name):
        for i in range(500):
            handler.handle({"id": f"{name}{i}", "x": "some words"})
            handler.handle({"id": f"{name}{i}", "y": name})

    async def save_meanwhile(threads):
        while any(thread.is_alive() for thread in threads):
            await asyncio.to_thread(handler.checkpoint, tmp_path)
            saved = Handler.restore(tmp_path)
            learned, waiting, predictions = counts(saved, "learned", "waiting", "predictions")
            assert sum(saved.model.class_counts.values()) == learned == predictions - waiting

    threads = [threading.Thread(target=work, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    asyncio.run(save_meanwhile(threads))
    assert handler.model.class_counts == dict.fromkeys("abcd", 500)


def delayed(handler, delay, start=0):
    for i in range(start, start + 500):
        handler.handle({"id": i, "x": {"n": i % 5}})
        if i - delay >= start:
            handler.handle({"id": i - delay, "y": "ab"[i % 2]})
    return handler.model.label_delay


def test_label_delay_follows_the_observed_delay_even_in_a_saved_model():
    handler = Handler(streamnb.AdaptiveNB())
    assert delayed(handler, 40) == pytest.approx(40, rel=0.1)
    assert delayed(Handler(streamnb.from_bytes(handler.model.to_bytes())), 0) == 0


def test_a_label_delay_set_by_the_user_stays():
    assert delayed(Handler(streamnb.AdaptiveNB(label_delay=5)), 40) == 5
    handler = Handler(streamnb.AdaptiveNB())
    delayed(handler, 40)
    handler.model.label_delay = 3
    assert delayed(handler, 100, start=1000) == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_a_thread_is_inside_the_handler_can_use_it():
    inside, done = threading.Event(), threading.Event()

    def tokenizer(text):
        if text == "slow":
            inside.set()
            done.wait()
        return [text]

    handler = Handler(MixedNB(kinds={"t": "text"}, tokenizer=tokenizer))
    handler.handle({"x": {"t": "quick"}, "y": "a"})
    thread = threading.Thread(target=handler.handle, args=[{"x": {"t": "slow"}}])
    thread.start()
    inside.wait()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(handler.handle({"x": {"t": "quick"}})["probabilities"] != {"a": 1})
    done.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
