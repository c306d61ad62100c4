import random

import pytest

from streamnb import AdaptiveNB, MixedNB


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
    assert scores(AdaptiveNB(), rule(arity, 3000), skip=1000)[0] > 0.97
    assert scores(MixedNB(), rule(arity, 3000), skip=1000)[0] < 0.6


@pytest.mark.parametrize("arity", [2, 3])
def test_it_is_learned_from_sorted_rows_too(arity):
    model = AdaptiveNB()
    for x, y in sorted(rule(arity, 3000), key=lambda row: row[1]):
        model.learn_one(x, y)
    assert sum(model.predict_one(x) == y for x, y in rule(arity, 300, seed=1)) > 0.97 * 300


def customers(n):
    rng = random.Random(0)
    for _ in range(n):
        x = {"age": rng.randrange(30, 75), "plan": rng.choice(["free", "pro"])}
        yield x, (x["age"] > 52) == (x["plan"] == "free")


def test_an_explanation_names_the_rule_in_words_and_adds_up():
    model = AdaptiveNB()
    for x, y in customers(3000):
        model.learn_one(x, y)
    x = {"age": 70, "plan": "free"}
    parts = model.explain_one(x)
    rules = [part for part in parts if " & " in part.feature]
    strongest = max(rules, key=lambda part: part.scores[True] - part.scores[False])
    assert set(strongest.feature.split(" & ")) == {"age > 52", "plan is free"}
    for label, score in model.joint_log_likelihood(x).items():
        assert sum(part.scores[label] for part in parts) == pytest.approx(score)


def test_a_rule_can_name_a_missing_value():
    model, rng = AdaptiveNB(), random.Random(0)
    for _ in range(2000):
        x = {"plan": rng.choice(["free", "pro"])} | ({"age": 30} if rng.random() < 0.5 else {})
        model.learn_one(x, ("age" in x) == (x["plan"] == "free"))
    assert any("age is missing" in part.feature for part in model.explain_one({"plan": "pro"}))


def test_the_forest_rests_where_counts_say_it_all(scores):
    rng = random.Random(0)
    rows = [
        ({f"x{i}": str(y if rng.random() < 0.2 else rng.randrange(4)) for i in range(10)}, y)
        for y in rng.choices(range(2), k=4000)
    ]
    model = AdaptiveNB()
    assert scores(model, rows, skip=1000)[1] < 1.05 * scores(MixedNB(), rows, skip=1000)[1]
    busy = AdaptiveNB()
    scores(busy, [(x, (x["x0"] < "2") == (x["x1"] < "2")) for x, _ in rows])
    assert model._learner.statistics.forest.planted < 0.75 * busy._learner.statistics.forest.planted


def test_a_level_s_latest_labels_count(scores):
    """A few of 600 terminals are risky for a while, and then others are."""
    rng, rows = random.Random(0), []
    for i in range(30_000):
        terminal = rng.randrange(600)
        rows.append(({"terminal": f"t{terminal}"}, (terminal + i // 6000) % 5 == 0))
    assert scores(AdaptiveNB(), rows, skip=12_000)[0] > 0.9  # Lasting counts reach 0.8 at most.
