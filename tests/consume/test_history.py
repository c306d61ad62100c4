"""Versions of a consumer's model, `restore`, and `--no-learn`."""

import itertools
import json
import random
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from brokers import PATIENCE, wait_until

from streamnb import MixedNB, MultinomialNB, from_bytes, load
from streamnb.consume import Handler
from streamnb.consume._inner import Loop
from streamnb.consume.store import history, keeper, rules

RED, GREEN = {"colour": "red"}, {"colour": "green"}


@pytest.fixture
def feed(consumer, tmp_path):
    """Appends events to one file, and runs the consumer on it."""

    def run(events, *flags, **options):
        with open(tmp_path / "events", "a") as file:
            file.writelines(json.dumps(event) + "\n" for event in events)
        return consumer.run(tmp_path / "events", *flags, **options)

    return run


@pytest.fixture
def versions(consumer, streamnb):
    return lambda: json.loads(streamnb("history", consumer.state, "--json"))["versions"]


@pytest.fixture
def restore(consumer, streamnb):
    return lambda wanted, code=0: streamnb("restore", consumer.state, wanted, code=code)


def batch(start, stop, red="a", green="b"):
    return [
        {"id": i, "x": (RED, GREEN)[i % 2], "y": (red, green)[i % 2]} for i in range(start, stop)
    ]


def counts(consumer):
    return consumer.handler.model.class_counts


def test_a_bad_batch_is_undone_and_so_is_that(consumer, feed, versions, restore, streamnb):
    feed([*batch(0, 20), {"id": "late", "x": RED}], "--positive", "a")
    good = consumer.handler.model.to_bytes()
    feed(batch(20, 100, "b", "a"))
    bad = consumer.handler.model.to_bytes()
    feed([{"x": RED}])  # Nothing is learned, so there is no version.
    assert [(v["version"], v["learned"], v["parent"]) for v in versions()] == [
        (1, 20, None),
        (2, 100, 1),
    ]
    assert versions()[1]["recent_accuracy"] == consumer.saved("recent_accuracy")
    assert 0 < versions()[1]["recent_recall"] < 1
    assert "end of run" in streamnb("history", consumer.state)

    assert f"restore {consumer.state} 3" in restore(1)
    assert consumer.handler.model.to_bytes() == good
    assert "resuming" in feed([{"x": RED}, {"id": "late", "y": "a"}])
    assert (counts(consumer), consumer.saved()) == ({"a": 11, "b": 10}, 104)
    assert (versions()[-1]["parent"], versions()[-1]["learned"]) == (1, 21)
    restore(3)
    assert consumer.handler.model.to_bytes() == bad
    feed([{"x": RED}])
    assert [p["model"] for p in consumer.predictions] == [0] * 21 + [1] * 80 + [2, 1, 3]


def test_a_correction_unlearns_only_what_the_restored_model_learned(consumer, feed, restore):
    feed(batch(0, 10), "--model", "mixed")
    feed([*batch(10, 20), {"id": 0, "y": "c"}, {"id": 2, "y": "c"}])
    restore(1)
    feed([{"id": 10, "y": "b"}, {"id": 12, "y": "a"}])  # One is new to it, and one is a repeat.
    assert counts(consumer) == {"a": 5, "b": 6}
    feed([{"id": 0, "y": "a"}, {"id": 2, "y": "b"}, {"id": 4, "y": "b"}])  # It has all three as a.
    assert counts(consumer) == {"a": 3, "b": 8}


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_corrections_and_restores_leaves_each_row_one_label(tmp_path, seed):
    """Each model is followed as its list of lessons, of which only a row's last one counts."""
    rng, half_life = random.Random(seed), (None, 15)[seed % 2]
    handler = Handler.open(tmp_path, MixedNB(half_life=half_life), keep_models=100)
    lessons, heard, kept, learns = [], {}, {}, True
    for _ in range(150):
        if rng.random() < 0.1:
            wanted = rng.choice([*kept, (MixedNB(half_life=half_life), "a new model")])
            undo, version, *_ = handler._store.replace_model(wanted)
            kept[undo] = list(lessons)
            lessons = list(kept.setdefault(version, []))
            handler.close()
            handler = Handler.open(tmp_path, MixedNB, learns=(learns := rng.random() < 0.8))
            continue
        row, label = rng.randrange(25), rng.choice("abc")
        handler.handle({"id": row, "x": {"row": f"r{row}"}, "y": label})
        if learns and label not in (heard.get(row), dict(lessons).get(row)):
            lessons.append((row, label))
        heard[row] = label
        expected = MixedNB()
        for row, (place, label) in {r: (p, y) for p, (r, y) in enumerate(lessons, 1)}.items():
            weight = 0.5 ** ((len(lessons) - place) / half_life) if half_life else 1
            expected.learn_one({"row": f"r{row}"}, label, weight)
        assert handler.model.class_counts == pytest.approx(expected.class_counts)
    handler.close()


