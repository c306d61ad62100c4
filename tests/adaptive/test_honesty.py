"""No prediction may depend on anything but the row and the labelled rows before it."""

import math
import random

import pytest

DELAYS = [0, 7]


@pytest.mark.parametrize("delay", DELAYS)
def test_a_prediction_ignores_its_own_label_and_all_later_rows(
    trained, mixed_stream, replay, delay
):
    rows, future = mixed_stream(400), mixed_stream(400, seed=1)
    expected = replay(trained(label_delay=delay), rows, delay)
    for i in (1, 30, 300):
        changed = [*rows[:i], (rows[i][0], "never seen"), *future[i + 1 :]]
        found = replay(trained(label_delay=delay), changed, delay)
        assert found[: i + 1] == expected[: i + 1]
        assert found[i + 1 :] != expected[i + 1 :]


@pytest.mark.parametrize("delay", DELAYS)
def test_random_labels_stay_at_chance(trained, mixed_stream, scores, delay):
    rng = random.Random(0)
    rows = [
        ({**x, "id": f"row {i}"}, rng.randrange(2)) for i, (x, _) in enumerate(mixed_stream(6000))
    ]
    accuracy, loss = scores(trained(label_delay=delay), rows, delay, skip=1000)
    assert accuracy == pytest.approx(0.5, abs=0.025)
    # Weights that had seen their own row would trust the ids, and be sure and wrong.
    assert loss == pytest.approx(math.log(2), abs=0.02)


@pytest.mark.parametrize(
    "options", [{}, {"label_delay": 5}, {"half_life": 3}, {"max_vocabulary": 9}], ids=str
)
def test_predicting_never_changes_what_is_learned(trained, mixed_stream, options):
    rows, rng = mixed_stream(500), random.Random(0)
    asked = trained(**options)
    for x, y in rows:
        for _ in range(rng.randrange(3)):
            other = rng.choice(rows)[0]
            query = rng.choice([x, other, {**x, "note": "other words"}, {**x, "new": 1.0}])
            rng.choice([asked.predict_one, asked.explain_one])(query)
        asked.learn_one(x, y)
    unasked = trained(rows, **options)
    # How many queries come to a lesson decides only whether the correction answers.
    asked, unasked = asked.frozen(), unasked.frozen()
    for x, _ in rows[:100]:
        assert asked.predict_proba_one(x) == unasked.predict_proba_one(x)


@pytest.mark.parametrize("order", ["auto", "time"])
def test_queries_change_nothing_until_the_next_lesson(trained, mixed_stream, replay, order):
    rows = mixed_stream(300)
    model = trained(order=order)
    replay(model, rows)
    stored, answer = model.to_bytes(), model.predict_proba_one(rows[0][0])
    for x, _ in rows:
        model.explain_one(x)
    assert (model.to_bytes(), model.predict_proba_one(rows[0][0])) == (stored, answer)


def test_a_repeated_question_sees_every_change(trained, mixed_stream):
    rows = mixed_stream(200)
    model, x = trained(rows), {"size": 0.5, "shade": "a", "note": "red sea"}
    for change in (
        lambda: model.learn_one(x, "b"),
        lambda: model.unlearn_one(x, "b"),
        lambda: model.merge(trained(rows[:50])),
        lambda: setattr(model, "alpha", 9),
        lambda: setattr(model, "priors", "uniform"),
    ):
        before = model.predict_proba_one(x)
        change()
        assert before != model.predict_proba_one(x)
        assert model.predict_proba_one(x) == model.clone(include_attributes=True).predict_proba_one(
            x
        )


@pytest.mark.parametrize("delay", DELAYS)
def test_the_order_of_keys_changes_not_one_bit(trained, mixed_stream, replay, delay):
    rows, rng = mixed_stream(800), random.Random(0)
    shuffled = [(dict(rng.sample(list(x.items()), len(x))), y) for x, y in rows]
    assert replay(trained(label_delay=delay), shuffled) == replay(trained(label_delay=delay), rows)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e10, 0), (1e80, 0), (1.8, 32)])
def test_units_do_not_matter(trained, mixed_stream, replay, factor, offset):
    rows = mixed_stream(1500)
    converted = [
        ({k: v * factor + offset if isinstance(v, float) else v for k, v in x.items()}, y)
        for x, y in rows
    ]
    for ours, theirs in zip(replay(trained(), converted), replay(trained(), rows), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-6)
