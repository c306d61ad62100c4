"""Storing, merging, unlearning and explaining."""

import copy
import csv
import math
import pickle
import random
import struct
import subprocess
import sys
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest

import streamnb
from streamnb import AdaptiveNB, Tokenizer
from streamnb.consume import Handler

OPTIONS = [{}, {"label_delay": 20}, {"half_life": 4, "label_delay": 3}, {"max_vocabulary": 12}]


def accuracy(model, rows):
    return sum(model.predict_one(x) == y for x, y in rows) / len(rows)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_copy_continues_to_the_last_bit(trained, mixed_stream, replay, options):
    rows = mixed_stream(1300)
    rows[40] = ({**rows[40][0], "rare": 1.0}, "rare")  # both fade away under the half-life
    unbroken, model, found = trained(**options), trained(**options), []
    for start in range(0, len(rows), 65):
        found += replay(model, rows[start : start + 65])
        model = streamnb.from_bytes(b"".join(copy.deepcopy(model)._snapshot_pieces(whole=True)))
    assert found == replay(unbroken, rows)
    assert model.to_bytes() == unbroken.to_bytes()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_saved_model_answers_the_same_and_learns_as_well(trained, mixed_stream, scores, options):
    rows = mixed_stream(2500)
    model = trained(rows[:1000], **options)
    loaded = pickle.loads(pickle.dumps(streamnb.from_bytes(model.to_bytes())))
    for x, _ in rows[950:1050]:
        assert loaded.predict_proba_one(x) == model.predict_proba_one(x)
    assert scores(loaded, rows[1000:]) == pytest.approx(scores(model, rows[1000:]), abs=0.015)


def test_another_process_predicts_the_same(trained, mixed_stream, tmp_path):
    model, x = trained(mixed_stream(300)), {"shade": "a level with a very long name", "size": 1.0}
    model.save(tmp_path / "model")
    code = f"import streamnb; print(streamnb.load('model').predict_proba_one({x}))"
    answer = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert answer.strip() == str(model.predict_proba_one(x))


def test_format_1_still_opens_and_learns(mixed_stream, scores):
    model = streamnb.load(Path(__file__).with_name("format-1.snb"))
    assert model.label_delay == 5
    assert model.predict_one({"size": 1.0, "shade": "b", "note": "deep sea"}) == "b"
    assert scores(model, mixed_stream(200, seed=1))[0] > 0.7


def leaves(tree):
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 6)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from leaves(tree[key])


