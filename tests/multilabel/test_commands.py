import csv
import json
from collections import Counter

import pandas as pd
import pytest
from click.testing import CliRunner
from river import linear_model, multioutput
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import streamnb
from streamnb import AdaptiveNB, MultiLabelNB
from streamnb.replay import prequential
from streamnb.replay.cli import main

CELLS = "tags.csv --target tags --text text --label-separator |"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def scores(run):
    return lambda line: json.loads(run(f"{line} --json").stdout)


@pytest.fixture
def rows(rows_of, tmp_path):
    rows = [(x, [label.replace(" ", "") for label in y]) for x, y in rows_of(400)]
    cells = [{"text": x["text"], "tags": " | ".join(y) or "[]"} for x, y in rows]
    pd.DataFrame(cells).to_csv(tmp_path / "tags.csv", index=False)
    return rows


def read(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_scores_agree_with_scikit_learn(rows, scores):
    summary = scores(f"replay {CELLS} --predictions out.csv --window 50")
    [model], lines = summary["models"], read("out.csv")
    truth = [y for _, y in rows]
    guesses = [[] if one["prediction"] == "[]" else one["prediction"].split("|") for one in lines]
    counts, commonest = Counter(), []
    for done, labels in enumerate(truth):
        size = max(1, round(counts.total() / done)) if done else 0
        commonest.append([label for label, _ in counts.most_common(size)])
        counts.update(labels)
    encode = MultiLabelBinarizer().fit(truth)
    for own, start in (model, 0), (model["window"], -50):
        pair = encode.transform(truth[start:]), encode.transform(guesses[start:])
        for average in "micro", "macro":
            assert own[f"{average}_f1"] == pytest.approx(metrics.f1_score(*pair, average=average))
        assert own["exact_match"] == pytest.approx(metrics.accuracy_score(*pair))
        by_label = metrics.precision_recall_fscore_support(*pair)
        for label, *expected in zip(encode.classes_, *by_label, strict=True):
            found = [own["per_class"][label][key] for key in ("precision", "recall", "f1", "rows")]
            assert found == pytest.approx(expected)
    hits = sum(line["likeliest"] in y for line, y in zip(lines, truth, strict=True))
    assert model["precision_at_1"] == pytest.approx(hits / 400) and model["micro_f1"] > 0.85
    baseline = metrics.f1_score(*map(encode.transform, (truth, commonest)), average="micro")
    # The two differ only in how they break ties.
    assert summary["baseline_scores"]["majority"]["micro_f1"] == pytest.approx(baseline, abs=0.01)


def test_every_way_to_write_labels_gives_the_same(rows, scores, tmp_path):
    expected = scores(f"replay {CELLS}")["models"]
    frame = pd.DataFrame([{**x, "tags": y} for x, y in rows])
    frame.to_json("a.jsonl", orient="records", lines=True)
    frame.to_json("a.json", orient="records")
    frame.to_parquet("a.parquet")
    frame.to_csv("lists.csv", index=False)
    pd.read_parquet("a.parquet").to_csv("arrays.csv", index=False)
    repeats = [[x["text"], *(y or ["[]"]), "", ""][:4] for x, y in rows]
    pd.DataFrame(repeats, columns=["text", *["tags"] * 3]).to_csv("repeats.csv", index=False)
    for name in "a.jsonl", "a.json", "a.parquet", "lists.csv", "arrays.csv", "repeats.csv":
        named = " --model multilabel" * name.endswith("csv")
        assert scores(f"replay {name} --target tags --text text{named}")["models"] == expected
    for data, target in (rows, None), (frame, "tags"):
        found = prequential(data, MultiLabelNB(kinds={"text": "text"}), target=target)
        assert found["models"][0]["per_class"] == expected[0]["per_class"]


def test_fasttext_and_libsvm(run, tmp_path):
    (tmp_path / "a.txt").write_text("__label__a one\n__label__a __label__b two\n")
    (tmp_path / "a.svm").write_text("+1,4 1:0.5 2:1\n 1:3 2:2\n4.0 2:1 3:1\n")
    for name, counts, rows in ("a.txt", {"a": 2, "b": 1}, 2), ("a.svm", {"1": 1, "4": 2}, 3):
        assert f"{rows} rows learned, 2 labels" in run(f"train {name} --save m").stdout
        assert streamnb.load("m").class_counts == counts
        said = run(f"train {name} --save m --model adaptive").stderr
        assert "has one label unless the model is --model multilabel" in said


def test_a_blank_cell_is_no_label_yet(scores, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,a;b\n2,\n4,[]\n8,b;\n")
    summary = scores("replay a.csv --target y --label-separator ;")
    assert (summary["rows"], summary["unlabelled"]) == (3, 1)
    assert list(summary["models"][0]["per_class"]) == ["a", "b"]
    assert any("Write []" in warning for warning in summary["warnings"])


def test_a_joined_list_gets_a_hint(rows, run, tmp_path):
    assert "--label-separator '|'" in run("replay tags.csv --target tags").stderr
    (tmp_path / "a.csv").write_text('x,y\n1,"Lee, Ann"\n3,"Lee, Bo"\n')
    assert "looks like a list" not in run("replay a.csv --target y").stderr
    with pytest.warns(streamnb.DataWarning, match="MultiLabelNB"):
        AdaptiveNB().learn_many([{"x": 1.0}] * 2, ["a", "a;b"])


@pytest.mark.parametrize("workers", ["", "--workers 2"])
def test_a_trained_model_is_evaluated_and_inspected(rows, run, scores, workers):
    run(f"train {CELLS} --save m {workers}")
    facts = scores("inspect m")
    assert facts["classes"] == Counter(label for _, y in rows for label in y)
    assert facts["weight"] == 400 and facts["evidence"]["tag3"][0]["value"].startswith("3")
    summary = scores("evaluate m tags.csv")
    assert summary["models"][0]["micro_f1"] > 0.93 > 0.4 > summary["baselines"]["majority"] > 0.2
    assert scores("evaluate m tags.csv --threshold 0")["models"][0]["micro_recall"] == 1
    assert scores("replay tags.csv --load m")["models"][0]["micro_f1"] > 0.93


def test_predict(rows, run):
    run(f"train {CELLS} --save m")
    model = streamnb.load("m")
    run("predict m tags.csv --output out.csv")
    answers = run("predict m tags.csv --json --top 2 --explain 1").stdout.splitlines()
    for (x, _), line, answer in zip(rows, read("out.csv"), map(json.loads, answers), strict=True):
        chosen = {label for label, on in model.predict_one(x).items() if on}
        assert set(answer["prediction"]) == chosen
        assert line["prediction"] == ("|".join(answer["prediction"]) or "[]")
        assert list(answer["probabilities"].items()) == model.rank_one(x, 2)
        assert float(line["p(tag1)"]) == pytest.approx(model.predict_proba_one(x)["tag1"][True])
        assert {each["label"] for each in answer["reasons"]} <= chosen
    assert any(json.loads(answer)["reasons"] for answer in answers)


@pytest.mark.parametrize("flags", ["--delay 20", "--holdout 0.3", "--shuffle 1", "--ask 0.5"])
def test_protocols_and_the_report(rows, run, scores, tmp_path, flags):
    summary = scores(f"replay {CELLS} {flags}")
    assert summary["models"][0]["micro_f1"] > 0.75
    assert summary["before_first_label"] == (20 if "delay" in flags else 0)
    report = " --report r.html --curve c.csv" * ("holdout" in flags)
    assert "Micro F1" in run(f"replay {CELLS} {flags}{report}").stdout
    assert not report or "Labels, for multilabel" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model adaptive", "takes one label a row"),
        ("--positive tag1", "--threshold applies to each"),
        ("--workers 2", "cannot be exact with the multilabel model"),
    ],
)
def test_flags_that_do_not_suit(rows, run, flags, message):
    assert message in run(f"replay {CELLS} {flags}", code=2).stderr


def test_prequential_beside_one_of_rivers(rows):
    rows = [(dict.fromkeys(x["text"].split(), 1), set(y)) for x, y in rows]
    rival = multioutput.PerOutputClassifier(linear_model.LogisticRegression())
    found = prequential(rows, {"ours": MultiLabelNB(), "theirs": rival})
    ours, theirs = (model["precision_at_1"] for model in found["models"])
    assert ours > 0.7 and theirs > found["baselines"]["majority"]
    assert "Micro F1" in found._repr_html_() and "precision_at_1" in found.curve[0]
    with pytest.raises(ValueError, match="cannot be compared"):
        prequential(rows, {"a": MultiLabelNB(), "b": AdaptiveNB()})