def test_a_model_trained_elsewhere_is_deployed(consumer, feed, versions, restore, tmp_path):
    first, second = MultinomialNB(), MixedNB(kinds={"body": "text"}, positive=1, threshold=0.4)
    for text, label in [("free prize", 1), ("lunch today", 0)]:
        first.learn_one(text, str(label))
        second.learn_one({"body": text}, label)
    first.save(tmp_path / "first.snb")
    second.save(tmp_path / "second.snb")
    flags = "--load", tmp_path / "first.snb", "--text", "body"
    feed([{"id": 1, "x": {"body": "a prize"}}, {"id": 2, "x": {"body": "lunch"}, "y": 0}], *flags)
    assert "threshold=0.4, in place of None" in restore(tmp_path / "second.snb")
    feed([{"id": 1, "y": 1}, {"id": 2, "y": 1}, {"x": {"body": "prize"}}], *flags)
    assert counts(consumer) == {1: 3, 0: 1}
    assert (consumer.saved("refused"), consumer.saved("accuracy")) == (0, 0.5)
    causes = [
        "start",
        "end of run",
        "before restore",
        f"from {tmp_path / 'second.snb'}",
        "end of run",
    ]
    assert [version["cause"] for version in versions()] == causes
    assert [p["model"] for p in consumer.predictions] == [1, 1, 4]


def test_a_restore_tells_of_the_limits_that_it_takes_back(feed, restore):
    feed(batch(0, 2))
    feed(batch(2, 4), "--max-vocabulary", 50, "--max-bytes", 10**6)
    said = restore(1)
    assert "max_vocabulary=1000000, in place of 50; a run with --max-vocabulary" in said
    assert "in place of 1000000; a run with --max-bytes" in said


def test_waiting_rows_that_the_new_model_cannot_read_are_told_of(feed, restore, tmp_path):
    feed([{"id": 1, "x": RED}, {"id": 2, "x": {"colour": 2}}])
    model = MixedNB()
    model.learn_one({"colour": 1.5}, "a")
    model.save(tmp_path / "model")
    assert "will not learn, 1 waiting row" in restore(tmp_path / "model")


def test_other_commands_read_a_version(feed, versions, restore, streamnb, tmp_path, consumer):
    feed(batch(0, 10))
    feed(batch(10, 60, "b", "a"))
    path, table = versions()[0]["path"], tmp_path / "rows.csv"
    table.write_text("colour,y\nred,a\ngreen,b\n")
    assert json.loads(streamnb("inspect", path, "--json"))["classes"] == {"a": 5, "b": 5}
    assert '"prediction": "a"' in streamnb("predict", path, table, "--json").splitlines()[0]
    assert '"accuracy": 1.0' in streamnb("evaluate", path, table, "--target", "y", "--json")
    assert "now has version 1" in restore(path)


def test_only_so_many_are_kept(feed, versions, restore, consumer):
    feed([], "--keep-models", 2)
    assert versions() == []
    for i in range(4):
        feed(batch(i, i + 1))
    assert [version["version"] for version in versions()] == [3, 4]
    restore(3)
    assert [version["version"] for version in versions()] == [3, 5]
    assert len(list((consumer.state / "models").iterdir())) == 4
    shutil.rmtree(consumer.state / "models")
    feed(batch(4, 5))
    assert [version["version"] for version in versions()] == [6]
    feed(batch(5, 6), "--keep-models", 0)
    assert versions() == []


