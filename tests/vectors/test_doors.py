"""Vectors and encoders on the command line and in the consumers."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamnb
from streamnb import AdaptiveNB, MixedNB
from streamnb._encoding import option
from streamnb.consume import Handler
from streamnb.replay.parallel import train


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_csv(name, header, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def lines_of(text):
    return list(map(json.loads, text.splitlines()))


@pytest.fixture
def points(run, correlated):
    X, y = correlated(200, 5)
    records = [{"v": x, "label": "abc"[c]} for x, c in zip(X.tolist(), y, strict=True)]
    records[7]["v"] = None
    write_lines("points.jsonl", records)
    return records


@pytest.fixture
def texts(run, tickets, tiny):
    write_csv("tickets.csv", ["body", "label"], tickets)
    tiny()


@pytest.mark.parametrize("kind", [MixedNB, AdaptiveNB])
def test_every_format_gives_the_model_of_the_library(kind, run, points):
    Path("points.json").write_text(json.dumps(points))
    pq.write_table(table := pa.Table.from_pylist(points), "points.parquet")
    fixed = table.set_column(0, "v", table["v"].cast(pa.list_(pa.float64(), 5))).drop_null()
    pq.write_table(fixed, "fixed.parquet")
    for name, spell in [("list.csv", str), ("spaced.csv", lambda v: " ".join(map(str, v)))]:
        write_csv(name, ["v", "label"], [[r["v"] and spell(r["v"]), r["label"]] for r in points])
    rows = [{"v": record["v"]} for record in points]
    model = kind(kinds={"v": "vector"})
    model.learn_many(rows, [record["label"] for record in points])
    model._finalize()
    for name in ("points.jsonl", "points.json", "points.parquet", "list.csv", "spaced.csv"):
        run(f"replay {name} --target label --vector v --model {kind.tags.name} --save out.snb")
        found = streamnb.load("out.snb").predict_proba_many(rows)
        assert np.array_equal(found, model.predict_proba_many(rows))
    model.save("python.snb")
    answers = lines_of(run("predict python.snb fixed.parquet --json").stdout)
    expected = model.frozen().predict_many(rows[:7] + rows[8:])
    assert [answer["prediction"] for answer in answers] == expected.tolist()


@pytest.mark.parametrize("command", ["replay", "train --save out.snb"])
def test_a_bad_vector_costs_only_its_row(command, run, points):
    bad = [[1, 2], [1, 2, None, 4, 5], [1, 2, "NaN", 4, 5], "one", "0,1 0,2 3 4 5", [1e200] * 5]
    write_lines("bad.jsonl", [{"v": value, "label": "a"} for value in bad] + points)
    errors = run(f"{command} bad.jsonl --target label --vector v --save out.snb").stderr
    assert "line 1 was skipped: the vector '1 2' in 'v' has 2 numbers, not 5" in errors
    assert sum(streamnb.load("out.snb").class_counts.values()) == 200


def test_a_vector_column_in_the_other_commands(run, points):
    flags = "points.jsonl --target label"
    assert "--vector 'v'" in run(f"replay {flags}").stderr
    run(f"replay {flags} --vector v --shuffle 1 --delay 3 --report r.html --save v.snb")
    assert "(5 numbers)" in Path("r.html").read_text()
    scores = json.loads(run("evaluate v.snb points.jsonl --json").stdout)
    assert scores["models"][0]["accuracy"] > 0.62  # scikit-learn fits these rows to 0.72
    assert '"(vector)"' in run("predict v.snb points.jsonl --json --explain 1").stdout
    assert "and there are none" in run(f"replay {flags} --vector v --model multinomial", 1).stderr
    model = train("points.jsonl", "label", MixedNB(kinds={"v": "vector"}))
    assert model.explain_one(points[0])[1].value == "(vector)"


def test_a_consumer_learns_the_vectors_that_replay_does(run, points):
    flags = "points.jsonl --target label --vector v"
    events = run(f"replay {flags} --events").stdout
    Path("events.jsonl").write_text(events + '{"x": {"v": [1, 2]}, "y": "a"}\n')
    run(f"replay {flags} --save v.snb")
    assert "5 numbers as before" in run("consume events.jsonl --state state --vector v").stderr
    assert run("predict state points.jsonl").stdout == run("predict v.snb points.jsonl").stdout


@pytest.mark.parametrize(
    "command", ["replay", "replay --delay 20", "replay --holdout 0.3", "train --save t.snb"]
)
def test_a_file_is_encoded_in_batches_and_once(command, run, texts, calls):
    run(f"{command} tickets.csv --target label --encoder tiny")
    assert sum(map(len, calls)) == 300 and len(calls) <= 4


def test_a_saved_model_finds_its_encoder_or_is_told_where(run, texts, calls, tiny):
    run("train tickets.csv --target label --encoder tiny --save m.snb")
    calls.clear(), option._running.clear()
    expected = run("predict m.snb tickets.csv --explain 2").stdout
    assert list(map(len, calls)) == [300]
    shutil.move("tiny", "moved")
    tiny("other", seed=1)
    for command in [
        "predict m.snb tickets.csv",
        "evaluate m.snb tickets.csv",
        "inspect m.snb --json",
        "merge m.snb m.snb --save two.snb",
        "replay tickets.csv --load m.snb",
    ]:
        assert "no such folder" in run(command, 1).stderr
        assert "its files have the hash" in run(f"{command} --encoder other", 1).stderr
        run(f"{command} --encoder moved")
    assert run("predict m.snb tickets.csv --explain 2 --encoder moved").stdout == expected


def test_an_encoder_that_cannot_apply_is_told(run, texts):
    flags = "replay tickets.csv --target label --encoder tiny"
    assert "applies to: adaptive" in run(f"{flags} --model mixed", 2).stderr
    assert "nothing to encode" in run(f"{flags} --categorical body").stderr


def test_a_consumer_encodes_once_and_restarts_the_same(run, texts, calls):
    events = run("replay tickets.csv --target label --events --delay 40").stdout
    lines = [*events.splitlines(keepends=True), "[1]\n", '{"x": {"body": {"a": 1}}}\n', "{\n"]
    Path("whole.jsonl").write_text("".join(lines))
    flags = "--text body --encoder tiny"
    whole = lines_of(run(f"consume whole.jsonl --state one {flags}").stdout)
    assert sum(map(len, calls)) == 300 and len(calls) <= 4

    Path("part.jsonl").write_text("".join(lines[:301]))
    parts = run(f"consume part.jsonl --state two {flags}").stdout
    Path("part.jsonl").write_text("".join(lines))
    shutil.move("tiny", "moved")
    option._running.clear()
    assert "no such folder" in run("consume part.jsonl --state two", 1).stderr
    parts += run("consume part.jsonl --state two --encoder moved").stdout
    assert [a["probabilities"] for a in lines_of(parts)] == [a["probabilities"] for a in whole]
    run("restore two 1")
    shutil.move("moved", "again")
    assert "no such folder" in run("restore two 2", 1).stderr
    run("restore two 2 --encoder again")
    run("history two")


def test_a_handler_takes_its_function_again(tmp_path):
    def encoder(texts):
        return [[len(text), text.count("a")] for text in texts]

    handler = Handler(AdaptiveNB(kinds={"body": "text", "v": "vector"}, encoder=encoder))
    for number, text in enumerate(["banana", "fig", "papaya"]):
        handler.handle({"id": number, "x": {"body": text, "v": np.array([number, 1.0])}})
    handler.handle({"id": 0, "y": "long"})
    handler.checkpoint(tmp_path)
    twin = Handler.restore(tmp_path, encoder=encoder)
    for each in (handler, twin):
        each.handle({"id": 1, "y": "short"})
        each.handle({"id": 2, "y": "short"})
        each.handle({"id": 2, "y": "long"})
    assert twin.model.to_bytes() == handler.model.to_bytes()
    assert twin.model.class_counts == {"long": 2, "short": 1}


@pytest.mark.parametrize("name", ["holes.jsonl", "holes.parquet"])
def test_a_null_never_shifts_the_numbers_of_a_vector(name, run, points):
    holes = [[*[1.0] * at, None, *[2.0] * (5 - at)] for at in (0, 2, 5)]
    records = points + [{"v": vector, "label": "a"} for vector in holes]
    write_lines("holes.jsonl", records)
    pq.write_table(pa.Table.from_pylist(records), "holes.parquet")
    errors = run(f"train {name} --target label --vector v --save out.snb").stderr
    assert errors.count("holds a number that is missing or infinite") == 3
    assert sum(streamnb.load("out.snb").class_counts.values()) == 200
