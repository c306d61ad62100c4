"""`ask` in a consumer and in a replay."""

import json
import pickle
import random

import pytest

from streamnb import GaussianNB, load
from streamnb.consume import Handler


def points(count, seed=0):
    """The best possible accuracy is 84%."""
    rng = random.Random(seed)
    return [({"n": rng.gauss(y, 1)}, str(y)) for y in rng.choices([0, 2], k=count)]


def label_as_asked(handler, rows, start=0):
    answers = []
    for i, (x, y) in enumerate(rows, start):
        answers.append(handler.handle({"id": i, "x": x}))
        if answers[-1].get("ask"):
            handler.handle({"id": i, "y": y})
    return answers


@pytest.mark.parametrize("share", [0.01, 0.05, 0.5, 0.9, 1])
@pytest.mark.parametrize("rows", [points(10_000), [({"n": 1}, "same")] * 10_000], ids=["", "ties"])
def test_it_keeps_to_its_share(share, rows):
    answers = label_as_asked(handler := Handler(GaussianNB(), ask=share), rows)
    assert handler.stats()["asked"] == sum("ask" in each for each in answers)
    assert handler.stats()["asked"] == pytest.approx(share * len(rows), rel=0.1)


def test_the_hard_rows_are_learned_and_the_audit_is_scored():
    model, rows = GaussianNB(), points(20_000)
    for x, y in points(20_000, seed=1):
        model.learn_one(x, y)
    answers = label_as_asked(handler := Handler(model, ask=0.2), rows)
    hits = [answer["prediction"] == y for answer, (_, y) in zip(answers, rows, strict=True)]
    asked = [hit for hit, answer in zip(hits, answers, strict=True) if "ask" in answer]
    stats = handler.stats()
    assert stats["learned"] == stats["labelled"] == len(asked) > 4 * stats["scored"]
    assert sum(asked) / len(asked) < 0.7
    assert stats["accuracy"] == pytest.approx(sum(hits) / len(hits), abs=0.035)


def test_the_choice_is_the_same_after_a_crash_or_a_pickle(tmp_path):
    rows = points(3000)
    expected = ["ask" in each for each in label_as_asked(Handler(GaussianNB(), ask=0.1), rows)]
    with Handler.open(tmp_path, GaussianNB(), ask=0.1) as handler:
        label_as_asked(handler, rows[:1500])
        with pytest.raises((ValueError, TypeError)):
            handler.handle({"x": {"n": "bad"}})
        handler.sync()
        for twin in (Handler.restore(tmp_path), pickle.loads(pickle.dumps(handler))):
            later = label_as_asked(twin, rows[1500:], 1500)
            assert ["ask" in each for each in later] == expected[1500:]


def test_replay_shows_what_a_consumer_would_get(streamnb, tmp_path):
    rows, path = points(3000), tmp_path / "rows.csv"
    path.write_text("n,y\n" + "".join(f"{x['n']},{y}\n" for x, y in rows))
    command = ["replay", path, "--target", "y", "--model", "gaussian", "--ask", 0.1]
    [model] = json.loads(streamnb(*command, "--json", "--save", tmp_path / "m").split("\n")[0])[
        "models"
    ]
    label_as_asked(handler := Handler(GaussianNB(), ask=0.1), rows)
    assert model["asked"] == handler.stats()["asked"]
    assert load(tmp_path / "m").class_counts == handler.model.class_counts
    assert "labels asked for and learned" in streamnb(*command, "--delay", 50)


def test_a_share_that_cannot_be_is_refused():
    with pytest.raises(ValueError, match="ask"):
        Handler(GaussianNB(), ask=5)
