import json
import pickle
from collections import Counter

import pytest
from click.testing import CliRunner

import streamnb
from streamnb import MixedNB, MultiLabelNB
from streamnb.consume import Handler
from streamnb.replay import prequential
from streamnb.replay.cli import main

SCORES = "precision_at_1", "micro_f1", "macro_f1"


def new():
    return MultiLabelNB(kinds={"text": "text"})


def feed(handler, rows):
    return [handler.handle({"id": n, "x": x, "y": y}) for n, (x, y) in enumerate(rows)]


@pytest.mark.parametrize("labels", [6, 80])
def test_events_are_learned_and_scored_as_rows_are(rows_of, labels):
    rows, together, apart = rows_of(500, labels), Handler(new()), Handler(new())
    answers = feed(together, rows)
    for n, (x, y) in enumerate(rows):
        assert apart.handle({"id": n, "x": x}) == answers[n]
        apart.handle(json.dumps({"id": n, "y": y}))
    [expected] = prequential([(x, set(y)) for x, y in rows], new())["models"]
    for stats in together.stats(), apart.stats():
        assert [stats[name] for name in SCORES] == pytest.approx([expected[n] for n in SCORES])
        assert stats["recent_micro_f1"] == stats["micro_f1"] and stats["learned"] == 500
    assert answers[0] == {"id": 0, "prediction": None, "probabilities": {}, "unsure": True}
    assert all(set(each["prediction"]) <= set(each["probabilities"]) for each in answers[9:])
    assert len(answers[-1]["probabilities"]) == min(labels, 8)


def test_a_later_set_corrects_the_whole_set(rows_of):
    handler = Handler(new())
    feed(handler, rows_of(100))
    counts = Counter(handler.model.class_counts)
    handler.handle({"id": "a", "x": {"text": "1a 2b"}})
    for y in (
        ["tag 1", "new"],
        ["tag 2"],
        "tag 2",
        [],
        {"tag 2": True, "tag 1": 1},
        ["tag 1", "tag 2"],
    ):
        handler.handle({"id": "a", "y": y})
        assert handler.model.class_counts == counts + Counter([y] if type(y) is str else list(y))
    stats = handler.stats()
    assert (stats["corrections"], stats["duplicates"], stats["learned"]) == (3, 2, 101)
    direct = Handler(new())
    feed(direct, [*rows_of(100), ({"text": "1a 2b"}, ["tag 1", "tag 2"])])
    assert all(stats[name] == direct.stats()[name] for name in (*SCORES, "recent_micro_f1"))


def test_a_folder_recovers_through_edits_and_erasure(rows_of, tmp_path):
    rows = rows_of(200)
    events = [{"id": n, "x": x, "y": y} for n, (x, y) in enumerate(rows)]
    events += [
        {"id": "a", "x": {"text": "zebra 1a"}, "y": ["tag 0", "tag 1", "tag 2"]},
        {"id": "b", "y": ["tag 0", "tag 1"]},
        {"id": "c", "x": {"text": "1a 0a"}},
        {"rename": {"tag 1": "tag 2"}},
        {"drop": "tag 0"},
        {"id": "b", "x": {"text": "1b"}},
        {"id": "c", "y": []},
        {"id": "a", "y": ["tag 1", "tag 3"]},
    ]
    with Handler.open(tmp_path, new) as handler:
        for event in events:
            handler.handle(event)
        handler.sync()
        for twin in Handler.restore(tmp_path), pickle.loads(pickle.dumps(handler)):
            assert twin.stats() == handler.stats()
            assert twin.model.to_bytes() == handler.model.to_bytes()
        handler.handle({"erase": "a"})
        both = sum(not {"tag 1", "tag 2"}.isdisjoint(y) for _, y in rows)
        assert handler.model.class_counts["tag 2"] == both + 1
        assert sorted(handler.model.classes_) == ["tag 2", "tag 3", "tag 4", "tag 5"]
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_row_that_times_out_can_have_no_labels(tmp_path):
    with Handler.open(tmp_path / "a", new, label_timeout=10, default_label=[]) as handler:
        for n in range(40):
            handler.handle({"id": n, "x": {"text": f"word{n % 4}"}, "time": 1e9 + n})
            if n % 4 == 0:
                handler.handle({"id": n, "y": ["odd"], "time": 1e9 + n})
        assert handler.stats()["defaulted"] > 15
        assert handler.handle({"x": {"text": "word0"}})["prediction"] == ["odd"]
        assert handler.handle({"x": {"text": "word1"}})["prediction"] == []
    with pytest.raises(ValueError, match=r"can only be \[\]"):
        Handler.open(tmp_path / "b", new, label_timeout=10, default_label="odd")


def test_the_shape_of_an_answer(rows_of, trained):
    handler = Handler(trained(rows_of(600)), top=3, explain=2, min_confidence=0.5, ask=0.2)
    answer = handler.handle({"x": {"text": "1a 4b the"}})
    assert set(answer["prediction"]) == {"tag 1", "tag 4"} and len(answer["probabilities"]) == 3
    reasons = {(each["label"], each["value"]) for each in answer["reasons"]}
    assert reasons == {("tag 1", "1a"), ("tag 4", "4b")}
    with pytest.raises(ValueError, match="only one of them takes sets"):
        handler.replace_model(MixedNB())


@pytest.mark.parametrize("y", [[["a"]], ["a", None], ["a\x1eb"], {"a": "b"}, ["a", "other"]])
def test_a_bad_set_is_refused_whole(y):
    handler = Handler(MultiLabelNB(classes=["a"]))
    with pytest.raises((TypeError, ValueError)):
        handler.handle({"x": {"n": 1}, "y": y})
    assert handler.stats()["refused"] == 1 and not handler.model.classes_


def test_a_model_of_one_label_takes_a_list_of_one():
    handler = Handler(MixedNB())
    for y in ["a"], "a", []:
        handler.handle({"x": {"n": 1}, "y": y})
    with pytest.raises(ValueError, match=r"has 2 labels, but .*multilabel"):
        handler.handle({"x": {"n": 1}, "y": ["a", "b"]})
    assert handler.model.class_counts == {"a": 2}


def test_replayed_events_reach_a_consumer(rows_of, tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    monkeypatch.chdir(tmp_path)
    rows = rows_of(300)
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({**x, "y": y}) + "\n" for x, y in rows))
    (tmp_path / "events").write_text(run("replay a.jsonl --target y --events --delay 5").stdout)
    result = run("consume events --output out --state s --model multilabel --text text")
    assert "300 learned, precision at 1" in result.stderr
    answers = list(map(json.loads, (tmp_path / "out").read_text().splitlines()))
    assert (
        sum(set(a["prediction"] or ()) == set(y) for a, (_, y) in zip(answers, rows, strict=True))
        > 180
    )
    assert "Micro F1" in run("history s").stdout and "micro f1" in run("inspect s").stdout
    model = streamnb.load(json.loads(run("history s --json").stdout)["versions"][-1]["path"])
    assert model.class_counts == Counter(label for _, y in rows for label in y)
