"""`streamnb evaluate`, and thresholds given or chosen on the command line."""

import json
import random

import numpy as np
import pytest
from sklearn import metrics

import streamnb


def payments(count, seed):
    """Synthetic rows, of which about one in twelve is fraud."""
    generator = random.Random(seed)
    return [
        {
            "amount": round(generator.gauss(2 * (label == "fraud"), 1), 3),
            "channel": generator.choices(["web", "shop"], [1 + 2 * (label == "fraud"), 1])[0],
            "label": label,
        }
        for label in generator.choices(["fine", "fraud"], [11, 1], k=count)
    ]


@pytest.fixture
def held_out(run, write):
    """The rows of test.csv. The model m has learned train.csv."""
    rows = payments(1500, 1)
    write("train.csv", payments(1000, 0))
    write("test.csv", rows)
    run("train train.csv --target label --model mixed --save m")
    return rows


@pytest.fixture
def evaluate(run):
    return lambda line, **how: json.loads(run(f"evaluate --json {line}", **how).stdout)


def answers(run, line):
    return [json.loads(each) for each in run(f"predict --json {line}").stdout.splitlines()]


def fraud_chances(run, model="m"):
    return np.array([each["probabilities"]["fraud"] for each in answers(run, f"{model} test.csv")])


@pytest.mark.parametrize("model", ["mixed", "adaptive"])
def test_scores_are_scikit_learns_of_what_predict_answers(run, evaluate, held_out, model, tmp_path):
    run(f"train train.csv --target label --model {model} --save m")
    before = (tmp_path / "m").read_bytes()
    result = evaluate("m test.csv --positive fraud")
    [scores] = result["models"]
    chances = fraud_chances(run)
    truth = np.array([row["label"] == "fraud" for row in held_out])
    expected = {
        "accuracy": metrics.accuracy_score(truth, chances > 0.5),
        "macro_f1": metrics.f1_score(truth, chances > 0.5, average="macro"),
        "log_loss": metrics.log_loss(truth, chances),
        "brier": metrics.brier_score_loss(truth, chances),
        "average_precision": metrics.average_precision_score(truth, chances),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, chances), abs=1e-3)
    assert scores["window"]["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth[-1000:], chances[-1000:])
    )
    for line in scores["thresholds"]:
        assert line["true_positives"] == np.sum(truth & (chances >= line["threshold"]))
        assert line["false_positives"] == np.sum(~truth & (chances >= line["threshold"]))
    repeats = np.sum(truth[1:] == truth[:-1]) / len(truth)
    assert result["baselines"] == pytest.approx(
        {"majority": 1 - truth.mean(), "no_change": repeats}
    )
    assert (tmp_path / "m").read_bytes() == before


def test_the_json_has_the_keys_of_replay(evaluate, scores, held_out):
    frozen, live = evaluate("m test.csv"), scores("test.csv --load m")
    assert list(frozen) == list(live)
    assert list(frozen["models"][0]) == list(live["models"][0])
    assert (frozen["frozen"], live["frozen"]) == (True, False)


def test_the_order_of_the_rows_changes_no_score(run, evaluate, write, held_out):
    run("train train.csv --target label --save m")
    write("sorted.csv", sorted(held_out, key=lambda row: row["label"]))
    one, other = evaluate("m test.csv"), evaluate("m sorted.csv")
    assert one["models"][0]["confusion"] == other["models"][0]["confusion"]
    assert not any("no-change" in warning for warning in other["warnings"])


def test_a_label_never_seen_is_wrong_and_reported(evaluate, write, held_out):
    write("new.csv", [*held_out, *[held_out[0] | {"label": "refund"}] * 7])
    old, new = evaluate("m test.csv"), evaluate("m new.csv")
    assert new["models"][0]["accuracy"] == pytest.approx(old["models"][0]["accuracy"] * 1500 / 1507)
    assert new["unseen_labels"] == {"refund": 7}
    assert any("'refund'" in text and "7 rows" in text for text in new["warnings"])


