"""Renaming, merging and dropping classes."""

import random
from functools import partial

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


def vectors(rng, c):
    return {"v": [rng.gauss(c, 1 + c), rng.random()], "k": c + rng.randrange(3)}


TEXTBOOK = [
    (GaussianNB, {}, numbers),
    (CategoricalNB, {}, levels),
    (MultinomialNB, {}, text),
    (ComplementNB, {}, text),
    (BernoulliNB, {}, text),
    (MixedNB, {"kinds": KINDS}, mixed),
    (MixedNB, {"kinds": {"v": "vector", "k": "kernel"}}, vectors),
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


def test_a_merge_equals_one_label_with_joined_clusters_and_evicted_tokens():
    def make(rng, c):
        return {"k": rng.gauss(c, 1), "text": f"w{c + int(rng.expovariate(0.05))}"}

    rows, options = rows_of(make, 600), {"kinds": {"k": "kernel", "text": "text"}}
    model = learned(MixedNB(max_vocabulary=20, **options), rows[:300])
    model.rename_class("b", "a")
    learned(model, renamed(rows[300:], "b", "a"))
    expected = learned(MixedNB(max_vocabulary=20, **options), renamed(rows, "b", "a"))
    assert_same(model, expected, make)


@pytest.mark.parametrize("length", [3, 40])
def test_a_dropped_class_leaves_the_covariance_whatever_came_before(length):
    def make(rng, c):
        return {"v": [rng.gauss(c / 9, 1 + j % 3 if c else 1e6) for j in range(length)]}

    rows, new = rows_of(make), partial(MixedNB, kinds={"v": "vector"})
    model = learned(new(), rows[:200])
    model.merge(learned(new(), rows[200:]))
    for x, y in rows[-20:]:
        model.unlearn_one(x, y)
    model.rename_class("d", "b")
    model = streamnb.from_bytes(model.to_bytes())
    model.drop_class("a")
    expected = new()  # A merge brings a long vector's covariance up to date.
    expected.merge(learned(new(), [row for row in renamed(rows[:-20], "d", "b") if row[1] != "a"]))
    assert_same(model, expected, make)


@pytest.mark.parametrize(
    "options, make",
    [
        ({"kinds": {"f": "kernel"}}, lambda rng, c: {"f": rng.random()}),
        ({"max_vocabulary": 4}, lambda rng, c: {"f": f"l{rng.randrange(9)}"}),
    ],
)
def test_a_drop_that_cannot_be_exact_says_so(options, make):
    model = learned(MixedNB(**options), rows_of(make))
    with pytest.warns(UserWarning, match="dropping 'a' is approximate.*'f'"):
        model.drop_class("a")


def test_too_many_classes_for_a_long_vector_share_one_scatter():
    rng = random.Random(0)
    model = MixedNB(kinds={"v": "vector"})
    for c in range(34):
        for _ in range(2):
            model.learn_one({"v": [rng.gauss(0, 1) for _ in range(1024)]}, c)
    assert len(model.to_bytes()) < 10e6
    with pytest.warns(UserWarning, match="dropping 0 is approximate.*covariance"):
        model.drop_class(0)


def test_a_shared_scatter_loses_the_spread_of_a_dropped_class():
    def make(rng, c):
        return {"v": [rng.gauss(c, 1 if c else 100) for _ in range(3)]}

    rows = rows_of(make)
    kept = [row for row in rows if row[1] != "a"]
    models = [learned(AdaptiveNB(kinds={"v": "vector"}), each) for each in (rows, kept)]
    models[0].drop_class("a")
    states = [model.__getstate__()["state"]["features"][0]["state"] for model in models]
    assert states[0]["covariance"]["variance"] == pytest.approx(states[1]["covariance"]["variance"])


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
        (lambda model: model.drop_class("z"), "no class 'z'; it has 'd', 'b'"),
        (lambda model: model.drop_class("A"), "no class 'A'. Is it 'a'"),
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
