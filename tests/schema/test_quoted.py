"""Numbers in quotes whose kind nobody has named."""

import copy
import csv
import json
import pickle
import random

import pandas as pd
import polars as pl
import pytest

import streamnb
from streamnb import AdaptiveNB, MixedNB
from streamnb.consume import Handler

FORMS = {
    "size": "{:.3f}".format,
    "count": lambda x: str(round(3 * x)),
    "paid": lambda x: f"{'-+'[x > 0]} £{abs(1000 * x):,.2f}",
    "share": "{:.1%}".format,
    "tiny": lambda x: f" {x / 1e6:.2e}",
}


def table(seed, size):
    """As `csv.DictReader` gives it. Numbers have gaps, also in the first row."""
    r = random.Random(seed)
    y = [r.choice("abc") for _ in range(size)]
    X = [
        {
            name: r.choice(["", "NA", "-"]) if r.random() < 0.1 else form(r.gauss("abc".find(c), 1))
            for name, form in FORMS.items()
        }
        | {"town": r.choice(["Graz", "Linz", c]), "zip": r.choice(["01067", "04109"])}
        for c in y
    ]
    X[0][r.choice(list(FORMS))] = ""
    return X, y


def one_by_one(X, y, model=None):
    model = model or AdaptiveNB()
    for row in zip(X, y, strict=True):
        model.learn_one(*row)
    return model


def in_a_batch(convert):
    def learn(X, y):
        model = AdaptiveNB()
        model.learn_many(convert(X), y)
        return model

    return learn


def as_events(X, y):
    handler = Handler(AdaptiveNB())
    for x, label in zip(X, y, strict=True):
        handler.handle(json.dumps({"x": x, "y": label}))
    return handler.model


DOORS = {
    "one by one": one_by_one,
    "dicts": in_a_batch(list),
    "pandas": in_a_batch(pd.DataFrame),
    "polars": in_a_batch(pl.DataFrame),
    "events": as_events,
}
every_door = pytest.mark.parametrize("learn", DOORS.values(), ids=DOORS)


def column(values):
    return [{"v": value} for value in values], ["ab"[n % 2] for n in range(len(values))]


def kinds(model):
    return {feature["name"]: feature["kind"] for feature in model._describe()}


def write(X, y):
    with open("rows.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*X[0], "y"])
        writer.writeheader()
        writer.writerows(x | {"y": label} for x, label in zip(X, y, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_every_door_learns_what_a_file_teaches(run, seed):
    (X, y), (asked, _) = table(seed, 80), table(seed + 9, 20)
    write(X, y)
    run("train rows.csv --target y --save m")
    expected = streamnb.load("m")
    assert kinds(expected) == dict.fromkeys(FORMS, "gaussian") | dict.fromkeys(
        ["town", "zip"], "categorical"
    )
    for door, learn in DOORS.items():
        (model := learn(X, y))._finalize()  # as `--save` does
        assert kinds(model) == kinds(expected), door
        for x in asked:
            assert model.predict_proba_one(x) == pytest.approx(expected.predict_proba_one(x)), door


@every_door
@pytest.mark.parametrize("first", ["007", "4111111111111111", "5th", "A1", "1e200", "1.2.3"])
def test_a_column_that_begins_with_a_code_holds_levels(learn, first):
    model = learn(*column([first, "7", "8"]))
    assert kinds(model) == {"v": "categorical"}
    assert model._levels("v") == [first, "7", "8"]


@every_door
def test_what_comes_among_guessed_numbers_is_learned_as_levels(learn):
    model = learn(*column(["1", "3+", "2", "007", "1e200", "n/a", "12A", "3+"]))
    assert model.class_counts == {"a": 4, "b": 4}
    assert kinds(model) == {"v": "gaussian", "v@other": "categorical"}
    assert model._levels("v@other") == ["3+", "007", "1e200", "12A"]
    assert model.predict_one({"v": "3+"}) == "b"
    assert model.predict_one({"v": "12A"}) == "a"


def merged(model):
    new = AdaptiveNB()
    new.merge(model)
    return new


@pytest.mark.parametrize(
    "reopen",
    [
        lambda model: streamnb.from_bytes(model.to_bytes()),
        lambda model: pickle.loads(pickle.dumps(model)),
        copy.copy,
        merged,
    ],
)
def test_the_guess_is_remembered(reopen):
    model = reopen(one_by_one([{"typed": 1.5, "v": "1"}, {"typed": 2.5, "v": "2"}], "ab"))
    model.learn_one({"v": "many"}, "a")
    assert model._levels("v@other") == ["many"]
    model.unlearn_one({"v": "many"}, "a")
    with pytest.raises((TypeError, ValueError), match="typed"):
        model.learn_one({"typed": "many"}, "a")


@pytest.mark.parametrize("kinds", [None, {"v": "numeric"}, {"v": "kernel"}])
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_feature_that_is_numeric_for_certain_takes_quotes_but_no_word(kinds, in_a_batch):
    model, plain = AdaptiveNB(kinds=kinds), AdaptiveNB(kinds=kinds)
    X, y = column(["1.5" if kinds else 1.5, "- £3.00", "", "4"])
    for part in (slice(1), slice(1, None)):
        model.learn_many(X[part], y[part]) if in_a_batch else one_by_one(X[part], y[part], model)
    one_by_one(*column([1.5, -3, None, 4]), plain)
    assert model.predict_proba_one({"v": "2"}) == plain.predict_proba_one({"v": 2})
    with pytest.raises(TypeError, match="'v': expected a number"):
        model.learn_one({"v": "many"}, "a")


def test_a_query_decides_nothing():
    asked, plain = AdaptiveNB(), AdaptiveNB()
    asked.predict_one({"v": "2.5", "w": "2.5"})
    asked.predict_many([{"v": "2.5", "w": "2.5"}])
    for model in (asked, plain):
        one_by_one([{"v": "low", "w": 1.0}, {"v": "2.5", "w": 2.0}], "ab", model)
    assert asked._levels("v") == ["low", "2.5"]
    assert asked._quoted_features() == plain._quoted_features() == {}


def test_late_labels_find_the_kind_that_was_learned_meanwhile():
    handler = Handler(AdaptiveNB())
    for number, (v, w) in enumerate([("2.5", "low"), ("low", "2.5")]):
        handler.handle({"id": number, "x": {"v": v, "w": w}})
    for number in range(2):
        handler.handle({"id": number, "y": "a"})
    assert handler.model._levels("v@other") == ["low"]
    assert handler.model._levels("w") == ["low", "2.5"]


def test_a_file_may_hold_all_that_the_column_has_held(run):
    X, y = column(["1", "many", "2", "many", "1.5", "7"])
    (model := one_by_one(X, y).frozen()).save("m")
    write(X, y)
    got = [record["probabilities"] for record in run("predict m rows.csv --json").records]
    assert got == [pytest.approx(model.predict_proba_one(x)) for x in X]


@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_tenant_s_rows_are_not_refused_either(in_a_batch):
    model = AdaptiveNB(tenant="user", pool=True)
    X, y = column(["1", "2", "many"])
    X = [x | {"user": "kim"} for x in X]
    model.learn_many(X, y) if in_a_batch else one_by_one(X, y, model)
    model.learn_one({"v": "more", "user": "kim"}, "a")
    assert model._describe_tenant("kim")["rows"] == 4


@pytest.mark.parametrize("model", [AdaptiveNB(kinds={"v": "categorical"}), MixedNB()])
def test_named_levels_and_textbook_models_keep_their_strings(model):
    assert one_by_one(*column(["", "2.5"]), model)._levels("v") == ["", "2.5"]
