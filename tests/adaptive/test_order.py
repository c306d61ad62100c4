"""Rows in awkward orders, and models that answer without learning."""

import copy
import math
import random
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import streamnb
from streamnb import AdaptiveNB, MixedNB
from streamnb.replay.cli import main

LABEL = itemgetter(1)


def learned(model, rows):
    for x, y in rows:
        model.learn_one(x, y)
    return model


def held_out(model, rows):
    """Accuracy and log loss."""
    answers = [(model.predict_proba_one(x), y) for x, y in rows]
    return (
        sum(max(p, key=p.get) == y for p, y in answers) / len(rows),
        -sum(math.log(max(p[y], 1e-15)) for p, y in answers) / len(rows),
    )


def with_burst(rows, label, size):
    late = [row for row in rows if row[1] == label][:size]
    return [row for row in rows if not any(row is each for each in late)] + late


def displaced(rows, count):
    rng = random.Random(0)
    for _ in range(count):
        rows.insert(rng.randrange(len(rows)), rows.pop(rng.randrange(len(rows))))
    return rows


def with_backlog(rows):
    """A burst in which every twentieth row is of any class."""
    rows = with_burst(rows, "b", 150)
    for place in range(-140, 0, 20):
        rows.insert(place, rows.pop(0))
    return rows


ORDERS = {
    "nearly sorted": lambda rows: displaced(sorted(rows, key=LABEL), 30),
    "last backlog": with_backlog,
    "sorted": lambda rows: sorted(rows, key=LABEL),
    "sorted twice": lambda rows: sorted(rows[::2], key=LABEL) + sorted(rows[1::2], key=LABEL),
    "last burst": lambda rows: with_burst(rows, "b", 150),
}


@pytest.fixture
def floors(trained, mixed_stream):
    """Rows to learn, and a check of a model that has learned them in any order."""
    known, asked = mixed_stream(1200), mixed_stream(1000, seed=1)
    textbook = held_out(learned(MixedNB(kinds={"note": "text"}), known), asked)
    shuffled = held_out(trained(known), asked)

    def check(model):
        accuracy, loss = held_out(model, asked)
        assert accuracy >= max(textbook[0] - 0.01, shuffled[0] - 0.03)
        assert loss <= min(textbook[1], 1.15 * shuffled[1])

    return known, check


@pytest.mark.parametrize("order", ORDERS)
def test_an_awkward_order_costs_little(trained, floors, order):
    known, check = floors
    model = trained(ORDERS[order](known))
    check(model)
    check(model.frozen())


def test_a_sorted_batch_costs_little(trained, floors):
    known, check = floors
    model = trained()
    model.learn_many(*map(list, zip(*sorted(known, key=LABEL), strict=True)))
    check(model)


def test_shards_of_one_class_each_merge(trained, floors):
    known, check = floors
    model = trained()
    for _, shard in groupby(sorted(known, key=LABEL), LABEL):
        model.merge(trained(shard))
    check(model)


@pytest.mark.parametrize("workers", [1, 2])
def test_train_is_right_on_a_sorted_file(tmp_path, workers):
    rng = random.Random(0)
    rows = [({"size": rng.gauss(2 * "abc".index(y), 1)}, y) for y in rng.choices("abc", k=4000)]
    known, asked = rows[:3000], rows[3000:]
    lines = [f"{x['size']},{y}\n" for x, y in sorted(known, key=LABEL)]
    (tmp_path / "f.csv").write_text("size,y\n" + "".join(lines))
    arguments = [tmp_path / "f.csv", "--target=y", f"--workers={workers}", "--save", tmp_path / "m"]
    assert CliRunner().invoke(main, ["train", *map(str, arguments)]).exit_code == 0
    shuffled = held_out(learned(AdaptiveNB(), known), asked)[0]
    assert held_out(streamnb.load(tmp_path / "m"), asked)[0] >= shuffled - 0.01


def test_four_sorted_examples_per_class_do_as_well_as_the_textbook(trained, mixed_stream):
    asked, ours, textbook = mixed_stream(200, seed=99), [], []
    for seed in range(20):
        classes = groupby(sorted(mixed_stream(60, seed), key=LABEL), LABEL)
        known = [row for _, rows in classes for row in list(rows)[:4]]
        ours.append(held_out(trained(known), asked))
        textbook.append(held_out(learned(MixedNB(kinds={"note": "text"}), known), asked))
    (accuracy, loss), (their_accuracy, their_loss) = np.mean(ours, 0), np.mean(textbook, 0)
    assert accuracy >= their_accuracy - 0.01
    assert loss < min(their_loss, math.log(3))


