"""--save and --load, `predict`, `inspect` and `merge`."""

import csv
import io
import json

import numpy as np
import pytest

import streamnb


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def chances(result, label):
    return [float(row[f"p({label})"]) for row in table(result)]


@pytest.fixture
def halves(tickets, write):
    write("a.csv", tickets[:150])
    write("b.csv", tickets[150:])


@pytest.mark.parametrize("model", ["", "--model mixed --half-life 40", "--model complement"])
def test_save_and_load_continue_an_unbroken_run(run, halves, read, model):
    run(f"replay a.csv b.csv --target label {model} --predictions whole.csv")
    run(f"replay a.csv --target label {model} --save m")
    run("replay b.csv --load m --save m --predictions rest.csv")
    pairs = list(zip(read("rest.csv"), read("whole.csv")[150:], strict=True))
    if not model:  # An AdaptiveNB's file has only coarse codes of its rows.
        assert sum(one["prediction"] == other["prediction"] for one, other in pairs) > 0.9 * len(
            pairs
        )
    for one, other in pairs if model else ():
        assert float(one.pop("probability")) == pytest.approx(float(other["probability"]))
        assert (one["line"], one["prediction"]) == (other["line"], other["prediction"])


def test_load_takes_a_new_alpha_and_refuses_what_would_change_the_counts(run, halves):
    run("replay a.csv --target label --model mixed --half-life 40 --save m")
    run("replay b.csv --load m --half-life 40 --alpha 3 --save n")
    assert streamnb.load("n").alpha == 3
    assert "half_life=40" in run("replay b.csv --load m --half-life 9", code=2).stderr
    assert "is mixed" in run("replay b.csv --load m --model gaussian", code=2).stderr
    assert "overwrite" in run("replay b.csv --load m --report m", code=2).stderr


def test_labels_that_a_loaded_model_has_not_seen_are_announced(run, scores, halves, tickets, write):
    write("dotted.csv", [row | {"label": row["label"].title() + "."} for row in tickets])
    write("other.csv", [*tickets, tickets[0] | {"label": "praise"}])
    run("replay a.csv --target label --save m")
    assert "never seen these labels: 'praise'" in run("replay other.csv --load m").stderr
    assert "train the model with --fold-spelling" in run("replay dotted.csv --load m").stderr
    run("predict m dotted.csv --fold-spelling", code=2)
    run("replay a.csv --target label --fold-spelling --save m")
    assert set(scores("dotted.csv --load m")["models"][0]["per_class"]) == {"bug", "billing"}


def test_predict_reads_columns_as_in_training(run, tickets, write):
    for row in tickets:
        row["zip"] = "7" if row["label"] == "bug" else "8"
    write("a.csv", tickets)
    run("replay a.csv --target label --model mixed --categorical zip --save m")
    new = [
        {"zip": "8", "body": "crash", "ticket": "=A1", "age": None, "plan": "pro"},
        {"zip": "7", "body": "refund", "ticket": "t2", "age": 31.0, "plan": "never seen"},
    ]
    write("new.csv", new)
    model = streamnb.load("m")
    result = run("predict m new.csv --keep ticket")
    assert chances(result, "bug") == [model.predict_proba_one(x)["bug"] for x in new]
    assert [(row["line"], row["ticket"], row["prediction"]) for row in table(result)] == [
        ("2", "'=A1", "billing"),
        ("3", "t2", "bug"),
    ]
    first = json.loads(run("predict m new.csv --keep ticket --json").stdout.splitlines()[0])
    assert first["probabilities"] == model.predict_proba_one(new[0])
    assert first["kept"] == {"ticket": "=A1"}


def test_predict_reports_a_refused_row_and_goes_on(run, write, read):
    rows = [{"u": i % 3, "v": i % 2, "y": "ab"[i % 2]} for i in range(20)]
    write("a.csv", rows)
    run("replay a.csv --target y --model multinomial --save m")
    rows[5]["u"] = -1
    write("b.csv", rows)
    assert "line 7" in run("predict m b.csv --output out.csv").stderr
    before = read("out.csv")
    assert [int(row["line"]) for row in before] == [n for n in range(2, 22) if n != 7]
    run("predict m b.csv --output out.csv --strict", code=1)
    assert read("out.csv") == before
    run("predict m b.csv --output b.csv", code=2)


