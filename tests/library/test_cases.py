"""Small inputs whose right answers are known."""

import itertools
import math
import struct

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from streamnb import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from streamnb._core.engine import state

from .streams import EVERY_MODEL, gaussian_case, stream, trained, vocabulary_size


def moments(model):
    """(weight, mean, variance) by class, of the first feature."""
    stored = state.dump(model)["features"][0]["state"]["moments"]
    return [(m[0], m[2], m[4] / m[0]) for m in struct.iter_unpack("7d", stored)]


def colours(**options):
    model = CategoricalNB(**options)
    for colour, y in [("red", "a"), ("red", "a"), ("green", "b")]:
        model.learn_one({"colour": colour}, y)
    return model


def test_the_textbook_example_of_four_documents():
    model = MultinomialNB()
    for text in ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"]:
        model.learn_one(text, "c")
    model.learn_one("Tokyo Japan Chinese", "j")
    text = "Chinese Chinese Chinese Tokyo Japan"
    joint = {y: math.exp(score) for y, score in model.joint_log_likelihood(text).items()}
    assert joint == approx({"c": 0.00030121378, "j": 0.00013548070}, rel=1e-7)
    assert model.predict_proba_one(text)["c"] == approx(0.68975861, abs=1e-8)


@pytest.mark.parametrize(
    ("colour", "unknown", "expected"),
    [
        ("red", "ignore", 9 / 11),
        ("red", "reserve", 24 / 29),
        ("blue", "ignore", 2 / 3),
        ("blue", "smooth", 3 / 5),
        ("blue", "reserve", 8 / 13),
        ("blue", "grow", 8 / 13),
    ],
)
def test_known_and_unseen_levels(colour, unknown, expected):
    assert colours(unknown=unknown).predict_proba_one({"colour": colour})["a"] == approx(expected)


@pytest.mark.parametrize(
    ("unknown", "expected"),
    [("ignore", 1 / 2), ("smooth", 1331 / 1358), ("reserve", 27 / 28), ("grow", 343 / 370)],
)
def test_three_unseen_tokens(unknown, expected):
    model = MultinomialNB(unknown=unknown)
    model.learn_one({"a": 9}, "p")
    model.learn_one({"b": 1}, "q")
    assert model.predict_proba_one(["x", "y", "z"])["q"] == approx(expected)


def test_the_prior_counts_once():
    model = MixedNB()
    for x, y in [(0, "a"), (2, "a"), (10, "b"), (12, "b")]:
        model.learn_one({"x": x, "colour": "red" if y == "a" else "green"}, y)
    assert model.predict_proba_one({"x": 6, "colour": "red"})["a"] == approx(0.75)


def test_far_from_both_is_not_a_tie():
    assert gaussian_case().predict_proba_one({"x": 30})["b"] > 0.999


@pytest.mark.parametrize("kind", ["gaussian", "kernel"])
@pytest.mark.parametrize("change", [lambda x: x * 1e-9, lambda x: x * 1e10, lambda x: x + 1e9])
def test_units_do_not_matter(change, kind):
    expected = gaussian_case(MixedNB(kinds={"x": kind})).predict_proba_one({"x": 5.5})
    changed = gaussian_case(MixedNB(kinds={"x": kind}), change)
    assert changed.predict_proba_one({"x": change(5.5)}) == approx(expected, abs=1e-6)


def test_a_huge_useless_column_drowns_nothing():
    model = GaussianNB()
    for x, noise, y in [(0, 0, "a"), (2, 1e9, "a"), (10, 0, "b"), (12, 1e9, "b")]:
        model.learn_one({"x": x, "noise": noise}, y)
    assert model.predict_proba_one({"x": 11, "noise": 0})["b"] > 0.999


@pytest.mark.parametrize("var_smoothing", [1e-9, 0])
def test_a_class_without_variance(var_smoothing):
    model = GaussianNB(var_smoothing=var_smoothing)
    for x, y in [(1, "a"), (1, "a"), (0, "b"), (4, "b")]:
        model.learn_one({"x": x}, y)
    assert [model.predict_one({"x": x}) for x in (1, 4)] == ["a", "b"]
    assert sum(model.predict_proba_one({"x": 4}).values()) == approx(1)


