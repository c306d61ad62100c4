"""Unlearning is the inverse of learning, and merging equals learning one stream after another."""

import random

import pytest

from streamnb import BernoulliNB, GaussianNB, MixedNB, MultinomialNB, Tokenizer, from_bytes

from .streams import TEXTBOOK, assert_same, build, gaussian_case, stream, trained, vocabulary_size


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("half_life", [None, 0.4, 25])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_merge_of_any_split_equals_one_pass(name, half_life, seed):
    rows = stream(name, seed, size=120)
    cuts = sorted(random.Random(seed).choices(range(len(rows) + 1), k=3))
    parts = [rows[a:b] for a, b in zip([0, *cuts], [*cuts, len(rows)], strict=True)]
    a, b, c, d = (trained(name, part, half_life=half_life) for part in parts)
    before = d.to_bytes()
    a.merge(b)
    c.merge(d)
    a.merge(c)
    whole = trained(name, rows, half_life=half_life)
    assert_same(a, whole, rows[::7])
    assert d.to_bytes() == before
    for x, y, w in rows[:40]:
        a.learn_one(x, y, w)
        whole.learn_one(x, y, w)
    assert_same(a, whole, rows[::7])


@pytest.mark.parametrize("name", TEXTBOOK)
def test_merging_a_model_with_itself_doubles_it(name):
    rows = stream(name, 0)
    model = trained(name, rows)
    model.merge(model)
    assert_same(model, trained(name, rows * 2), rows)


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": 2},
        {"half_life": 5},
        {"max_vocabulary": 9},
        {"vocabulary": ["a"]},
        {"kinds": {"x": "kernel"}},
        {"tokenizer": Tokenizer(lowercase=False)},
    ],
    ids=str,
)
def test_a_merge_names_the_option_that_differs(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} differs"):
        MixedNB().merge(MixedNB(**option))


def test_a_refused_merge_changes_nothing():
    model, other = gaussian_case(MixedNB(max_classes=3)), MixedNB(tokenizer=Tokenizer())
    before = model.to_bytes()
    other.learn_one({"new": 1, "x": "a level"}, "c")
    with pytest.raises(ValueError, match="'x' is gaussian in this model and categorical"):
        model.merge(other)
    other.learn_one({}, "d")
    with pytest.raises(ValueError, match="max_classes=3"):
        model.merge(other)
    with pytest.raises(ValueError, match="GaussianNB into MixedNB"):
        model.merge(GaussianNB())
    assert model.to_bytes() == before


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("half_life", [None, 15])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_learning_then_unlearning_equals_never_learning(name, half_life, seed):
    rows = stream(name, seed)
    order = random.Random(seed).sample(range(len(rows)), len(rows))
    model = trained(name, rows, half_life=half_life)
    for removed, i in enumerate(order, 1):
        model.unlearn_one(*rows[i], age=len(rows) - 1 - i)
        if removed % 19 == 0:
            # A row of weight 0 teaches nothing, but time passes.
            left = [(x, y, w * (j not in order[:removed])) for j, (x, y, w) in enumerate(rows)]
            assert_same(model, trained(name, left, half_life=half_life), rows[::5])
    assert (model.class_counts, vocabulary_size(model)) == ({}, 0)


@pytest.mark.parametrize("half_life", [0.3, 2])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_true_correction_is_never_refused_however_old(name, half_life):
    rng = random.Random(0)
    model, learned = build(name, half_life=half_life), []
    for clock, (x, y, w) in enumerate(stream(name, 0, size=1500)):
        model.learn_one(x, y, w)
        learned.append((x, y, w, clock))
        if rng.random() < 0.4:
            *row, time = learned.pop(-min(int(rng.paretovariate(0.5)), len(learned)))
            model.unlearn_one(*row, age=clock - time)
    assert sum(from_bytes(model.to_bytes()).predict_proba_one(x).values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("x", "y", "w", "message"),
    [
        ({"x": 0}, "c", 1, "class 'c' was never learned"),
        ({"x": 0}, "a", 3, "less weight"),
        ({"x": 50}, "a", 1, "feature 'x': 50.0 cannot be among"),
        ({"x": 0, "z": 1}, "a", 1, "feature 'z'"),
        ({"x": 0, "tags": ["other"]}, "a", 1, "feature 'tags': 'other' was not learned"),
        ({"tags": ["t"]}, "lone", 1, "last row of 'lone'.* feature 'x'"),
        ({"x": 6, "tags": ["t"]}, "lone", 1, "feature 'x': 6.0 cannot be among"),
    ],
)
def test_what_cannot_have_been_learned_is_refused(x, y, w, message):
    model = gaussian_case()
    model.learn_one({"x": 5, "tags": ["t"]}, "lone")
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.unlearn_one(x, y, w)
    assert model.to_bytes() == before


