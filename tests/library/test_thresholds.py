"""`positive` and `threshold` decide alike through every method of every model."""

import pickle
import random

import pytest

import streamnb
from streamnb._models.registry import ONE_LABEL


def trained(name, **options):
    generator = random.Random(0)
    labels = generator.choices("abc", [6, 3, 1], k=300)
    rows = [{f: generator.randint(0, 2) + (f == y) for f in "abc"} for y in labels]
    model = ONE_LABEL[name](**options)
    model.learn_many(rows, labels)
    return model, rows


@pytest.mark.parametrize("name", ONE_LABEL)
@pytest.mark.parametrize("threshold", [0, 0.12, 0.7, 1])
@pytest.mark.parametrize("positive", ["a", "c"])
def test_the_positive_class_is_predicted_from_its_threshold(name, positive, threshold):
    plain, rows = trained(name)
    model, _ = trained(name, positive=positive, threshold=threshold)
    answers = [plain.predict_proba_one(row) for row in rows]
    expected = [
        positive if p[positive] >= threshold else max(p.keys() - {positive}, key=p.get)
        for p in answers
    ]
    assert [model.predict_proba_one(row) for row in rows] == answers
    for each in model, streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model)):
        assert [each.predict_one(row) for row in rows] == expected
        assert each.predict_many(rows).tolist() == expected
        assert [each._decide(answer) for answer in answers] == expected


def test_a_threshold_can_be_set_reached_exactly_and_cleared():
    model = streamnb.CategoricalNB()
    model.learn_many([{}] * 4, [True, True, True, False])
    model.positive = False
    assert model.predict_one({}) is True
    model.threshold = model.predict_proba_one({})[False]
    assert model.predict_one({}) is model.frozen().predict_one({}) is False
    model.threshold = None
    assert model.predict_one({}) is True


def test_a_positive_class_that_has_not_come_yet_leaves_the_likeliest():
    model = streamnb.MixedNB(positive="fraud", threshold=0)
    assert model.predict_one({}) is None
    assert model.predict_many([{}]).tolist() == [None]
    model.learn_one({}, "fine")
    assert model.predict_one({}) == "fine"
    model.learn_one({}, "fraud")
    assert model.predict_one({}) == "fraud"


def test_a_mistyped_positive_class_gets_a_warning():
    model, rows = trained("mixed")
    with pytest.warns(streamnb.DataWarning, match="'C' is none of the labels learned"):
        model.positive = "C"
    model = streamnb.MixedNB(positive="C")
    with pytest.warns(streamnb.DataWarning, match="misspelt"):
        for row in rows * 4:
            model.learn_one(row, "c")


def test_a_merge_keeps_the_receivers_threshold():
    model, _ = trained("mixed", positive="c", threshold=0.1)
    model.merge(trained("mixed")[0])
    assert (model.positive, model.threshold) == ("c", 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.5}, "threshold needs positive"),
        ({"positive": "a", "threshold": 1.5}, "threshold must be a number from 0 to 1"),
        ({"positive": "a", "threshold": float("nan")}, "threshold must be a number from 0 to 1"),
        ({"positive": ["a", "b"]}, "positive must be one label"),
        ({"classes": ["a", "b", "c"], "positive": "d"}, "'d', which is not one of the classes"),
    ],
)
def test_an_impossible_decision_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        streamnb.MixedNB(**options)
    model, _ = trained("mixed")
    *good, (name, value) = options.items()
    model.mutate(dict(good))
    with pytest.raises((ValueError, TypeError), match=message):
        setattr(model, name, value)
    assert getattr(model, name) is None


def test_several_options_change_together_or_not_at_all():
    model = ONE_LABEL["mixed"]()
    model.mutate({"threshold": 0.2, "positive": "a"})
    twin = model.clone({"positive": None, "threshold": None}, include_attributes=True)
    assert (model.positive, model.threshold, twin.positive) == ("a", 0.2, None)
    with pytest.raises(ValueError, match="threshold needs positive"):
        model.mutate({"alpha": 3, "positive": None})
    with pytest.raises(ValueError, match="not a mutable attribute"):
        model.mutate({"alpha": 3, "half_life": 5})
    assert (model.alpha, model.positive) == (1, "a")