def test_a_model_from_python_has_its_own_labels_matched(run, evaluate, write, tmp_path):
    model = streamnb.GaussianNB()
    model.learn_many([{"x": x} for x in (0, 2, 10, 12)], [0, 0, 1, 1])
    model.save(tmp_path / "m")
    write("a.csv", [{"x": 1, "y": 0}, {"x": 11, "y": 1}, {"x": 9, "y": 0}])
    assert "--target" in run("evaluate m a.csv", code=2).stderr
    result = evaluate("m a.csv --target y --positive 1 --min-precision 1 --save out")
    assert result["models"][0]["confusion"] == {"0": {"0": 1, "1": 1}, "1": {"1": 1}}
    assert streamnb.load(tmp_path / "out").positive == 1


@pytest.mark.parametrize("goal", ["--min-precision 0.8", "--min-recall 0.9", "--miss-cost 10"])
def test_a_chosen_threshold_is_the_best_and_is_saved(run, evaluate, held_out, goal, tmp_path):
    truth, chances = np.array([row["label"] == "fraud" for row in held_out]), fraud_chances(run)
    precision, recall, cuts = metrics.precision_recall_curve(truth, chances)
    chosen = evaluate(f"m test.csv --positive fraud {goal} --save out")["models"][0]["chosen"]
    assert (chosen["met"], chosen["positives"]) == (True, truth.sum())
    if "precision" in goal:
        assert chosen["recall"] == recall[precision >= 0.8].max()
    elif "recall" in goal:
        assert chosen["precision"] == precision[recall >= 0.9].max()
    else:
        costs = [10 * np.sum(truth & (chances < t)) + np.sum(~truth & (chances >= t)) for t in cuts]
        assert 10 * chosen["false_negatives"] + chosen["false_positives"] == min(costs)
    flagged = np.array([each["prediction"] == "fraud" for each in answers(run, "out test.csv")])
    assert metrics.precision_score(truth, flagged) == chosen["precision"]
    again = evaluate("out test.csv")
    assert again["threshold"] == chosen["threshold"]
    assert again["models"][0]["per_class"]["fraud"]["recall"] == chosen["recall"]
    assert np.array_equal(fraud_chances(run, "out"), chances)
    streamnb.load(tmp_path / "out").learn_one({"amount": 0.0}, "fine")  # It was not saved frozen.
    assert f"rests on {truth.sum()} positives" in run(f"evaluate out test.csv {goal}").stdout


def test_a_goal_that_cannot_be_met_is_said_and_not_saved(run, write, held_out, tmp_path):
    write("a.csv", [*held_out, *[{"amount": 9, "channel": "web", "label": "fine"}] * 30])
    for line in "evaluate m a.csv", "replay a.csv --load m":
        frozen = line.startswith("evaluate")
        result = run(f"{line} --positive fraud --min-precision 0.99 --save out", code=int(frozen))
        if frozen:
            assert "0.99 cannot be met by mixed: its best precision is" in result.stderr
            assert "Accuracy" in result.stdout
        assert (tmp_path / "out").exists() != frozen
    write("fine.csv", [row for row in held_out if row["label"] == "fine"])
    result = run("evaluate m fine.csv --positive fraud --min-recall 0.5 --report r.html")
    assert "no scored row is 'fraud'" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--delay 1.0",
        "--delay 5",
        "--holdout 0.5",
        "--alpha 1 --alpha 2",
        "--rival river.naive_bayes.GaussianNB",
    ],
)
def test_every_path_of_replay_decides_by_the_threshold(scores, held_out, flags):
    line = f"test.csv --target label --model gaussian --model mixed {flags} --positive fraud"
    plain, decided = scores(line), scores(f"{line} --threshold 0.1")
    for before, after in zip(plain["models"], decided["models"], strict=True):
        [expected] = (each for each in before["thresholds"] if each["threshold"] == 0.1)
        assert after["confusion"]["fraud"]["fraud"] == expected["true_positives"]
        assert after["confusion"]["fine"]["fraud"] == expected["false_positives"]
        assert after["log_loss"] == before["log_loss"]


def test_replay_saves_the_threshold_that_it_chooses(scores, held_out, tmp_path):
    result = scores("test.csv --target label --positive fraud --min-recall 0.8 --save out")
    model = streamnb.load(tmp_path / "out")
    assert (model.positive, model.threshold) == (
        "fraud",
        result["models"][0]["chosen"]["threshold"],
    )


