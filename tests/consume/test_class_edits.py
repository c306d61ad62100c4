"""Renaming, merging and dropping classes in a consumer, and with `streamnb edit`."""

import json
import random

import pytest

from streamnb import AdaptiveNB, CategoricalNB, MixedNB, load
from streamnb.consume import Handler
from streamnb.consume.handler import archive, recent


def row(i, y=None):
    return {"id": i, "x": {"own": f"r{i}", "shared": f"s{i % 3}"}, "y": y}


def trained(labels):
    model = CategoricalNB()
    for i, y in labels.items():
        model.learn_one(row(i)["x"], y)
    return model


def assert_same(model, expected):
    assert model.class_counts == expected.class_counts
    for x in (row(i)["x"] for i in range(10)):
        assert model.joint_log_likelihood(x) == pytest.approx(expected.joint_log_likelihood(x))


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_edits_leaves_each_row_its_one_label(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(recent, "MEMORY_ROWS", 5)
    monkeypatch.setattr(archive, "STEP", 3)
    rng, names = random.Random(seed), "abcde"
    means, labels, dropped, ids = dict(zip(names, names, strict=True)), {}, {}, []
    with Handler.open(tmp_path, CategoricalNB()) as handler:
        for i in range(250):
            chance, y, known = rng.random(), rng.choice(names), sorted(set(labels.values()))
            if chance < 0.5 or len(known) < 2:
                ids.append(i)
                handler.handle(row(i, y if chance < 0.3 else None))
                labels |= {i: means[y]} if chance < 0.3 else {}
            elif chance < 0.85:
                handler.handle({"id": (key := rng.choice(ids)), "y": y})
                if dropped.get(key) != means[y]:  # or it is a repeat
                    labels[key] = means[y]
                    dropped.pop(key, None)
            elif chance < 0.93:
                handler.handle({"rename": {(old := rng.choice(known)): y}})
                labels = {key: y if each == old else each for key, each in labels.items()}
                means = {key: y if each == old else each for key, each in means.items()} | {y: y}
            elif chance < 0.96:
                handler.handle({"drop": (old := rng.choice(known))})
                dropped |= {key: old for key in labels if labels[key] == old}
                labels = {key: each for key, each in labels.items() if each != old}
            else:
                ids.remove(key := rng.choice(ids))
                assert handler.handle({"erase": key})["erasure"] == "pending"
                labels.pop(key, None)
            assert handler.model.class_counts == trained(labels).class_counts
        assert_same(handler.model, trained(labels))
        handler.sync()
        handler.handle(json.dumps({"rename": {min(labels.values()): "z"}}))
        handler.handle({"drop": "z"})
        handler.sync()
        assert Handler.restore(tmp_path).model.to_bytes() == handler.model.to_bytes()


def test_a_prediction_made_before_a_merge_is_scored_as_the_merged_class():
    handler = Handler(trained({0: "a", 1: "b", 2: "c"}))
    before = handler.handle(row(0))["probabilities"]
    handler.handle({"rename": {"a": "new", "b": "new"}})
    handler.handle({"id": 0, "y": "b"})
    stats = handler.stats()
    assert stats["accuracy"] == 1
    assert 2.718281828459045 ** -stats["log_loss"] == pytest.approx(before["a"] + before["b"])


def test_every_spelling_of_the_old_label_follows():
    handler = Handler(trained({0: 1, 1: 2}))
    handler.handle(row(2, "1.0"))
    handler.handle({"rename": {"1": 3}})
    list(map(handler.handle, [row(3, 1), row(4, "1.0"), {"id": 2, "y": 2}]))
    assert handler.model.class_counts == {3: 3, 2: 2}


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"rename": {"a": "x", "nothing": "y"}}, "nothing"),
        ({"rename": {"a": "b", "b": "a"}}, "spare name"),
        ({"rename": {"a": "b", "b": "x"}}, "spare name"),
        ({"drop": "nothing"}, "nothing"),
        ({"drop": "a"}, "threshold"),
        ({"drop": "b"}, "default_label"),
        ({"rename": {"a": " "}}, "blank"),
        ({"rename": "a=b"}, '"rename" needs'),
        ({"rename": {"a": "x"}, "drop": "c"}, "an event each"),
    ],
    ids=str,
)
def test_an_edit_that_is_refused_changes_nothing(tmp_path, event, cause):
    model = trained({0: "a", 1: "b", 2: "c"})
    model.mutate({"positive": "a", "threshold": 0.3})
    with Handler.open(tmp_path, model, label_timeout=60, default_label="b") as handler:
        before = handler.model.to_bytes()
        with pytest.raises(ValueError, match=cause):
            handler.handle(event)
        assert handler.model.to_bytes() == before


def test_the_default_label_follows_its_class_even_through_a_swap(tmp_path):
    options = {"label_timeout": 60, "default_label": "a"}
    with Handler.open(tmp_path, trained({0: "a", 1: "b", 2: "b"}), **options) as handler:
        handler.handle(row(3) | {"time": 0})
        for old, new in ("at", "ba", "tb"):
            handler.handle({"rename": {old: new}})
        handler.handle({"x": {}, "time": 59})
        handler.handle({"x": {}, "time": 61})
        assert handler.model.class_counts == {"b": 2, "a": 2}


