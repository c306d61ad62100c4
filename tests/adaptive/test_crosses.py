import random

import pytest

from streamnb import AdaptiveNB


def rule(arity, n, seed=0):
    """Of eight categories only the first few tell, and only together."""
    rng = random.Random(seed)
    rows = [rng.choices(range(4), k=8) for _ in range(n)]
    return [
        ({f"x{i}": "abcd"[level] for i, level in enumerate(row)}, sum(row[:arity]) % 2)
        for row in rows
    ]


@pytest.mark.parametrize("arity", [2, 3])
def test_a_rule_over_several_levels_is_learned(scores, arity):
    with_crosses, without = AdaptiveNB(), AdaptiveNB()
    without._mute(["crosses", "prototypes", "neighbours"])
    assert scores(with_crosses, rule(arity, 3000), skip=1000)[0] > 0.97
    assert scores(without, rule(arity, 3000), skip=1000)[0] < 0.6


@pytest.mark.parametrize("arity", [2, 3])
def test_it_is_learned_from_sorted_rows_too(arity):
    model = AdaptiveNB()
    for x, y in sorted(rule(arity, 3000), key=lambda row: row[1]):
        model.learn_one(x, y)
    assert sum(model.predict_one(x) == y for x, y in rule(arity, 300, seed=1)) > 0.97 * 300


def test_an_explanation_names_the_cross_and_adds_up():
    model = AdaptiveNB()
    for x, y in rule(2, 1500):
        model.learn_one(x, y)
    x = dict.fromkeys(x, "a") | {"x1": "b"}
    parts = model.explain_one(x)
    strongest = max(parts, key=lambda part: part.scores[1] - part.scores[0])
    assert (strongest.feature, strongest.value) == ("x0 & x1", "a & b")
    for label, score in model.joint_log_likelihood(x).items():
        assert sum(part.scores[label] for part in parts) == pytest.approx(score)


def test_useless_crosses_cost_next_to_nothing(scores):
    rng = random.Random(0)
    rows = [
        ({f"x{i}": str(y if rng.random() < 0.2 else rng.randrange(4)) for i in range(10)}, y)
        for y in rng.choices(range(2), k=4000)
    ]
    without = AdaptiveNB()
    without._mute(["crosses"])
    assert scores(AdaptiveNB(), rows)[1] < 1.02 * scores(without, rows)[1]