@pytest.mark.parametrize(
    "x", [{"x": math.nan}, {"x": None}, {}, {"x": pd.NA}, {"x": np.float32("nan")}, {"x": pd.NaT}]
)
def test_a_missing_value_leaves_the_prior(x):
    assert gaussian_case().predict_proba_one(x) == {"a": 0.5, "b": 0.5}


def test_a_refused_row_adds_no_class_or_feature():
    model = gaussian_case()
    before = model.to_bytes()
    with pytest.raises(TypeError, match="feature 'x'"):
        model.learn_one({"z": 1.0, "x": "oops"}, "c")
    assert model.to_bytes() == before
    model.learn_one({"z": "now a level"}, "a")


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_predicting_changes_nothing(name):
    model = trained(name, stream(name, 1, size=20))
    before = model.to_bytes()
    for i, (x, _, _) in enumerate(stream(name, 2, size=1000)):
        model.predict_proba_one({**x, f"new{i}": 1} if isinstance(x, dict) else x)
    assert model.to_bytes() == before


def test_batch_labels_and_row_labels_are_the_same_classes():
    model = GaussianNB()
    model.learn_many(pd.DataFrame({"x": [1.0, 2.0]}), pd.Series([0, 1]))
    model.learn_one({"x": 3.0}, 0)
    assert model.class_counts == {0: 2, 1: 1}
    assert [type(label) for label in model.classes_] == [int, int]


def test_a_thousand_columns_do_not_underflow():
    model = GaussianNB()
    for x, y in [(0, "a"), (2, "a"), (10, "b"), (12, "b")]:
        model.learn_one(dict.fromkeys(range(1000), x), y)
    assert model.predict_proba_one(dict.fromkeys(range(1000), 11)) == {"a": 0, "b": 1}


@pytest.mark.parametrize("unknown", ["ignore", "smooth", "reserve", "grow"])
def test_an_empty_vocabulary_leaves_the_prior(unknown):
    model = MultinomialNB(unknown=unknown)
    for y in "aab":
        model.learn_one({}, y)
    assert model.predict_proba_one("word") == approx({"a": 2 / 3, "b": 1 / 3})


def test_no_smoothing():
    model = MultinomialNB(alpha=0)
    for text, y in [("one", "a"), ("one", "a"), ("two", "b")]:
        model.learn_one(text, y)
    assert model.predict_proba_one("two") == {"a": 0, "b": 1}
    assert model.predict_proba_one("one two") == approx({"a": 2 / 3, "b": 1 / 3})


@pytest.mark.parametrize("Model", [MultinomialNB, BernoulliNB])
def test_only_the_counts_seen_are_stored(Model):
    model = Model()
    for i in range(5000):
        model.learn_one([f"token{i}"], i)
    assert len(state.dump(model)["features"][0]["state"]["counts"]) == 8 * 5000
    assert model._raw_memory_usage < 1000 * 5000
    assert model.predict_one(["token4321"]) == 4321


def test_a_corrected_label_leaves_no_trace():
    model, clean = MultinomialNB(), MultinomialNB()
    model.learn_one("free money", "spam")
    model.unlearn_one("free money", "spam")
    assert (model.class_counts, vocabulary_size(model)) == ({}, 0)
    for each in (model, clean):
        each.learn_one("free money", "ham")
    assert model.to_bytes() == clean.to_bytes()


def test_merged_halves():
    first, second = GaussianNB(), GaussianNB()
    for model, values in [(first, (0, 10)), (second, (2, 12))]:
        for x, y in zip(values, "ab", strict=True):
            model.learn_one({"x": x}, y)
    first.merge(second)
    assert moments(first) == [(2, 1, 1), (2, 11, 1)]