def test_a_model_from_python_matches_labels_levels_and_names_by_their_text(run, write, tmp_path):
    model = streamnb.MixedNB(kinds={"size": "categorical"})
    for i in range(20):
        model.learn_one({0: i / 3, "vip": i % 2 == 0, "size": i % 4}, i % 2)
    model.save(tmp_path / "m")
    write("a.csv", [{"0": 2.5, "vip": "True", "size": 2, "y": 0}] * 2)
    expected = model.predict_proba_one({0: 2.5, "vip": True, "size": 2})[0]
    assert chances(run("predict m a.csv --header"), 0) == [expected] * 2
    run("replay a.csv --header --target y --load m --save n")
    assert streamnb.load("n").class_counts == {0: 12, 1: 10}
    assert streamnb.load("n")._describe() == model._describe()


def test_a_bag_model_from_an_array_reads_columns_named_by_position(run, write, tmp_path):
    model = streamnb.MultinomialNB()
    model.learn_many(np.array([[5, 0], [1, 4]]), ["a", "b"])
    model.save(tmp_path / "m")
    write("a.csv", [{"0": 3, "1": 1}])
    expected = model.predict_proba_one({0: 3, 1: 1})["a"]
    assert chances(run("predict m a.csv --header"), "a") == [expected]


def test_inspect(run, tickets):
    run("replay tickets.csv --target label --model mixed --save m")
    facts = json.loads(run("inspect m --json --top 3").stdout)
    bugs = sum(row["label"] == "bug" for row in tickets)
    assert facts["classes"] == {"bug": bugs, "billing": 400 - bugs}
    assert {item["value"] for item in facts["evidence"]["bug"]} == {"crash", "error", "slow"}
    assert {"name": "body", "kind": "text", "size": 46} in facts["features"]
    text = run("inspect m").stdout
    assert "body: refund" in text.partition("Evidence for billing")[2]


@pytest.mark.parametrize("model", ["mixed --half-life 90", "multinomial"])
def test_merged_halves_predict_as_one_pass(run, halves, model):
    for files, name in ("a.csv", "a"), ("b.csv", "b"), ("a.csv b.csv", "whole"):
        run(f"replay {files} --target label --model {model} --save {name}")
    run("merge a b --save merged")
    merged, whole = (chances(run(f"predict {name} a.csv"), "bug") for name in ("merged", "whole"))
    assert merged == pytest.approx(whole, rel=1e-8)


def test_merge_names_what_differs_and_writes_nothing(run, halves, tmp_path):
    run("replay a.csv --target label --model mixed --save a")
    run("replay b.csv --target label --model mixed --half-life 9 --save b")
    assert "a and b: cannot merge: half_life" in run("merge a b --save m", code=1).stderr
    for name, label in ("c", 1), ("d", "1"):
        model = streamnb.GaussianNB()
        model.learn_one({"x": 1.0}, label)
        model.save(name)
    assert "two classes" in run("merge c d --save m", code=1).stderr
    assert not (tmp_path / "m").exists()


def test_consumer_states_serve_as_models(run, halves, tmp_path):
    for name in "ab":
        events = run(f"replay {name}.csv --target label --events").stdout
        (tmp_path / f"{name}.jsonl").write_text(events)
        run(f"consume {name}.jsonl --state {name} --model mixed --text body --output out")
    assert json.loads(run("inspect a --json").stdout)["consumer"]["learned"] == 150
    assert "learned: 150" in run("inspect a").stdout
    run("merge a b --save merged")
    run("replay b.csv --target label --load a --save continued")
    run("replay a.csv b.csv --target label --model mixed --save whole")
    expected = pytest.approx(chances(run("predict whole a.csv"), "bug"))
    assert chances(run("predict merged a.csv"), "bug") == expected
    assert chances(run("predict continued a.csv"), "bug") == expected


@pytest.mark.parametrize("line", ["inspect m", "predict m a.csv", "merge m m --save n"])
def test_a_missing_or_damaged_model_is_named(run, halves, tmp_path, line):
    assert "m: No such file" in run(line, code=1).stderr
    (tmp_path / "m").write_bytes(streamnb.MixedNB().to_bytes()[:-5])
    assert "m: the snapshot is truncated" in run(line, code=1).stderr