def damaged(value, rng):
    yield from (None, -1, 10**6, 2**70, math.nan, "x", [], {})
    if isinstance(value, bytes | list) and value:
        yield from (value[:-1], value[:-8], value + value)
    if isinstance(value, bytes) and len(value) >= 8:
        for number in (math.nan, -math.inf, -1.0, 1e300, 7.0):
            at = 8 * rng.randrange(len(value) // 8)
            yield value[:at] + struct.pack("d", number) + value[at + 8 :]


@pytest.mark.parametrize("whole", [False, True])
def test_damaged_state_is_refused_or_harmless(trained, mixed_stream, whole):
    rows, rng = mixed_stream(40), random.Random(0)
    healthy = trained(rows, label_delay=3)
    stored = healthy.__getstate__(whole=whole)
    refused = survived = 0
    for holder, key in list(leaves(stored["state"]["extra"])):
        original = holder[key]
        for holder[key] in damaged(original, rng):
            model = AdaptiveNB.__new__(AdaptiveNB)
            try:
                model.__setstate__(stored)
            except ValueError:
                refused += 1
                continue
            survived += 1
            for x, y in rows[:5]:
                model.learn_one(x, y)
                assert sum(model.predict_proba_one(x).values()) == pytest.approx(1), key
            healthy.clone().merge(model)
        holder[key] = original
    assert refused > 4 * survived > 0


def test_a_large_array_is_learned_as_its_rows_are():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = X[:, 0] * X[:, 1] > 0
    batch, single = AdaptiveNB(), AdaptiveNB()
    batch.learn_many(X, y)
    for row, label in zip(X.tolist(), y.tolist(), strict=True):
        single.learn_one(dict(enumerate(row)), label)
    expected = [list(single.predict_proba_one(dict(enumerate(row))).values()) for row in X]
    assert batch.predict_proba_many(X).tolist() == expected


def test_merging_into_an_empty_model_copies(trained, mixed_stream):
    model, empty = trained(mixed_stream(700)), trained()
    empty.merge(model)
    model.merge(trained())
    for x, _ in mixed_stream(50, seed=1):
        assert empty.predict_proba_one(x) == pytest.approx(model.predict_proba_one(x), abs=1e-6)


def test_shards_with_other_classes_and_features_merge(trained, mixed_stream):
    rows, held_out = mixed_stream(3000), mixed_stream(1000, seed=1)
    merged = trained([({"size": x.get("size")}, y) for x, y in rows[:100] if y == "c"])
    for start in (100, 1500):
        merged.merge(trained(rows[start : start + 1400], label_delay=start % 3))
    assert accuracy(merged, held_out) > accuracy(trained(rows), held_out) - 0.02


def test_a_merge_needs_the_same_views_of_text(trained):
    with pytest.raises(ValueError, match="tokenizer"):
        trained().merge(trained(tokenizer=Tokenizer()))


def test_four_shards_of_adult_are_within_a_point_of_one_model(data):
    with open(data / "streams" / "adult.csv", encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    y = [row.pop("label") for row in table]
    X = [{k: float(v) if v.isdigit() else v or None for k, v in row.items()} for row in table]
    single, merged = AdaptiveNB(), AdaptiveNB()
    single.learn_many(X[:32000], y[:32000])
    for start in range(0, 32000, 8000):
        shard = AdaptiveNB()
        shard.learn_many(X[start : start + 8000], y[start : start + 8000])
        merged.merge(shard)
    held_out = list(zip(X[32000:], y[32000:], strict=True))
    assert accuracy(single, held_out) > 0.86
    assert accuracy(merged, held_out) > accuracy(single, held_out) - 0.01


@pytest.mark.parametrize("options", [{}, {"label_delay": 4}, {"half_life": 100}], ids=str)
def test_unlearning_a_wrong_label_undoes_most_of_its_harm(trained, mixed_stream, options):
    rows = mixed_stream(510)
    x = {"size": 0.0, "legs": 17.0, "shade": "unique", "note": "quite unique words"}
    clean, model = trained(rows, **options), trained(rows[:500], **options)
    model.learn_one(x, "c")
    for row in rows[500:]:
        model.learn_one(*row)
    harm = model.predict_proba_one(x)["c"] - clean.predict_proba_one(x)["c"]
    model.unlearn_one(x, "c", age=10)
    assert harm > 0.04
    assert abs(model.predict_proba_one(x)["c"] - clean.predict_proba_one(x)["c"]) < harm / 4
    assert model._describe() == clean._describe()


@pytest.mark.parametrize("delay", [0, 4])
def test_unlearned_classes_and_features_vanish_and_may_return(trained, mixed_stream, scores, delay):
    model = trained([({"a first feature": 1.0}, "first"), *mixed_stream(300)], label_delay=delay)
    model.unlearn_one({"a first feature": 1.0}, "first", age=300)
    assert sorted(model.classes_) == ["a", "b", "c"]
    assert model._kind("a first feature") is None
    model = copy.deepcopy(model)
    model.learn_one({"a first feature": "now a level"}, "first")
    assert scores(model, mixed_stream(300, seed=1))[0] > 0.75


def test_unlearning_everything_without_ages_leaves_an_empty_model(trained, mixed_stream):
    rows = mixed_stream(300)
    model = trained(rows)
    for x, y in random.Random(0).sample(rows, len(rows)):
        assert sum(copy.deepcopy(model).predict_proba_one(x).values()) == pytest.approx(1)
        model.unlearn_one(x, y)
    assert (model.classes_, model._describe(), model.predict_one(x)) == ([], [], None)


@pytest.mark.parametrize("options", [{}, {"priors": "uniform"}, {"tokenizer": str.split}], ids=str)
def test_an_explanation_adds_up(trained, mixed_stream, options):
    model = trained(mixed_stream(500), **options)
    for x, _ in [*mixed_stream(30, seed=1), ({}, None), ({"new": 1, "note": "zzz"}, None)]:
        parts = model.explain_one(x)
        assert parts[0].feature == "prior"
        totals = {y: sum(part.scores[y] for part in parts) for y in model.classes_}
        assert totals == pytest.approx(model.joint_log_likelihood(x), abs=1e-9)


def test_explanations_and_evidence_name_whole_words(trained, mixed_stream):
    model = trained([({"note": x.get("note")}, y) for x, y in mixed_stream(1000)])
    parts = {part.value: part.scores for part in model.explain_one({"note": "blue rose"})[1:]}
    assert max(parts["blue"], key=parts["blue"].get) == "b"
    assert max(parts["rose"], key=parts["rose"].get) == "a"
    assert {item.value for item in model.strongest_evidence(4)["c"]} == {
        "green",
        "leaf",
        "moss",
        "fresh",
    }
    assert model.log_prob("sea sea", "b") == pytest.approx(2 * model.log_prob("sea", "b"))


@pytest.mark.parametrize("limit", [1, 3, 4, 200])
def test_max_vocabulary_bounds_all_views_of_a_text_together(trained, limit):
    model, rng = trained(max_vocabulary=limit), random.Random(0)
    for i in range(1000):
        model.learn_one({"note": f"often {rng.getrandbits(40):x}", "id": f"row {i}"}, i % 2)
        assert all(feature["size"] <= limit for feature in model._describe())


def test_memory_stops_growing():
    model, rng = AdaptiveNB(label_delay=10, max_vocabulary=50), random.Random(0)
    sizes = []
    for i in range(1, 48001):
        model.learn_one({"x": rng.random() + i, "id": f"u{i}"}, rng.randrange(3))
        if i % 8000 == 0:
            sizes.append(len(model.to_bytes()))
    assert max(sizes[4:]) < 1.02 * sizes[3] < 3e6  # The sample is full by then.


def test_max_bytes_bounds_the_sample():
    rng = np.random.default_rng(0)
    X, model = rng.normal(size=(6000, 40)), AdaptiveNB(max_bytes=1_000_000)
    model.learn_many(X, X[:, 0] > X[:, 1])
    assert len(b"".join(model._snapshot_pieces(whole=True))) < 1_000_000
    assert (model.predict_many(X) == (X[:, 0] > X[:, 1])).mean() > 0.95


def test_rows_wider_than_the_sample_work(scores):
    rng = random.Random(0)
    labels = [rng.randrange(2) for _ in range(80)]
    rows = [({j: rng.gauss(0.3 * y, 1) for j in range(1100)}, y) for y in labels]
    model, other = AdaptiveNB(), AdaptiveNB()
    assert scores(model, rows[:70], skip=30)[0] > 0.9
    other.learn_one({"only here": 1.0, 0: 0.0}, 2)
    model.learn_one({5: 1.0}, 0)
    other.merge(model)
    other.unlearn_one({"only here": 1.0, 0: 0.0}, 2, age=71)
    assert accuracy(copy.deepcopy(other), rows[70:]) >= 0.9


@pytest.mark.parametrize("half_life", [None, 1, 30])
def test_any_order_of_operations_survives_being_stored(trained, mixed_stream, half_life):
    rng = random.Random(0)
    rows = [
        ({**x, f"extra {rng.randrange(20)}": rng.random()}, rng.choice([y, rng.randrange(9)]))
        for x, y in mixed_stream(1500)
    ]
    unbroken, restored, learned = trained(half_life=half_life), trained(half_life=half_life), []
    for i, (x, y) in enumerate(rows):
        assert unbroken.predict_one(x) == restored.predict_one(x)
        if rng.random() < 0.5 or not learned:
            learned.append((x, y))
            step = methodcaller("learn_one", x, y)
        elif rng.random() < 0.9 and half_life is None:
            step = methodcaller("unlearn_one", *learned.pop(rng.randrange(len(learned))))
        elif rng.random() < 0.1:
            step = methodcaller("merge", trained(rng.sample(rows, 5), half_life=half_life))
        else:
            step = methodcaller("__setattr__", "label_delay", rng.choice([0, 1, 9]))
        step(unbroken)
        step(restored)
        if i % 20 == 0:
            restored = copy.deepcopy(restored)
            answer = unbroken.predict_proba_one(x)
            assert restored.predict_proba_one(x) == pytest.approx(answer)
            loaded = streamnb.from_bytes(restored.to_bytes())
            assert loaded.predict_proba_one(x) == pytest.approx(answer)
            loaded.learn_one(x, y)


@pytest.mark.parametrize("grow", ["features", "classes"])
def test_a_row_past_max_bytes_is_refused_and_changes_nothing(grow):
    model = AdaptiveNB(max_bytes=105_000)
    row = {f"x{i}": float(i) for i in range(10)}
    model.learn_one(row, "a")
    model.learn_one(row, "b")
    before = model.to_bytes()
    wide = (row | {"one more": 1.0}, "a") if grow == "features" else (row, "c")
    with pytest.raises(ValueError, match="max_bytes=105000"):
        model.learn_one(*wide)
    assert model.to_bytes() == before
    model.max_bytes = 200_000
    model.learn_one(*wide)


def test_a_forest_with_fewer_trees_than_it_has_planted_is_refused(trained, mixed_stream):
    stored = trained(mixed_stream(20)).__getstate__()
    stored["state"]["extra"]["parts"]["forest"]["planted"] = 96
    with pytest.raises(ValueError, match="number of trees"):
        AdaptiveNB.__new__(AdaptiveNB).__setstate__(stored)


def test_erasing_the_only_number_that_differed_leaves_no_spread():
    handler = Handler(AdaptiveNB())
    for i in range(40):
        handler.handle({"id": i, "x": {"debt": 0.0 if i else 987654.5}, "y": "ab"[i % 2]})
    book = handler.model._learner.statistics.book
    assert book.scales[0] > 0
    handler.handle({"erase": 0})
    assert (book.origins[0], book.scales[0]) == (0, 0)


def test_an_erasure_lays_the_bins_out_anew_however_few_values_are_left():
    handler = Handler(model := AdaptiveNB())
    rows = [({"pay": i + 0.5}, "ab"[i % 2]) for i in range(80)]
    for i, (x, y) in enumerate(rows):
        handler.handle({"id": i, "x": x, "y": y})
    for x, y in rows[10:79]:
        model.unlearn_one(x, y)
    handler.handle({"erase": 79})
    assert np.max(model._learner.statistics.book.centres) < 10
