"""Each fault of textbook naive Bayes, on a stream built to show it."""

import itertools
import math
import random

import pytest
from river import datasets

from streamnb import AdaptiveNB, MixedNB


def stream(n, make, seed=0):
    rng = random.Random(seed)
    return [make(rng, i) for i in range(n)]


def test_copies_of_a_feature_are_not_counted_again(scores):
    def make(rng, _):
        y = rng.randrange(2)
        return dict.fromkeys(range(20), rng.gauss(y, 1)), y

    rows = stream(3000, make)
    assert scores(MixedNB(), rows, skip=500)[1] > 2
    assert scores(AdaptiveNB(), rows, skip=500)[1] < 0.61  # 0.58 is the best possible


@pytest.mark.parametrize("kind", [float, str])
def test_an_interaction_is_found_among_noise(scores, kind):
    def make(rng, _):
        x = [rng.randrange(4) for _ in range(10)]
        return dict(enumerate(map(kind, x))), (x[0] < 2) != (x[1] < 2)

    assert scores(AdaptiveNB(), stream(4000, make), skip=2000)[0] > 0.97


@pytest.mark.parametrize("kind", [float, str])
def test_a_reversal_is_followed(scores, kind):
    def make(rng, i):
        x = rng.randrange(2)
        return {"x": kind(x), "noise": rng.random()}, (x + i // 500) % 2

    assert scores(AdaptiveNB(), stream(4000, make), skip=1000)[0] > 0.93


@pytest.mark.parametrize(("factor", "offset"), [(1e3, 1e6), (1e-6, 0), (1, -50)])
def test_a_range_that_moves_is_followed(scores, factor, offset):
    def make(rng, i):
        x = rng.random()
        return {"x": x if i < 3000 else x * factor + offset}, int(x * 6) % 2

    assert scores(AdaptiveNB(), stream(5000, make), skip=4000)[0] > 0.95


def test_wild_values_do_not_blind_it(scores):
    def make(rng, i):
        x, y = rng.random(), rng.random()
        return {"x": 1e12 if i % 200 == 3 else x, "y": y}, (x < 0.5) != (y < 0.5)

    assert scores(AdaptiveNB(), stream(3000, make), skip=1000)[0] > 0.93


def test_numbers_that_are_codes_are_learned_one_by_one(scores):
    def make(rng, _):
        code = rng.randrange(100)
        return {"code": code, **{j: rng.random() for j in range(5)}}, code * 7919 % 13 < 6

    assert scores(AdaptiveNB(), stream(3000, make), skip=1500)[0] > 0.98


def test_a_category_may_have_thousands_of_levels(scores):
    def make(rng, _):
        user = rng.randrange(2000)
        return {"user": f"u{user}"}, user % 3

    assert scores(AdaptiveNB(), stream(12000, make), skip=10000)[0] > 0.98


@pytest.mark.parametrize("value", [1, "yes"])
def test_having_a_feature_at_all_is_evidence(scores, value):
    def make(rng, _):
        y = rng.randrange(2)
        return dict.fromkeys(rng.sample(range(400 * y, 400 * y + 600), 5), value), y

    assert scores(AdaptiveNB(), stream(1500, make), skip=1000)[0] > 0.95


def test_the_previous_label_is_evidence(scores):
    assert scores(AdaptiveNB(), [({}, i % 5) for i in range(600)], skip=300)[0] == 1


def test_new_classes_and_features_are_taken_up(scores):
    def make(rng, i):
        y = rng.randrange(2 if i < 2000 else 4)
        return {"old" if i < 2000 else "new": rng.gauss(4 * y, 1)}, y

    assert scores(AdaptiveNB(), stream(2600, make), skip=2200)[0] > 0.93


@pytest.mark.parametrize(
    ("good", "bad", "query"),
    [
        ("not bad, good", "not good, bad", "not bad"),
        ("refunding", "cancelling", "refunded"),
        ("재미있어요", "지루했어요", "재미있네"),
        ("这部电影很好看", "这部电影太无聊", "真的很好看啊"),
    ],
)
def test_text_needs_no_whole_word_to_differ(good, bad, query):
    model = AdaptiveNB(kinds={"t": "text"})
    for text, y in stream(60, lambda rng, _: rng.choice([(good, "good"), (bad, "bad")])):
        model.learn_one({"t": text}, y)
    assert model.predict_proba_one({"t": query})["good"] > 0.7


def runs(rng, n):
    """Labels in runs, so that the latest label says much and one 60 rows old says nothing."""
    y = 0
    for _ in range(n):
        y ^= rng.random() < 0.05
        yield {"x": rng.gauss(y, 1)}, y


def test_label_delay_stops_the_weights_trusting_fresh_labels(scores):
    rows = list(runs(random.Random(0), 6000))
    unaware = scores(AdaptiveNB(), rows, delay=60, skip=1000)
    aware = scores(AdaptiveNB(label_delay=60), rows, delay=60, skip=1000)
    assert unaware[1] > 1
    assert aware[0] > 0.66 and aware[1] < 0.62  # x alone allows 0.69 and 0.58


def test_label_delay_can_be_set_and_unset_while_running(scores):
    rows = list(runs(random.Random(0), 12000))
    model = AdaptiveNB()
    assert scores(model, rows[:2000], skip=1000)[0] > 0.85
    model.label_delay = 60
    assert scores(model, rows[2000:8000], delay=60, skip=3000)[1] < 0.63
    model.label_delay = 0
    assert scores(model, rows[8000:], skip=2000)[0] > 0.9


def test_a_heavy_row_counts_for_more():
    model, rng = AdaptiveNB(), random.Random(0)
    for _ in range(3000):
        y = rng.randrange(2)
        model.learn_one({"x": rng.random()}, y, w=4 if y else 1)
    mean = sum(model.predict_proba_one({"x": i / 50})[1] for i in range(50)) / 50
    assert mean == pytest.approx(0.8, abs=0.07)


def test_priors_replace_the_class_frequencies(trained, mixed_stream):
    model, x = trained(mixed_stream(300)), {"size": 1.0}
    before, counts = model.predict_proba_one(x), model.class_counts
    model.priors = {"a": 1, "b": 3, "c": 0}
    after = model.predict_proba_one(x)
    assert after["c"] == 0
    assert after["b"] / after["a"] == pytest.approx(
        3 * (before["b"] / counts["b"]) / (before["a"] / counts["a"]), rel=0.1
    )


def test_priors_hold_after_the_class_mix_has_drifted():
    rng = random.Random(0)

    def rows(size, share):
        labels = [int(rng.random() < share) for _ in range(size)]
        return [{i: rng.gauss(y, 1) for i in range(5)} for y in labels], labels

    model = AdaptiveNB(priors="uniform")
    for share, size in [(0.01, 20_000), (0.5, 2000)]:
        model.learn_many(*rows(size, share))
        X, y = rows(2000, 0.5)
        assert (model.predict_many(X) == y).mean() > 0.82  # The best possible is 0.87.


@pytest.mark.parametrize(
    ("rows", "floor"),
    [
        (datasets.Phishing(), 0.9008),
        (datasets.ImageSegments(), 0.93),
        (datasets.Bananas(), 0.8821),
        (datasets.synth.RandomRBFDrift(1, 1, n_classes=4, change_speed=0.001), 0.8),
    ],
    ids=lambda value: type(value).__name__,
)
def test_rivers_streams(scores, rows, floor):
    assert scores(AdaptiveNB(), list(itertools.islice(rows, 5300)))[0] > floor


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 0}, {"alpha": 1e30}, {"half_life": 0.001}, {"half_life": 2, "label_delay": 3}],
    ids=str,
)
def test_extremes_stay_finite_and_storable(options):
    model, rng = AdaptiveNB(**options), random.Random(0)
    extremes = [0, 1, -1e100, 1e100, 1e-300, 5e-324, 1e9, 1e9 + 1e-6]
    for i in range(1500):
        x = {
            "x": rng.choice(extremes),
            "k": rng.choice("ab"),
            "n": {"t": rng.choice([1e-300, 1e30])},
        }
        assert all(map(math.isfinite, model.joint_log_likelihood(x).values()))
        model.learn_one(x, rng.randrange(3), w=rng.choice([1, 1, 0, 1e-30, 1e30]))
        if i % 100 == 0:
            model = model.clone(include_attributes=True)


def test_a_long_standstill_leaves_it_storable_and_able_to_learn(scores):
    model = AdaptiveNB()
    for i in range(60_000):
        model.learn_one({"x": float(i < 9 and i), "k": "same"}, i < 5)
        if i % 1000 == 0:
            model = model.clone(include_attributes=True)
    rows = stream(1000, lambda rng, _: ({"x": (x := rng.random())}, x < 0.5))
    assert scores(model, rows, skip=500)[0] > 0.95