def test_a_row_without_a_token_that_every_row_had_is_refused():
    model = BernoulliNB()
    model.learn_one({"always", "once"}, "a")
    model.learn_one({"always"}, "a")
    with pytest.raises(ValueError, match="lacks a token"):
        model.unlearn_one({"once"}, "a")


@pytest.mark.parametrize("age", [-1, 1, float("nan")])
def test_an_impossible_age_is_refused(age):
    model = MultinomialNB(half_life=5)
    model.learn_one("a", "b")
    with pytest.raises(ValueError, match="age"):
        model.unlearn_one("a", "b", age=age)


def test_a_feature_that_is_constant_again_says_nothing():
    model = GaussianNB()
    rows = [(0.0, "a"), (0.0, "b"), (1e9, "a"), (0.001, "a"), (0.7, "b")]
    for x, y in rows:
        model.learn_one({"x": x}, y)
    for x, y in rows[2:]:
        model.unlearn_one({"x": x}, y)
    assert model.predict_proba_one({"x": 1.0}) == {"a": 0.5, "b": 0.5}


def test_an_emptied_feature_may_return_as_another_kind():
    model = gaussian_case()
    model.learn_one({"plan": 3}, "a")
    model.unlearn_one({"plan": 3}, "a")
    model.learn_one({"plan": "pro"}, "b")
    assert model._kind("plan") == "categorical"


@pytest.mark.parametrize("name", ["mixed", "bernoulli", "multinomial", "complement"])
def test_approximate_models_unlearn_to_nothing(name):
    options = {"kinds": {"body": "text", "height": "kernel"}} if name == "mixed" else {}
    rows = stream(name, 0, size=300)
    model = trained(name, rows[:150], max_vocabulary=8, **options)
    model.merge(trained(name, rows[150:], max_vocabulary=8, **options))
    assert all((feature["size"] or 0) <= 8 for feature in model._describe())
    for x, y, w in rows:
        assert sum(from_bytes(model.to_bytes()).predict_proba_one(x).values()) == pytest.approx(1)
        model.unlearn_one(x, y, w)
    assert (model.class_counts, vocabulary_size(model)) == ({}, 0)


def test_a_constant_stays_constant_through_an_aged_merge():
    for size in range(1, 60):
        model, other = GaussianNB(half_life=70), GaussianNB(half_life=70)
        for y in "ab" * size:
            other.learn_one({"x": 1.0}, y)
        model.merge(other)
        assert model.predict_proba_one({"x": 1.0}) == pytest.approx(model.predict_proba_one({}))
        model.unlearn_one({"x": 1.0}, "b")


def test_a_faded_bell_is_gone_in_a_merge_and_in_one_pass_alike():
    rows = [({"x": 50.0}, "a", 1), ({"x": 51.0}, "a", 1)]
    rows += [({"x": float(i % 3)}, "b", 1) if i % 2 else ({}, "a", 1) for i in range(150)]
    merged = trained("gaussian", rows[:9], half_life=1)
    merged.merge(trained("gaussian", rows[9:], half_life=1))
    assert_same(merged, trained("gaussian", rows, half_life=1), rows[:5])


def test_a_feature_recovers_from_an_unlearned_sentinel():
    model = gaussian_case()
    model.learn_one({"x": 2.0**63}, "a")
    model.unlearn_one({"x": 2.0**63}, "a")
    gaussian_case(model).unlearn_one({"x": 10}, "b")
    model.learn_one({"x": 1.5}, "a")
    model.unlearn_one({"x": 1.5}, "a")
    assert [model.predict_one({"x": x}) for x in (0, 11)] == ["a", "b"]