def test_the_command_that_started_a_state_restarts_it(consumer, tmp_path):
    source = tmp_path / "events"
    flags = ["--classes", "a,b", "--positive", "a", "--label-timeout", "1d", "--default-label", "b"]
    events = [row(0, "a"), row(1, "b"), {"rename": {"a": "x", "b": "y"}}]
    source.write_text("".join(json.dumps(each) + "\n" for each in events))
    consumer.run(source, *flags)
    assert "Warning" not in consumer.run(source, *flags)
    model = consumer.handler.model
    assert (list(model.classes), model.positive) == (["x", "y"], "x")


def test_a_running_server_is_edited_and_the_edit_is_undone(serve, streamnb):
    server = serve()
    server.send([row(i, "abc"[i % 3]) for i in range(9)])
    assert "nothing" in streamnb("edit", server.state, "--erase", 0, "--drop", "nothing", code=1)
    said = streamnb("edit", server.state, "--rename", "a=b", "--drop", "c", "--erase", 0)
    assert set(server.send(row(20, "a"))["probabilities"]) == {"b"}
    assert Handler.restore(server.state).model.class_counts == {"b": 6}
    streamnb("restore", server.state, said.split("streamnb restore ")[1].split()[1])
    server.send([{"id": 3, "y": "c"}, row(21, "a")])
    assert Handler.restore(server.state).model.class_counts == {"a": 2, "b": 3, "c": 4}
    assert server.send({"rename": {"a": "x"}}) is None
    server.kill()
    assert "x" in Handler.restore(server.state).model.classes_


def test_a_retrained_model_still_takes_the_old_label():
    handler = Handler(trained({0: "a", 1: "b"}))
    handler.handle({"rename": {"a": "x"}})
    handler.replace_model(trained({0: "x", 1: "b"}))
    handler.handle(row(2, "a"))
    assert handler.model.class_counts == {"x": 2, "b": 1}


@pytest.mark.parametrize("kind", [MixedNB, AdaptiveNB])
def test_a_saved_model_is_edited(streamnb, tmp_path, kind):
    model, path = kind(), tmp_path / "model"
    for i in range(9):
        model.learn_one(row(i)["x"], ["<=50K", ">50K", "?"][i % 3])
    model.save(path)
    assert "--save" in streamnb("edit", path, "--drop", "?", code=2)
    assert "state folder" in streamnb("edit", path, "--erase", 1, "--save", path, code=2)
    assert "OLD=NEW" in streamnb("edit", path, "--rename", "a", "--save", path, code=2)
    assert "nothing" in streamnb(
        "edit", path, "--drop", "?", "--drop", "nothing", "--save", path, code=1
    )
    streamnb("edit", path, "--rename", "<=50K=low", "--drop", "?", "--save", path)
    assert load(path).class_counts == {"low": 3, ">50K": 3}


@pytest.mark.filterwarnings("error")
def test_another_spelling_in_an_edit_draws_no_warning(tmp_path, streamnb):
    (tmp_path / "rows.csv").write_text("n,y\n1,spam\n2,ham\n")
    streamnb("train", tmp_path / "rows.csv", "--target", "y", "--save", path := tmp_path / "m")
    assert "both" not in streamnb("edit", path, "--drop", "HAM", "--save", path, code=1)
    said = streamnb("edit", path, "--rename", "spam=Spam", "--save", path)
    assert "'Spam', 'ham'" in said
    assert "both" not in said


@pytest.mark.parametrize("second", [["--rename", "b=a"], ["--rename", "b=x"], ["--drop", "b"]])
def test_no_class_is_merged_into_one_that_the_same_command_changes(tmp_path, streamnb, second):
    model, file, state = trained({0: "a", 1: "b"}), tmp_path / "model", tmp_path / "state"
    model.save(file)
    Handler.open(state, model).close()
    for target in ([file, "--save", file], [state]):
        assert "spare name" in streamnb("edit", *target, "--rename", "a=b", *second, code=1)
    assert load(file).classes_ == Handler.restore(state).model.classes_ == ["a", "b"]


def test_an_edit_of_the_handlers_model_reaches_the_folder_and_the_kept_rows(tmp_path):
    handler = Handler.open(tmp_path, CategoricalNB())
    list(map(handler.handle, (row(i, "abc"[i % 3]) for i in range(6))))
    handler.model.rename_class("a", "x")
    handler.model.drop_class("c")
    with pytest.raises(ValueError, match="would read the label 1 as '1'"):
        handler.model.rename_class("b", 1)
    handler._abandon()
    for each in (Handler.restore(tmp_path), Handler.restore(tmp_path, learns=False)):
        each.model.rename_class("x", "y")
        assert [each.handle({"erase": i})["erasure"] for i in (0, 2)] == ["complete"] * 2
        assert_same(each.model, trained({1: "b", 3: "y", 4: "b"}))


@pytest.mark.filterwarnings("error")
def test_a_drop_that_is_approximate_is_told_plainly(tmp_path, streamnb):
    model, path = MixedNB(kinds={"n": "kernel"}), tmp_path / "model"
    for i in range(99):
        model.learn_one({"n": i}, "abc"[i % 3])
    model.save(path)
    assert "dropping 'a' is approximate" in streamnb("edit", path, "--drop", "a", "--save", path)
