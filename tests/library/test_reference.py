"""The engine against the plain reference, on every row of seeded streams."""

import math
import random

import pytest

from streamnb import BernoulliNB

from .reference import Reference
from .streams import KINDS, TEXTBOOK, build, stream

BAG_KINDS = {"multinomial": "counts", "bernoulli": "bernoulli", "complement": "complement"}
CHOICES = {
    "alpha": [1.0, 0.01, 3, 0],
    "unknown": ["ignore", "smooth", "reserve", "grow"],
    "priors": [None, None, "uniform", {"a": 1, "b": 2, "c": 0, "d": 4, "e": 5}],
    "var_smoothing": [1e-9, 0.1],
    "vocabulary": [None, None, ["w1", "w2", "w3", "ü2", "never"]],
}


def random_options(name, seed):
    rng = random.Random(seed)
    taken = build(name)._get_params()
    return {key: rng.choice(values) for key, values in CHOICES.items() if key in taken}


def reference_for(name, options):
    if name in BAG_KINDS:
        return Reference({"bag": BAG_KINDS[name]}, **options), lambda x: {"bag": x}
    return Reference(KINDS, **options), lambda x: x


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("name", TEXTBOOK)
def test_every_prediction_equals_the_reference(name, seed):
    options = random_options(name, seed)
    model = build(name, **options)
    reference, wrap = reference_for(name, options)
    for x, y, w in stream(name, seed, size=50):
        assert model.predict_proba_one(x) == pytest.approx(
            reference.predict_proba_one(wrap(x)), abs=1e-9
        )
        model.learn_one(x, y, w)
        reference.learn_one(wrap(x), y, w)
    assert model.joint_log_likelihood(x) == pytest.approx(reference.joint_log_likelihood(wrap(x)))
    assert list(model.class_counts.items()) == list(reference.class_counts.items())


@pytest.mark.parametrize("half_life", [1.5, 20])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_ageing_equals_explicit_weights(name, half_life):
    model = build(name, half_life=half_life)
    reference, wrap = reference_for(name, {})
    rows = stream(name, 3, size=150)
    for age, (x, y, w) in zip(reversed(range(len(rows))), rows, strict=True):
        model.learn_one(x, y, w)
        reference.learn_one(wrap(x), y, w * 0.5 ** (age / half_life))
    assert model.class_counts == pytest.approx(reference.class_counts, rel=1e-9)
    for x, _, _ in rows[::10]:
        assert model.joint_log_likelihood(x) == pytest.approx(
            reference.joint_log_likelihood(wrap(x)), rel=1e-9
        )


@pytest.mark.parametrize("alpha", [1.0, 0])
def test_bernoulli_stays_exact_as_a_class_grows_and_shrinks(alpha):
    rows = stream("bernoulli", 5, size=1500)
    model = BernoulliNB(alpha)
    reference, wrap = reference_for("bernoulli", {"alpha": alpha})
    for x, y, w in rows:
        model.learn_one(x, y, w)
    for size in (1500, 400, 30):
        while len(rows) > size:
            model.unlearn_one(*rows.pop())
        reference.rows = [(wrap(x), y, w) for x, y, w in rows]
        for x, _, _ in rows[:2]:
            assert model.joint_log_likelihood(x) == pytest.approx(
                reference.joint_log_likelihood(wrap(x)), rel=1e-10
            )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", TEXTBOOK)
def test_no_setting_yields_nan(name, seed):
    rng = random.Random(seed)
    extremes = {
        "alpha": [0, 1e-320, 1e30],
        "var_smoothing": [0, 1e30],
        "half_life": [None, 0.001, 0.5, 1e15],
        "max_vocabulary": [None, 1, 3],
        "unknown": CHOICES["unknown"],
    }
    taken = build(name)._get_params()
    model = build(name, **{key: rng.choice(extremes[key]) for key in extremes if key in taken})
    for x, y, _ in stream(name, seed):
        if isinstance(x, dict) and "height" in x:
            x["height"] = rng.choice([0, 1e-200, 1e100, -1e100, 1])
        model.learn_one(x, y, rng.choice([1, 1, 1e-300, 1e30, 0]))
        assert not any(map(math.isnan, model.joint_log_likelihood(x).values()))
        assert sum(model.predict_proba_one(x).values()) == pytest.approx(
            min(len(model.classes_), 1)
        )