def test_one_class_after_the_other():
    rng = random.Random(0)
    rows = [({"x": rng.gauss(mean, 1)}, y) for mean, y in ((0, "a"), (3, "b")) for _ in range(1000)]
    assert learned(AdaptiveNB(), rows).predict_proba_one({"x": -1})["a"] > 0.95


def test_unknown_words_say_nothing_to_a_model_that_ignores_the_order():
    rows = [({"text": "track"}, "rail"), ({"text": "boat"}, "sea")] * 20
    model = learned(AdaptiveNB(kinds={"text": "text"}), rows)
    frozen = model.frozen()
    model.order = "none"
    for each in (frozen, model):
        assert 0.4 < each.predict_proba_one({"text": "qqq zzz jjjk"})["rail"] < 0.6


def runs_of_labels(n):
    """The label changes now and then, and the feature says little."""
    rng, y, rows = random.Random(0), 0, []
    for _ in range(n):
        y ^= rng.random() < 0.04
        rows.append(({"x": rng.gauss(y, 1)}, y))
    return rows


@pytest.mark.parametrize(("order", "used"), [("auto", True), ("time", True), ("none", False)])
def test_real_runs_of_labels_are_used_unless_forbidden(scores, order, used):
    accuracy = scores(AdaptiveNB(order=order), runs_of_labels(3000), skip=1000)[0]
    assert accuracy > 0.92 if used else 0.62 < accuracy < 0.76


def test_a_frozen_model_does_not_lean_on_the_last_labels(replay):
    rows, model = runs_of_labels(6000), AdaptiveNB()
    replay(model, rows)
    last = rows[-1][1]
    assert model.predict_proba_one({"x": 0.5})[last] > 0.8
    assert 0.35 < model.frozen().predict_proba_one({"x": 0.5})[last] < 0.65


def test_a_frozen_model_of_a_drifting_stream_knows_the_latest_rule():
    rng = random.Random(0)
    labels = [rng.randrange(2) for _ in range(9000)]
    rows = [({"x": rng.gauss(3 * (y ^ (i > 5000)), 1)}, y) for i, y in enumerate(labels)]
    model = learned(AdaptiveNB(), rows[:8000])
    assert held_out(model.frozen(), rows[8000:])[0] > 0.9
    model.order = "none"
    assert held_out(model, rows[8000:])[0] < 0.5


def test_the_order_can_be_assigned_at_any_time(trained, floors):
    known, check = floors
    model = trained(sorted(known, key=LABEL), order="time")
    assert {model.predict_one(x) for x, _ in known[:50]} == {"c"}
    model.order = "none"
    check(model)
    check(streamnb.from_bytes(model.to_bytes()))
    with pytest.raises(ValueError, match="order"):
        model.order = "sorted"


@pytest.mark.parametrize("order", ORDERS)
def test_a_restart_or_a_frozen_copy_changes_nothing(trained, mixed_stream, order):
    rows = ORDERS[order](mixed_stream(800))
    unbroken, restarted = trained(rows), trained()
    for start in range(0, len(rows), 130):
        restarted.frozen()
        restarted = learned(copy.deepcopy(restarted), rows[start : start + 130])
    for x, _ in rows[::40]:
        assert restarted.predict_proba_one(x) == unbroken.predict_proba_one(x)


def test_a_model_of_format_1_withstands_a_burst(mixed_stream):
    model, asked = streamnb.load(Path(__file__).with_name("format-1.snb")), mixed_stream(500, 1)
    before = held_out(model, asked)[0]
    learned(model, [row for row in mixed_stream(600, 2) if row[1] == "b"])
    assert held_out(model, asked)[0] > before - 0.08


def test_a_short_burst_is_not_answered_by_untrained_weights():
    rng = random.Random(0)
    rows = [{f"x{i}": rng.choice("abcd") for i in range(8)} for _ in range(3000)]
    rows = [(x, (x["x0"] < x["x1"]) + 2 * (x["x2"] == x["x3"])) for x in rows]
    model = learned(AdaptiveNB(), rows[:2000])
    for row in [row for row in rows[2000:2800] if row[1] == 1][:50]:
        assert held_out(learned(model, [row]), rows[2800:])[0] > 0.95
