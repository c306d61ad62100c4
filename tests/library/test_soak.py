"""Whatever learning can reach, loading accepts. scripts/soak.py is the long form."""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest

import streamnb
from streamnb import AdaptiveNB, GaussianNB, MixedNB, from_bytes
from streamnb._storage.snapshot import _ENVELOPE

SOAK = runpy.run_path(str(Path(__file__).parents[2] / "scripts/soak.py"))

pytestmark = pytest.mark.filterwarnings("ignore::streamnb.DataWarning")


def test_the_soak_has_every_model():
    assert {name for name in streamnb.__all__ if name.endswith("NB")} == set(SOAK["MODELS"])


@pytest.mark.parametrize("half_life", SOAK["HALF_LIVES"])
@pytest.mark.parametrize("name", SOAK["MODELS"])
def test_columns_and_classes_that_come_and_go(name, half_life):
    for seed in range(1 if name in ("AdaptiveNB", "MultiLabelNB") else 4):
        SOAK["soak"](name, half_life, 2000, seed, stops=40)


def test_numbers_that_stay_at_zero():
    model, draw = AdaptiveNB(), random.Random(0)
    for i in range(25_000):
        x = {k: draw.randint(1, 9) if i < 10 * k else 0 for k in range(1, 101)}
        model.learn_one(x, draw.randrange(2))
        if i % 500 == 499:
            assert from_bytes(model.to_bytes()).class_counts == model.class_counts


@pytest.mark.parametrize("kind", ["gaussian", "vector"])
def test_what_has_decayed_to_nothing_is_zero(kind):
    model = MixedNB(kinds={"x": kind}, half_life=2)
    for i in range(3000):
        x = float(i < 9 and i)
        model.learn_one({"x": [x, -x] if kind == "vector" else x}, "a")
    state = _ENVELOPE.open(model.to_bytes())[1]["state"]["features"][0]["state"]
    if kind == "vector":
        assert not any(state["means"] + state["covariance"]["scatter"])
    else:
        assert not np.frombuffer(state["moments"])[2:].any()


def test_a_density_whose_values_and_weights_are_far_apart():
    model = MixedNB(kinds={"x": "kernel"})
    draw = random.Random(0)
    for _ in range(1000):
        x = draw.choice([-1, 1]) * 10 ** draw.choice([draw.uniform(0, 99), draw.random() * 1e-14])
        model.learn_one({"x": x}, "a", 10 ** draw.uniform(-99, 30))
        assert from_bytes(data := model.to_bytes()).to_bytes() == data


@pytest.mark.parametrize("kind", ["gaussian", "vector"])
def test_unlearning_old_rows_that_were_never_learned(kind):
    def row(x):
        return {"x": [x] if kind == "vector" else x}

    model = MixedNB(kinds={"x": kind}, half_life=1)
    model.learn_one(row(1e99), "a", 1e30)
    for _ in range(30):
        model.learn_one({}, "b")
    for _ in range(7):
        model.unlearn_one(row(0.0), "a", 0.9999 * model.class_counts["a"] * 2**30, age=30)
        assert from_bytes(model.to_bytes()).class_counts == model.class_counts


def test_an_infinite_label_of_any_type_is_refused():
    with pytest.raises(ValueError, match="infinite"):
        GaussianNB().learn_one({"x": 1}, np.float32("inf"))


@pytest.mark.parametrize("labels", [["a", np.str_("a\0")], [b"a", np.bytes_(b"a\0")]])
def test_labels_that_differ_still_do_when_loaded(labels):
    model = GaussianNB()
    for label in labels:
        model.learn_one({"x": 1}, label)
    assert from_bytes(model.to_bytes()).classes_ == labels
