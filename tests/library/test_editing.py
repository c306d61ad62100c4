"""Renaming, merging and dropping classes."""

import random

import pytest

import streamnb
from streamnb import (
    AdaptiveNB,
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MixedNB,
    MultinomialNB,
)

KINDS = {"text": "text", "set": "bernoulli", "counts": "counts"}


def text(rng, c):
    return " ".join(f"w{c + rng.randrange(6)}" for _ in range(rng.randint(1, 5)))


def numbers(rng, c):
    return {"a": rng.gauss(c, 1), **({f"only {c}": rng.random()} if rng.random() < 0.3 else {})}


def levels(rng, c):
    return {"level": f"l{c + rng.randrange(3)}"}


def mixed(rng, c):
    bags = {"set": text(rng, c).split(), "counts": dict.fromkeys(text(rng, c).split(), 2)}
    return numbers(rng, c) | levels(rng, c) | bags | {"text": text(rng, c)}


TEXTBOOK = [
    (GaussianNB, {}, numbers),
    (CategoricalNB, {}, levels),
    (MultinomialNB, {}, text),
    (ComplementNB, {}, text),
    (BernoulliNB, {}, text),
    (MixedNB, {"kinds": KINDS}, mixed),
]
ALL = [*TEXTBOOK, (AdaptiveNB, {"kinds": KINDS}, mixed)]


def rows_of(make, count=300, seed=0):
    rng = random.Random(seed)
    return [(make(rng, c), "abcd"[c]) for c in rng.choices(range(4), k=count)]


def learned(model, rows):
    for x, y in rows:
        model.learn_one(x, y)
    return model


def renamed(rows, old, new):
    return [(x, new if y == old else y) for x, y in rows]


def assert_same(model, expected, make):
    assert model.classes_ == expected.classes_
    for twin in model, streamnb.from_bytes(model.to_bytes()):
        for x, _ in rows_of(make, 30, seed=1):
            assert twin.predict_proba_one(x) == pytest.approx(
                expected.predict_proba_one(x), abs=1e-9
            )


@pytest.mark.parametrize("half_life", [None, 40])
@pytest.mark.parametrize("old, new", [("a", "c"), ("c", "a"), ("d", "b"), ("b", "z"), ("a", "a")])
@pytest.mark.parametrize("kind, options, make", TEXTBOOK)
def test_a_merge_equals_one_label_from_the_start(kind, options, make, old, new, half_life):
    rows = rows_of(make)
    model = learned(kind(half_life=half_life, **options), rows[:200])
    model.rename_class(old, new)
    learned(model, renamed(rows[200:], old, new))
    expected = learned(kind(half_life=half_life, **options), renamed(rows, old, new))
    assert_same(model, expected, make)


@pytest.mark.parametrize("label", "abcd")
@pytest.mark.parametrize("kind, options, make", TEXTBOOK)
def test_a_drop_equals_never_having_seen_the_rows(kind, options, make, label):
    rows = rows_of(make)
    model = learned(kind(**options), rows)
    model.drop_class(label)
    assert_same(model, learned(kind(**options), [row for row in rows if row[1] != label]), make)


def test_merged_vectors_and_kernels_equal_one_label():
    def make(rng, c):
        return {"v": [rng.gauss(c, 1), rng.random()], "k": c + rng.randrange(3)}

    kinds, rows = {"v": "vector", "k": "kernel"}, rows_of(make)
    model = learned(MixedNB(kinds=kinds), rows)
    model.rename_class("b", "a")
    expected = MixedNB(kinds=kinds)
    expected.merge(learned(MixedNB(kinds=kinds), renamed(rows, "b", "a")))  # to refresh it
    assert_same(model, expected, make)


@pytest.mark.parametrize("kind, options, make", ALL)
def test_a_row_is_unlearned_under_its_new_label(kind, options, make):
    rows = rows_of(make)
    model = learned(kind(**options), rows)
    model.rename_class("a", "b")
    for x, y in renamed(rows, "a", "b"):
        if y == "b":
            model.unlearn_one(x, y)
    assert set(model.classes_) == {"c", "d"}


@pytest.mark.parametrize("kind, options, make", ALL)
def test_every_class_can_be_dropped_and_learned_again(kind, options, make):
    rows = rows_of(make)
    model = learned(kind(**options), rows)
    for label in "cadb":
        model.drop_class(label)
        assert label not in streamnb.from_bytes(model.to_bytes()).predict_proba_one(rows[0][0])
    assert set(learned(model, rows).classes_) == set("abcd")


def test_phrases_and_their_words_follow_a_merge():
    rows = rows_of(lambda rng, c: {"note": f"{'wxyz'[c] * 3} {rng.randrange(500)} thing"})
    model = learned(AdaptiveNB(), rows)
    model.rename_class("d", "a")
    for each in model, learned(model.clone(include_attributes=True), renamed(rows, "d", "a")):
        assert [each.predict_one({"note": f"my {word}"}) for word in ("zzz", "xxx")] == ["a", "b"]


def test_options_follow_their_class():
    priors = {"a": 1, "b": 2, "c": 3, "d": 4, "later": 5}
    model = MixedNB(classes=list(priors), priors=priors, positive="a", threshold=0.2)
    learned(model, rows_of(numbers))
    model.rename_class("a", "c")
    model.rename_class("later", "soon")
    model.drop_class("b")
    assert (model.positive, model.threshold) == ("c", 0.2)
    assert (model.classes, model.priors) == (["c", "d", "soon"], {"c": 4, "d": 4, "soon": 5})
    assert model.predict_proba_one({}) == pytest.approx({"c": 0.5, "d": 0.5})


@pytest.mark.parametrize(
    "edit, cause",
    [
        (lambda model: model.drop_class("z"), "no class 'z'"),
        (lambda model: model.rename_class("z", "a"), "no class 'z'"),
        (lambda model: model.drop_class("a"), "threshold"),
        (lambda model: model.rename_class("b", None), "missing"),
        (lambda model: model.rename_class("b", float("inf")), "infinite"),
        (lambda model: model.rename_class("b", []), "hashable"),
        (lambda model: model.frozen().drop_class("b"), "frozen"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, cause):
    model = learned(AdaptiveNB(positive="a", threshold=0.3), rows_of(numbers))
    before = model.to_bytes()
    with pytest.raises((TypeError, ValueError), match=cause):
        edit(model)
    assert model.to_bytes() == before
