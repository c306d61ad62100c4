"""Memory stays bounded: eviction, fading, the kernel's clusters and the stated limits."""

import math
import random

import pytest

from streamnb import AdaptiveNB, BernoulliNB, CategoricalNB, MixedNB, MultinomialNB, from_bytes
from streamnb._models.registry import ONE_LABEL

from .streams import stream, trained, vocabulary_size


@pytest.mark.parametrize("limit", [1, 2, 5, 40])
def test_probabilities_over_what_remains_sum_to_one(limit):
    model = MultinomialNB(max_vocabulary=limit)
    for x, y, w in stream("multinomial", limit, size=400):
        model.learn_one(x, y, w)
        assert vocabulary_size(model) <= limit
    for label in model.classes_:
        chances = [math.exp(model.log_prob([token], label)) for token in model._levels(None)]
        assert sum(chances) == pytest.approx(1)


def test_a_new_vocabulary_replaces_one_that_is_no_longer_used():
    rng = random.Random(0)
    model = MultinomialNB(max_vocabulary=100)
    for _ in range(50):
        model.learn_one([f"old{i}" for i in range(100)], "a")
    for i in range(3000):
        model.learn_one([f"new{rng.randrange(50)}", f"once{i}"], "b")
    assert {f"new{i}" for i in range(50)} <= set(model._levels(None))


def test_a_flood_of_one_off_tokens_displaces_only_a_quarter():
    model = CategoricalNB(max_vocabulary=100)
    for level in [*range(75), *range(75), *range(1000, 9000)]:
        model.learn_one({"x": level}, "a")
    assert set(range(75)) <= set(model._levels("x"))


@pytest.mark.parametrize("Model", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("options", [{"max_vocabulary": 200}, {"half_life": 2}], ids=str)
def test_freed_memory_is_reused(Model, options):
    model, sizes = Model(**options), []
    for i in range(20_000):
        model.learn_one([f"token{i}"], i % 3)
        if i in (4_000, 19_999):
            sizes.append(model._raw_memory_usage)
    assert sizes[1] < 1.2 * sizes[0]


def test_a_token_is_dropped_after_128_half_lives():
    model = MultinomialNB(half_life=3.3)
    for i in range(2000):
        model.learn_one([f"token{i}"], "a")
        assert vocabulary_size(model) == min(i, int(128 * 3.3)) + 1


def test_faded_features_are_forgotten():
    model = MixedNB(half_life=1, max_features=300)
    for i in range(2000):
        model.learn_one({f"name{i}": 1.0}, "a")
    assert len(model._describe()) < 200


def test_ageing_keeps_its_precision():
    model = MultinomialNB(half_life=3)
    model.learn_many(["a"] * 300_000, ["b"] * 300_000)
    assert model.class_counts["b"] == pytest.approx(1 / (1 - 0.5 ** (1 / 3)), rel=1e-13)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ({}, "third", "max_classes=2"),
        ({"id1": 1, "id2": 1}, "a", "feature 'id2'.*max_features=3"),
        ({"text": "short " + "x" * 21}, "a", "feature 'text'.*21 bytes.*max_token_length=20"),
        ({"level": "é" * 11}, "a", "feature 'level'.*22 bytes.*max_token_length=20"),
    ],
)
def test_past_a_limit_a_row_is_refused(x, y, message):
    model = MixedNB(kinds={"text": "text"}, max_classes=2, max_features=3, max_token_length=20)
    for label in "ab":
        model.learn_one({"text": "x" * 20, "level": "l"}, label)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.learn_one(x, y)
    with pytest.raises(ValueError, match=message):
        model.learn_many([{}, x], ["a", y])
    assert model.to_bytes() == before


def spiky(seed, size):
    """Class a is a spike at 0 and two modes. Class b lies between them with the same mean."""
    rng = random.Random(seed)
    a = [rng.choice([0, 0, rng.gauss(-10, 1), rng.gauss(10, 1)]) for _ in range(size)]
    b = [rng.uniform(-7, 7) for _ in range(size)]
    return [
        ({"x": x}, y, 1) for pair in zip(a, b, strict=True) for x, y in zip(pair, "ab", strict=True)
    ]


def accuracy(model, rows):
    return sum(model.predict_one(x) == y for x, y, _ in rows) / len(rows)


KERNEL = {"kinds": {"x": "kernel"}}


def test_a_kernel_follows_spikes_and_modes_in_bounded_memory():
    rows, test = spiky(0, 5000), spiky(1, 500)
    model = trained("mixed", rows, **KERNEL)
    assert accuracy(model, test) > 0.95 > 0.8 > accuracy(trained("mixed", rows), test)
    assert len(model.to_bytes()) == len(trained("mixed", rows[:500], **KERNEL).to_bytes())


def test_a_kernel_is_a_density():
    model = trained("mixed", spiky(0, 500), priors="uniform", **KERNEL)
    area = sum(
        math.exp(model.joint_log_likelihood({"x": i / 200})["b"]) for i in range(-6000, 6000)
    )
    assert 2 * area / 200 == pytest.approx(1, abs=0.01)


