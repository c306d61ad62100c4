"""Every score, against scikit-learn, river or a count made row by row."""

import random
from collections import Counter

import numpy as np
import pytest
from river import base
from sklearn import metrics

from streamnb._base.batch import Batch
from streamnb.replay import prequential
from streamnb.replay.evaluation.candidate import Candidate
from streamnb.replay.evaluation.labels import Labels
from streamnb.replay.evaluation.loop import Loop


class Echo(base.Classifier):
    """Answers with the row itself, so a test chooses every probability."""

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return x


def stream(classes, rows=1500, seed=0, sharpness=1.0):
    generator = np.random.default_rng(seed)
    truth = generator.integers(classes, size=rows)
    repeats = np.flatnonzero(generator.random(rows) < 0.3)
    truth[repeats] = truth[repeats - 1]
    odds = np.exp(sharpness * (generator.normal(size=(rows, classes)) + np.eye(classes)[truth]))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    pairs = zip(probabilities.tolist(), truth.tolist(), strict=True)
    return [(dict(enumerate(answer)), label) for answer, label in pairs], truth, probabilities


def baseline_hits(labels, delay=1):
    majority, no_change = [], []
    for position, label in enumerate(labels):
        known = labels[: max(0, position - delay + 1)]
        majority.append(bool(known) and Counter(known).most_common(1)[0][0] == label)
        no_change.append(bool(known) and known[-1] == label)
    return majority, no_change


def assert_scores(scores, truth, probabilities, majority, no_change):
    predicted = probabilities.argmax(axis=1)
    classes = probabilities.shape[1]
    accuracy = metrics.accuracy_score(truth, predicted)
    confidence = probabilities.max(axis=1)
    bins = (confidence * 10).astype(int)
    expected = {
        "accuracy": accuracy,
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
        "log_loss": metrics.log_loss(truth, probabilities),
        "brier": metrics.brier_score_loss(truth, probabilities),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "kappa_temporal": (accuracy - np.mean(no_change)) / (1 - np.mean(no_change)),
        "kappa_majority": (accuracy - np.mean(majority)) / (1 - np.mean(majority)),
        "calibration_error": sum(
            np.mean(bins == b)
            * abs(np.mean((predicted == truth)[bins == b]) - confidence[bins == b].mean())
            for b in set(bins)
        ),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    if classes == 2:
        expected_auc = metrics.roc_auc_score(truth, probabilities[:, 1])
        assert scores["roc_auc"] == pytest.approx(expected_auc, abs=1e-4)
    else:
        assert scores["roc_auc"] is None
    matrix = [[scores["confusion"][a].get(b, 0) for b in range(classes)] for a in range(classes)]
    assert matrix == metrics.confusion_matrix(truth, predicted).tolist()
    by_class = metrics.precision_recall_fscore_support(truth, predicted)
    for name, values in zip(["precision", "recall", "f1", "rows"], by_class, strict=True):
        assert [scores["per_class"][c][name] for c in range(classes)] == pytest.approx(values)


@pytest.mark.parametrize("classes", [2, 3, 20])
def test_scores_overall_and_in_the_window_match_scikit_learn(classes):
    rows, truth, probabilities = stream(classes)
    majority, no_change = baseline_hits(truth.tolist())
    result = prequential(rows, Echo(), window=700, warm_up=300)
    [model] = result["models"]
    for scores, totals, start in (model, result, 300), (model["window"], result["window"], 800):
        hits = majority[start:], no_change[start:]
        assert_scores(scores, truth[start:], probabilities[start:], *hits)
        assert totals["rows"] == 1500 - start
        assert list(totals["baselines"].values()) == pytest.approx(np.mean(hits, axis=1))


def test_roc_auc_ranks_probabilities_that_round_to_one():
    rows, truth, probabilities = stream(2, sharpness=40)
    expected = metrics.roc_auc_score(truth, np.log(probabilities[:, 1] / probabilities[:, 0]))
    [model] = prequential(rows, Echo())["models"]
    assert model["roc_auc"] == pytest.approx(expected, abs=1e-4)


def test_an_abstention_is_wrong_and_costs_the_floor():
    result = prequential([({}, "a"), ({"a": 1.0}, "b"), ({"a": 1.0, "b": 0.0}, "a")], Echo())
    [model] = result["models"]
    assert model["accuracy"] == pytest.approx(1 / 3)
    assert model["log_loss"] == pytest.approx(-2 * np.log(1e-15) / 3)
    assert model["confusion"] == {"a": {"a": 1}, "b": {"a": 1}}
    assert model["per_class"]["a"] == {
        "rows": 2,
        "precision": 0.5,
        "recall": 0.5,
        "f1": 0.5,
        "abstained": 1,
    }


def test_undefined_scores_are_none():
    assert prequential([], Echo())["models"][0]["accuracy"] is None
    [model] = prequential([({"a": 1.0}, "a")] * 5, Echo(), warm_up=1)["models"]
    assert model["accuracy"] == 1
    assert model["kappa"] is model["kappa_temporal"] is model["roc_auc"] is None


@pytest.mark.parametrize("delay", [1, 2, 40, 5000])
@pytest.mark.parametrize("weights", [[1, 1], [20, 1], [1] * 300])
def test_baselines_know_only_the_labels_that_have_arrived(delay, weights):
    labels = random.Random(delay).choices(range(len(weights)), weights, k=900)
    result = prequential([({}, label) for label in labels], Echo(), delay=delay)
    apart = min(delay, 900) if delay > 1 else 0
    hits = np.array(baseline_hits(labels, delay))[:, apart:]
    expected = hits.mean(axis=1) if hits.size else [None, None]
    assert result["before_first_label"] == apart
    assert list(result["baselines"].values()) == pytest.approx(expected)


def feed(loop, rows):
    labels = Labels()
    codes = labels.codes(y for _, y in rows)
    loop.feed(Batch(None, [[x for x, _ in rows]], labels.values, codes))
    return loop.results


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("cuts", [[0, 1, 700], [20, 1400, 1499], [750, 750]])
def test_partitions_merge_to_one_pass(classes, cuts, flatten):
    rows, _, _ = stream(classes)
    parts = []
    for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        loop = Loop(
            [Candidate("echo", Echo())],
            warm_up=30,
            label_counts=Counter(y for _, y in rows[:start]),
            last=rows[start - 1][1] if start else None,
        )
        parts.append(feed(loop, rows[start:end]))
    for part in parts[1:]:
        parts[0].merge(part)
    whole = feed(Loop([Candidate("echo", Echo())], warm_up=30), rows)
    assert flatten(parts[0].summary()) == pytest.approx(flatten(whole.summary()))


def test_results_merge_although_their_labels_came_in_another_order():
    rows, _, _ = stream(2)
    cut = next(i for i in range(700, 1500) if rows[i][1] != rows[0][1])
    first, second = (feed(Loop([Candidate("", Echo())]), part) for part in (rows[:cut], rows[cut:]))
    first.merge(second)
    [merged], [whole] = first.summary()["models"], prequential(rows, Echo())["models"]
    for one, other in (merged, whole), (merged["window"], whole["window"]):
        assert one["confusion"] == other["confusion"]
        assert one["roc_auc"] == pytest.approx(other["roc_auc"])