def test_a_saved_threshold_is_not_applied_to_another_class(run, evaluate, held_out):
    run("evaluate m test.csv --positive fraud --threshold 0.1 --save m")
    assert evaluate("m test.csv --positive fraud")["threshold"] == 0.1
    assert evaluate("m test.csv --positive fine")["threshold"] is None


def test_a_mistyped_positive_fails_a_replay_but_loses_no_work(run, held_out, tmp_path):
    result = run("replay test.csv --target label --positive Fraud --threshold 0.2 --save o", code=1)
    assert "Did you mean 'fraud'?" in result.stderr
    assert streamnb.load(tmp_path / "o").positive is None
    run("replay test.csv --target label --positive Fraud --fold-spelling --threshold 0.2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate m test.csv --positive frod", "'frod' is not a class. Did you mean 'fraud'?"),
        ("predict m test.csv --positive frod --threshold 0.5", "'frod' is not a class"),
        ("replay test.csv --target label --classes fine,fraud --positive x", "'x' is not a class"),
        ("predict m test.csv --threshold 0.5", "--threshold needs --positive"),
        ("evaluate m test.csv --min-recall 0.5", "--min-recall needs --positive"),
        ("replay test.csv --target label --miss-cost 5", "--miss-cost needs --positive"),
        ("evaluate m test.csv --positive fraud --threshold 1.5", "--threshold"),
        ("evaluate m test.csv --positive fraud --threshold nan", "--threshold"),
        ("evaluate m test.csv --positive fraud --min-precision 90", "--min-precision"),
        ("evaluate m test.csv --threshold 0 --min-recall 0.5", "cannot be used with --min-recall"),
        ("evaluate m test.csv --min-precision 0.5 --miss-cost 2", "each settles the threshold"),
        ("evaluate m test.csv --save out", "--save stores a threshold"),
        ("evaluate m test.csv --report m", "would overwrite"),
    ],
)
def test_bad_usage_names_its_cause(run, held_out, line, message):
    assert message in run(line, code=2).stderr


def test_coverage_is_what_min_confidence_then_gives(run, evaluate, held_out):
    decision = "--positive fraud --threshold 0.2"
    coverage = evaluate(f"m test.csv {decision}")["models"][0]["coverage"]
    assert len({point["rows"] for point in coverage}) > 5
    for point in coverage[::3]:
        given = answers(run, f"m test.csv {decision} --min-confidence {point['min_confidence']}")
        hits = [
            each["prediction"] == row["label"]
            for each, row in zip(given, held_out, strict=True)
            if not each.get("unsure")
        ]
        assert (len(hits), np.mean(hits)) == pytest.approx((point["rows"], point["accuracy"]))


def test_a_rare_class_that_is_never_predicted_gets_a_sentence(run, evaluate, write, held_out):
    assert evaluate("m test.csv")["warnings"] == []
    run("train train.csv --target label --model mixed --ignore amount --save m")
    warnings = " ".join(evaluate("m test.csv")["warnings"])
    assert "never predicts 'fraud'" in warnings
    assert "does not beat the majority baseline" in warnings


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("runs.csv", True),
        ("runs.csv --model mixed --half-life 10", True),
        ("runs.csv --model mixed", False),
        ("runs.csv --delay 20", False),
        ("runs.csv --shuffle 1", False),
    ],
)
def test_a_score_that_rests_on_prompt_labels_gets_a_sentence(scores, write, line, said):
    generator = random.Random(0)
    write("runs.csv", [{"x": generator.random(), "y": "ab"[i // 25 % 2]} for i in range(500)])
    assert any("--delay" in text for text in scores(f"{line} --target y")["warnings"]) == said


def test_a_sorted_file_is_called_that_and_nothing_else(run, write):
    rows = [{"x": n % 7 + 9 * (n >= 60), "label": "ab"[n >= 60]} for n in range(120)]
    write("sorted.csv", rows)
    [said] = run("replay sorted.csv --target label").stderr.splitlines()
    assert "sorted by class (2 classes in 2 runs)" in said
    pairs = [({"x": row["x"]}, row["label"]) for row in rows]
    [said] = streamnb.replay.prequential(pairs, streamnb.AdaptiveNB())["warnings"]
    assert "sorted by class (2 classes in 2 runs)" in said