def test_merged_kernels_are_as_good_as_one():
    rows, test = spiky(0, 2000), spiky(1, 500)
    merged = trained("mixed", rows[:1000], **KERNEL)
    merged.merge(trained("mixed", rows[1000:], **KERNEL))
    whole = trained("mixed", rows, **KERNEL)
    assert accuracy(merged, test) == pytest.approx(accuracy(whole, test), abs=0.015)


@pytest.mark.parametrize(
    "change", [lambda x: x * 1e-9, lambda x: 0.1 * x + 300, lambda x: x * 1e10]
)
def test_a_full_kernel_is_independent_of_units(change):
    rng = random.Random(0)
    values = [(rng.randrange(200) + 50 * y, y) for y in [0, 1] * 400]
    plain, changed = (
        trained("mixed", [({"x": f(x)}, y, 1) for x, y in values], **KERNEL) for f in (int, change)
    )
    for x in range(-20, 270, 7):
        assert changed.predict_proba_one({"x": change(x)}) == pytest.approx(
            plain.predict_proba_one({"x": x}), abs=1e-6
        )


def test_an_aged_kernel_follows_a_move():
    rng = random.Random(0)
    model = MixedNB(half_life=20, **KERNEL)
    for shift in (0, 1e6):
        for y in [0, 1] * 1000:
            model.learn_one({"x": shift + rng.gauss(4 * y, 1)}, y)
        assert [model.predict_one({"x": shift + x}) for x in (0, 4)] == [0, 1]


def sizes(model):
    return [feature["size"] for feature in model._describe()]


def wordy_row(model, i):
    text = f"common{i % 2} rare{i} odd{i}"
    if model.tags.reads_bags:
        return text
    return {"town": f"t{i if i % 3 else i % 2}"} | (
        {"body": text} if hasattr(model, "kinds") else {}
    )


@pytest.mark.parametrize("limits", [(None, 40), (500, 40), (None, 2), (2, 40)], ids=str)
@pytest.mark.parametrize("name", sorted(ONE_LABEL.keys() - {"gaussian"}))
def test_an_assigned_limit_evicts_holds_and_is_saved(name, limits):
    kinds = {"kinds": {"body": "text"}} if name in ("mixed", "adaptive") else {}
    model = ONE_LABEL[name](max_vocabulary=limits[0], **kinds)
    for i in range(200):
        model.learn_one(wordy_row(model, i), "ab"[i % 2])
    model.predict_proba_one(wordy_row(model, 0))
    model.max_vocabulary = limits[1]
    assert max(sizes(model)) <= limits[1]
    twin = from_bytes(b"".join(model._snapshot_pieces(whole=True)))
    assert twin.max_vocabulary == limits[1]
    for i in range(0, 600, 2):
        row = wordy_row(model, i)
        assert model.predict_proba_one(row) == twin.predict_proba_one(row)
        model.learn_one(row, "a"), twin.learn_one(row, "a")
    assert model.to_bytes() == twin.to_bytes()
    assert limits[1] / 2 <= max(sizes(model)) <= limits[1]


def test_a_lowered_limit_changes_the_very_next_answer():
    model = AdaptiveNB()
    for i in range(300):
        model.learn_one({"town": f"t{i if i % 3 else 0}"}, "a" if i % 3 else "b")
    model.predict_proba_one({"town": "t0"})
    model.max_vocabulary = 5
    expected = from_bytes(model.to_bytes()).predict_proba_one({"town": "t0"})
    assert model.predict_proba_one({"town": "t0"}) == expected


@pytest.mark.parametrize("half_life", [None, 1000])
def test_a_first_limit_keeps_the_frequent_tokens(half_life):
    model = MultinomialNB(half_life=half_life)
    for i in range(2000):
        model.learn_one([f"often{i % 50}", f"once{i}"], "a")
    model.max_vocabulary = 100
    assert set(model._levels(None)) >= {f"often{i}" for i in range(50)}


def test_a_row_can_be_unlearned_after_the_limit_that_evicted_it_is_lifted():
    model = MultinomialNB(max_vocabulary=4)
    for i in range(20):
        model.learn_one([f"w{i}"], "a")
    model.max_vocabulary = None
    merged = MultinomialNB()
    merged.merge(model)
    for survivor in (model, from_bytes(model.to_bytes()), merged):
        survivor.unlearn_one(["w0"], "a")
        survivor.learn_one([f"new{i}" for i in range(50)], "a")
        assert (survivor.class_counts, sizes(survivor)) == ({"a": 20}, [54])


def test_a_limit_below_a_fixed_vocabulary_is_refused_and_changes_nothing():
    model = MultinomialNB(vocabulary=["a", "b", "c"])
    with pytest.raises(ValueError, match="more tokens than max_vocabulary=2"):
        model.max_vocabulary = 2
    assert model.max_vocabulary is None
