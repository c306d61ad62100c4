"""Rows that keep bringing new feature names."""

import json
import random

import pytest
from kill_repeatedly import content

from streamnb import AdaptiveNB, MixedNB
from streamnb.consume import Handler
from streamnb.consume.handler import admission, teacher

MODELS = pytest.mark.parametrize("model", [MixedNB, AdaptiveNB])


def features(handler):
    return [feature["name"] for feature in handler.model._describe()]


def row(number, **more):
    return {"id": number, "x": {"n": number % 2 + number % 5 / 10, **more}, "y": "ab"[number % 2]}


@MODELS
def test_names_that_come_once_take_no_room_and_are_told_of(model, caplog):
    handler = Handler(model())
    for number in range(2500):
        late = {"channel": "web"} if number > 2000 else {}
        answer = handler.handle(row(number, **{f"order_{number}": 1}, **late))
        assert ("such as 'order_*'" in caplog.text) or number < 1200
    assert (answer["prediction"], handler.stats()["learned"]) == ("b", 2500)
    assert (len(features(handler)), features(handler)[-1]) == (1001, "channel")
    assert caplog.text.count("keep bringing new feature names") == 1


@MODELS
def test_features_that_have_stopped_make_way(model, tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "_STALE_ROWS", 100)
    made = model(kinds={"rare": "categorical"}, max_features=40)
    with Handler.open(tmp_path, made) as handler:
        handler.handle(row(-1, rare="x"))
        for number in range(2000):
            handler.handle(row(number, **{f"session_{number // 10}": "on"}))
            if number == 1000:
                handler._store.lose_track()
                handler.sync()
        handler.sync()
        assert content(Handler.restore(tmp_path)) == content(handler)
        assert len(features(handler)) <= 40
        assert {"n", "rare", "session_198"} <= set(features(handler))
        assert handler.stats()["recent_accuracy"] > 0.95


def test_a_correction_unlearns_what_was_learned_of_its_row(monkeypatch):
    for module in (admission, teacher):
        monkeypatch.setattr(module, "SMALL", 1)
    handler = Handler(MixedNB())
    for number in range(6):
        handler.handle(row(number, late=float(number)))
    for number in (0, 4):  # The first was learned without its second feature.
        handler.handle({"id": number, "y": "b"})
    assert handler.model.class_counts == {"a": 1, "b": 5}


@MODELS
def test_one_event_adds_only_so_many(model, caplog):
    handler = Handler(model(max_features=10_000))
    handler.handle(row(0))
    wide = {f"k{number}": 1 for number in range(95_000)} | {"n": 1.0}
    for _ in range(2):
        assert handler.handle({"id": 1, "x": wide, "y": "b"})["probabilities"]
    assert (len(features(handler)), handler.stats()["duplicates"]) == (1000, 1)
    assert caplog.text.count("95,001 keys, such as 'k*'") == 1


def test_a_wide_table_is_learned_whole_within_a_few_rows():
    handler, rng = Handler(MixedNB()), random.Random(0)
    for number in range(10):
        handler.handle(row(number, **{f"gene{each}": rng.random() for each in range(2999)}))
    assert len(features(handler)) == 3000


def test_a_model_out_of_bytes_goes_on_learning_what_it_has():
    handler = Handler(AdaptiveNB(max_bytes=200_000))
    for number in range(300):
        handler.handle(row(number, **{f"order_{number}": 1}))
    assert (handler.stats()["learned"], len(features(handler)) < 100) == (300, True)


def test_max_features_can_be_changed_on_a_state(consumer, tmp_path):
    def feed(start, stop, *flags):
        events = (row(number, **{f"f{number}": 1}) for number in range(start, stop))
        with open(tmp_path / "e", "a") as file:
            file.writelines(json.dumps(event) + "\n" for event in events)
        consumer.run(tmp_path / "e", *flags)
        return consumer.handler.model.max_features, len(features(consumer.handler))

    assert feed(0, 30) == (10_000, 31)
    assert feed(30, 31, "--max-features", 10) == (10, 10)
    assert "n" in features(consumer.handler)
    assert feed(31, 40, "--max-features", 15) == (15, 15)