def test_a_failed_restore_changes_nothing(feed, versions, restore, streamnb, consumer, tmp_path):
    feed(batch(0, 2))
    before, path = (consumer.state / "checkpoint").read_bytes(), Path(versions()[0]["path"])
    assert "those kept are: 1" in restore(9, code=1)
    assert "No such file" in restore(tmp_path / "absent", code=1)
    assert "not a streamnb snapshot" in restore(tmp_path / "events", code=1)
    path.write_bytes(path.read_bytes()[:-9])
    assert "truncated" in restore(1, code=1)
    assert ((consumer.state / "checkpoint").read_bytes(), len(versions())) == (before, 1)
    for command in (["history", tmp_path / "absent"], ["restore", tmp_path / "absent", 1]):
        assert "No such file" in streamnb(*command, code=1)
    assert "holds no consumer's checkpoint" in streamnb("history", tmp_path, code=1)


def test_a_state_of_the_first_release_can_be_given_a_model(streamnb, tmp_path):
    release = Path(__file__).parents[1] / "compatibility" / "release-1"
    state = shutil.copytree(release / "consumer", tmp_path / "state")
    before = Handler.restore(state)
    assert "No version is kept yet" in streamnb("history", state)
    streamnb("restore", state, release / "trained.snb")
    streamnb("restore", state, 1)
    after = Handler.restore(state)
    assert (after.stats(), after.position) == (before.stats(), before.position)
    rules.upgrade(before)
    assert after.model.to_bytes() == from_bytes(before.model.to_bytes()).to_bytes()


def test_a_version_is_made_in_each_hour_of_learning(serve, streamnb):
    server = serve(
        prelude="from streamnb.consume.store import keeper; keeper.VERSION_SECONDS = 0.3"
    )
    for version in (1, 2):
        server.send(batch(2 * version, 2 * version + 2))
        wait_until(lambda version=version: server.send({"id": 0, "x": RED})["model"] == version)
    server.kill()
    kept = json.loads(streamnb("history", server.state, "--json"))
    assert [(v["cause"], v["learned"]) for v in kept["versions"]] == [("hourly", 2), ("hourly", 4)]
    assert (kept["current"], load(kept["versions"][0]["path"]).class_counts) == (
        2,
        {"a": 1, "b": 1},
    )


def test_a_quiet_consumer_gets_its_hourly_version_too(feed, consumer, versions, monkeypatch):
    checkpoint = Loop.checkpoint
    later = SimpleNamespace(time=lambda: time.time() + keeper.VERSION_SECONDS)

    def an_hour_after_the_events(loop):
        checkpoint(loop)
        if consumer.saved("learned") == 2:
            monkeypatch.setattr(keeper, "time", later)
        if (consumer.state / "models/1.json").exists():
            loop.stop()

    monkeypatch.setattr(Loop, "checkpoint", an_hour_after_the_events)
    feed(batch(0, 2), "--follow", "--until-idle", PATIENCE, "--checkpoint-seconds", 0.02)
    assert [version["cause"] for version in versions()] == ["hourly"]


def test_a_version_that_cannot_be_written_costs_nothing_else(feed, consumer, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(history, "write_gently", full)
    assert "could not be kept: No space" in feed(batch(0, 2))
    assert (consumer.saved("learned"), list((consumer.state / "models").iterdir())) == (2, [])


def test_no_learn_answers_frozen_and_scores(feed, consumer, versions):
    feed([*batch(0, 40), {"id": "late", "x": RED}], "--classes", "a,b")
    before = consumer.handler.model
    events = [*batch(40, 60, "b", "a"), {"id": "late", "y": "a"}, {"id": 0, "y": "b"}]
    assert "40 learned, 61 scored" in feed([*events, {"x": RED, "y": "c"}], "--no-learn")
    assert consumer.handler.model.to_bytes() == before.to_bytes()
    frozen = itertools.cycle(map(before.frozen().predict_proba_one, (RED, GREEN)))
    assert [p["probabilities"] for p in consumer.predictions[41:]] == list(
        itertools.islice(frozen, 20)
    )
    assert consumer.saved("recent_accuracy") < 41 / 61
    assert (len(versions()), consumer.saved("refused"), consumer.saved("waiting")) == (1, 1, 0)

    feed([{"id": 40, "y": "a"}, {"id": 0, "y": "a"}])  # It never had 40, and still has 0 as a.
    assert counts(consumer) == {"a": 21, "b": 20}


def test_what_came_under_no_learn_is_not_learned_after_a_kill(serve):
    server = serve("--no-learn")
    assert "has learned nothing" in server.log
    server.send(batch(0, 4))
    server.kill()
    server = serve()
    server.send(batch(4, 6))
    assert server.client.get("/model").json()["classes"] == {"a": 1, "b": 1}