@pytest.mark.parametrize("every", [1, 20, None])
def test_a_frequent_token_outlasts_one_off_tokens(every):
    model = MultinomialNB(max_vocabulary=100)
    for _ in range(3):
        model.learn_one(["frequent"], "a")
    for i in range(10_000):
        model.learn_one([f"once{i}"] + ["frequent"] * bool(every and i % every == 0), "a")
        assert vocabulary_size(model) <= 100
    assert "frequent" in model._levels(None)


def test_each_count_feature_has_its_own_vocabulary():
    model = MixedNB()
    model.learn_one({"letters": [3, 0, 1], "digits": [1, 1]}, "a")
    model.learn_one({"letters": np.array([0, 2, 0]), "digits": [0, 4]}, "b")
    assert model.predict_proba_one({"letters": [1, 0, 0], "digits": [1, 0]})["a"] == approx(60 / 67)


def test_a_zero_count_does_not_grow_the_vocabulary():
    model = MultinomialNB()
    model.learn_one({"u": 1, "v": 0}, "a")
    assert vocabulary_size(model) == 1


def test_given_priors():
    model = gaussian_case(MixedNB(priors={"a": 0.6, "b": 0.2, "c": 0.2}))
    assert model.predict_proba_one({})["a"] == approx(0.75)
    with pytest.raises(ValueError, match="'d'"):
        model.learn_one({"x": 1}, "d")


@pytest.mark.parametrize("outlier", [1e9, -1e11, 987654321.123])
def test_unlearning_an_outlier_restores_the_variance(outlier):
    model = GaussianNB()
    for x in (0, 2, outlier):
        model.learn_one({"x": x}, "a")
    model.unlearn_one({"x": outlier}, "a")
    assert moments(model) == [approx((2, 1, 1), abs=1e-6)]


def test_unlearning_fractions_leaves_no_residue():
    model = MultinomialNB()
    model.learn_one("other", "a")
    for step in (model.learn_one, model.unlearn_one):
        step("token", "a", 0.1)
        step("token", "a", 0.2)
    assert model._levels(None) == ["other"]


def test_a_class_fades_and_returns():
    model = MixedNB(half_life=70)
    rows = {"a": {"x": 0.0, "t": ["one"]}, "b": {"x": 1.0, "t": ["two"]}}
    for i, y in enumerate("a" + "b" * 200_000 + "a" * 500):
        model.learn_one(rows[y], y)
        if i % 499 == 0:
            assert sum(model.predict_proba_one(rows["a"]).values()) == approx(1)
        if i == 200_000:
            assert (model.classes_, vocabulary_size(model)) == (["b"], 1)
    assert model.predict_one(rows["a"]) == model.predict_one({}) == "a"


def test_ties_go_to_the_class_seen_first():
    model = CategoricalNB()
    for y in "za":
        model.learn_one({"x": 1}, y)
    assert model.predict_one({"x": 1}) == "z"


def test_levels_are_equal_when_python_says_so():
    model = CategoricalNB()
    for level in [1, 1.0, True, np.int8(1), "1", np.str_("1"), (1, 2), (1.0, 2), 2**70, 2.0**70]:
        model.learn_one({"x": level}, "a")
    for level in [0.5, np.float32(0.5), b"1", "\ud800", "\ud800", "", "\0"]:
        model.learn_one({"x": level}, "a")
    assert model._levels("x") == [1, "1", (1, 2), 2**70, 0.5, b"1", "\ud800", "", "\0"]


def test_every_token_length_is_kept_whole():
    tokens = ["abcdefghijklmnopqrstuvwxyz"[:n] + end for n in range(26) for end in "01"]
    model = MultinomialNB()
    model.learn_one(tokens * 2, "a")
    assert model._levels(None) == tokens


def test_the_order_of_a_sum_breaks_no_tie():
    for counts in itertools.product(range(1, 10), repeat=3):
        model = MultinomialNB()
        model.learn_one(dict(zip("xyz", counts, strict=True)), "first")
        model.learn_one(dict(zip("zyx", counts, strict=True)), "second")
        assert model.predict_one("x y z") == "first"
