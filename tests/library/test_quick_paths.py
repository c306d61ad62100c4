"""Wide rows of numbers and plain bags of words take quicker paths, to the same answers."""

import copy
import random
import string
from itertools import product

import pandas as pd
import pytest

import streamnb
from streamnb import GaussianNB, MixedNB, MultinomialNB
from streamnb._core.tokens.pieces import SmallPieces
from streamnb._core.tokens.scanner import Scanner

from .reference import Reference


def wide_rows(seed, width, size=60):
    """Mostly full rows in one order. One column is constant, and one is missing in a class."""
    rng = random.Random(seed)
    scales = {f"x{i}": 10.0 ** rng.choice([-90, -3, 0, 0, 5, 90]) for i in range(width)}
    for i in range(size):
        c = rng.randrange(2 + min(i // 15, 2))
        pairs = [(name, rng.gauss(c, 1) * scale) for name, scale in scales.items()]
        pairs[0] = "x0", 7.5
        if c == 2:
            del pairs[1]
        if rng.random() < 0.25:
            pairs = rng.sample(pairs, rng.randrange(len(pairs) + 1))
        yield dict(pairs), "abcd"[c], rng.choice([1, 1, 0.1, 2.5])


def added_up(model, x):
    parts = model.explain_one(x)
    return {label: sum(part.scores[label] for part in parts) for label in model.classes_}


@pytest.mark.parametrize("width", [3, 8, 9, 21])
def test_wide_rows_equal_the_reference(width):
    model = GaussianNB()
    reference = Reference({f"x{i}": "gaussian" for i in range(width)})
    for x, y, w in wide_rows(width, width):
        assert model.joint_log_likelihood(x) == pytest.approx(reference.joint_log_likelihood(x))
        model.learn_one(x, y, w)
        reference.learn_one(x, y, w)


@pytest.mark.parametrize("half_life", [None, 0.3, 10])
@pytest.mark.parametrize("seed", range(8))
def test_predicting_leaves_no_trace_whatever_happens_between(seed, half_life):
    rng = random.Random(seed)
    model, silent = MixedNB(half_life=half_life), MixedNB(half_life=half_life)
    rows = list(wide_rows(seed, 4 + 2 * seed, size=120))
    for i, (x, y, w) in enumerate(rows):
        if seed % 2:
            x = {"colour": rng.choice("rgb"), **x}
        scores = model.joint_log_likelihood(x)
        assert scores == copy.deepcopy(silent).joint_log_likelihood(x)
        assert scores == pytest.approx(added_up(silent, x) if scores else {})
        silent = copy.deepcopy(silent)
        step = rng.random()
        for each in (model, silent):
            each.learn_one(x, y, w)
            if step < 0.1:
                each.unlearn_one(x, y, w)
            elif step < 0.15:
                each.merge(each)
            elif step < 0.2:
                each.learn_many(pd.DataFrame([rows[i][0] | {"x0": 7.5}] * 64), [y] * 64)
            elif step < 0.25:
                each.var_smoothing = step
        assert model.to_bytes() == silent.to_bytes()


def test_wide_rows_learn_what_each_feature_learns_alone():
    together, alone = GaussianNB(), [GaussianNB() for _ in range(11)]
    for x, y, w in wide_rows(0, 11):
        together.learn_one(x, y, w)
        for i, model in enumerate(alone):
            model.learn_one({f"x{i}": x.get(f"x{i}")}, y, w)
    for i, model in enumerate(alone):
        x = {f"x{i}": 1.0}
        assert together.joint_log_likelihood(x) == model.joint_log_likelihood(x)


@pytest.mark.parametrize("value", [2**0.25 * 0.999, 2**0.25 * 1.001])
def test_thousands_of_variances_do_not_overflow_their_product(value):
    model = GaussianNB()
    for x, y in [(value, "a"), (-value, "a"), (0, "b"), (1, "b")]:
        row = dict.fromkeys(range(2500), x)
        model.predict_one(row)
        model.learn_one(row, y)
    assert model.joint_log_likelihood(row) == pytest.approx(added_up(model, row), rel=1e-11)


@pytest.mark.parametrize(("w", "alpha"), [(1e30, 1), (1e-30, 1e-30), (3, 1)])
def test_thousands_of_counts_do_not_overflow_their_product(w, alpha):
    model = MultinomialNB(alpha=alpha)
    reference = Reference({"bag": "counts"}, alpha=alpha)
    bag = {f"w{i}": 1 for i in range(800)}
    for x, y in [(bag, "a"), ({"w1": 1}, "b")]:
        model.learn_one(x, y, w)
        reference.learn_one({"bag": x}, y, w)
    expected = reference.joint_log_likelihood({"bag": bag})
    assert model.joint_log_likelihood(bag) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("last", ["", "é", "\ud800", 5])
def test_a_token_of_any_length_is_the_same_in_a_dict_and_in_a_list(last):
    tokens = [string.ascii_letters[:length] for length in range(1, 20)]
    counted, listed = MultinomialNB(), MultinomialNB()
    counted.learn_one({**dict.fromkeys(tokens, 1), last: 2}, "a")
    listed.learn_one(tokens, "a")
    listed.learn_one({last: 2}, "a")
    assert counted._describe()[0]["size"] == 20
    for x in [*([token] for token in tokens), {last: 1}]:
        assert counted.joint_log_likelihood(x) == listed.joint_log_likelihood(x) != {"a": 0}


def test_a_bag_that_changes_after_it_was_predicted_is_read_again():
    model, row = MultinomialNB(), {"a": 1, "b": 2}
    for change in ({}, {"b": 3}, {"c": 1}):
        model.predict_one(row)
        row |= change
        model.learn_one(row, "y")
    model.log_prob("other words", "y")
    model.learn_one(row, "y")
    expected = MultinomialNB()
    expected.learn_many([{"a": 4, "b": 11, "c": 2}], ["y"])
    assert [model.log_prob({token: 1}, "y") for token in "abc"] == [
        expected.log_prob({token: 1}, "y") for token in "abc"
    ]


@pytest.mark.parametrize("unit", ["영", "ж", "aé\u07ff\u0800\uffff", "영\ud800", "😀"])
def test_a_counted_token_of_any_script_is_the_listed_one(unit):
    tokens, model = [unit * n for n in range(1, 40)], MultinomialNB()
    model.learn_one(dict.fromkeys(tokens, 1), "y")
    model.learn_one(tokens, "y")
    assert model._levels(None) == tokens


@pytest.mark.parametrize("length", [0, 1, 5, 80, 1300, 1400, 5000])
def test_the_quick_pieces_are_those_of_any_scanner(length):
    rng, general = random.Random(length), Scanner(True, None, (2, 3), punctuation=True)
    for _ in range(20):
        text = "".join(rng.choices(string.printable + " " * 9, k=length))
        pieces = dict.fromkeys(SmallPieces().tokens(text))
        assert list(pieces) == list(dict.fromkeys(general.tokens(text)))


def test_tiny_tokens_are_told_apart_by_their_hashes_alone():
    tokens = ["".join(each) for n in range(4) for each in product("\0\1 a\x7fé", repeat=n)]
    tokens = [token for token in tokens if len(token.encode()) <= 3]
    model = MultinomialNB()
    for token in tokens:
        model.learn_one([token], "a")
    assert model._levels(None) == tokens


def test_a_token_that_fails_to_compare_leaves_the_model_whole():
    class Touchy:
        def __hash__(self):
            return 1

        def __eq__(self, other):
            raise RuntimeError("touchy")

    model, long = streamnb.BernoulliNB(), "a token of more than fifteen bytes"
    with pytest.raises(RuntimeError, match="touchy"):
        model.learn_one([long, long, Touchy(), long + "!", Touchy(), long], "a")
    model.learn_one([long, long], "b")
    assert (model.class_counts, model._levels(None)) == ({"b": 1}, [long])
