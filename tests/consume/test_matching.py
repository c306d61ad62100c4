"""Labels and levels are matched by their text, however the model came by them."""

import numpy as np
import pytest

from streamnb import CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from streamnb.consume import Handler


def trained(model, *rows):
    for x, y in rows:
        model.learn_one(x, y)
    return Handler(model)


@pytest.mark.parametrize(
    ("labels", "spellings"),
    [
        (["0", "1"], [1, "1", 1.0]),
        ([0, 1], [1, "1", 1.0]),
        ([np.int64(0), np.int64(1)], [1, "1"]),
        ([0.0, 1.0], [1, "1.0", 1.0]),
        (["0.0", "1.0"], [1, "1.0", 1.0]),
        ([False, True], [True, "true", "True"]),
        (["False", "True"], [True, "True"]),
    ],
)
def test_a_label_joins_the_class_with_its_text(labels, spellings):
    handler = trained(MixedNB(), *(({}, label) for label in labels))
    for spelling in spellings:
        handler.handle({"x": {}, "y": spelling})
    assert handler.model.class_counts == {labels[0]: 1, labels[1]: 1 + len(spellings)}
    assert handler.handle({"x": {}})["prediction"] == labels[1]


def test_a_new_label_is_text_except_among_integers():
    fresh, numbered = trained(MixedNB()), trained(MixedNB(), ({}, 1))
    for handler in (fresh, numbered):
        for y in (2, "2", "02"):
            handler.handle({"x": {}, "y": y})
    assert fresh.model.class_counts == {"2": 2, "02": 1}
    assert numbered.model.class_counts == {1: 1, 2: 2, "02": 1}


def test_priors_name_the_labels_of_an_empty_model():
    handler = Handler(MixedNB(priors={0: 0.5, 1: 0.5}))
    handler.handle({"x": {}, "y": "1"})
    assert handler.model.class_counts == {1: 1}


@pytest.mark.parametrize("model", [CategoricalNB, lambda: MixedNB(kinds={"f": "categorical"})])
@pytest.mark.parametrize(
    ("levels", "spellings"),
    [(["1", "2"], [2, 2.0, "2"]), ([1, 2], [2, "2"]), ([False, True], [True, "true"])],
)
def test_a_value_joins_the_level_with_its_text(model, levels, spellings):
    handler = trained(model(), ({"f": levels[0]}, "a"), ({"f": levels[1]}, "b"))
    for spelling in spellings:
        answer = handler.handle({"x": {"f": spelling}})
        assert answer["probabilities"]["b"] == pytest.approx(2 / 3)


def test_a_feature_keeps_the_kind_of_its_first_value():
    handler = Handler(MixedNB())
    handler.handle({"id": 1, "x": {"zip": 20, "age": "30", "vip": True}})
    handler.handle({"x": {"zip": "10", "age": 50, "vip": "false"}, "y": "a"})
    handler.handle({"id": 1, "y": "b"})
    rows = [({"zip": "10", "age": 50, "vip": "false"}, "a")]
    rows += [({"zip": "20", "age": 30, "vip": "true"}, "b")]
    expected = trained(MixedNB(), *rows).model
    assert handler.model.__getstate__()["state"] == expected.__getstate__()["state"]


@pytest.mark.parametrize(("early", "settling"), [(1, "k"), ("30", 50), ("", 50), (["a"], "k")])
def test_a_repeat_is_recognised_though_its_feature_got_a_kind_meanwhile(early, settling):
    handler = Handler(MixedNB())
    events = [{"id": 1, "x": {"f": early}}, {"id": 2, "x": {"f": settling}, "y": "a"}]
    for event in [*events, {"id": 1, "y": "b"}] * 2:
        handler.handle(event)
    assert handler.model.class_counts == {"a": 1, "b": 1}
    assert handler.stats()["duplicates"] == 3


def test_a_row_that_no_longer_fits_can_be_replaced():
    handler = Handler(MixedNB())
    handler.handle({"id": 1, "x": {"f": "unknown"}})
    handler.handle({"x": {"f": 1}, "y": "a"})
    handler.handle({"id": 1, "x": {"f": 2}, "y": "b"})
    assert handler.model.class_counts == {"a": 1, "b": 1}


def test_keys_reach_features_named_by_position():
    handler = trained(GaussianNB(), *(({0: n}, "ab"[n > 5]) for n in (0, 2, 10, 12)))
    assert handler.handle('{"x": {"0": 11}}')["prediction"] == "b"


@pytest.mark.parametrize(
    "x", ["free cash", {"a": "Free", "b": "cash!"}, ["free", "cash"], {"free": 1, "cash": 1}]
)
def test_a_bag_model_takes_text_tokens_or_counts(x):
    handler = trained(MultinomialNB(), ("free cash", "spam"), ("see you", "ham"))
    assert handler.handle({"x": x})["probabilities"]["spam"] == pytest.approx(0.8)


def test_a_bag_model_does_not_guess_between_text_and_counts():
    with pytest.raises(TypeError, match="named as text"):
        Handler(MultinomialNB()).handle({"x": {"body": "free cash", "size": 3}})
