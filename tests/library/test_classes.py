"""With `classes`, a mistyped label is refused and does not become a class."""

import pytest

import streamnb
from streamnb._models.registry import ONE_LABEL
from streamnb.consume import Handler


@pytest.mark.parametrize("make", ONE_LABEL.values())
def test_another_label_is_refused_at_every_door(make):
    model = make(classes=["ham", "spam"])
    model.learn_one({"u": 1}, "ham")
    before = model.to_bytes()
    for each in (model, streamnb.from_bytes(before)):
        with pytest.raises(ValueError, match="'spma' is not one of the classes"):
            each.learn_one({"u": 1}, "spma")
        with pytest.raises(ValueError, match=r"row 1: .*'spma'"):
            each.learn_many([{"u": 1}, {"u": 2}], ["spam", "spma"])
        assert each.to_bytes() == before
    with pytest.raises(ValueError, match="'spma'"):
        Handler(model).handle({"x": {"u": 1}, "y": "spma"})
    assert model.classes_ == ["ham"]


def test_classes_can_be_assigned_but_must_keep_those_learned():
    model = streamnb.MixedNB(classes={"a"})
    model.learn_one({}, "a")
    model.classes = ["a", "b"]
    model.learn_one({}, "b")
    with pytest.raises(ValueError, match="lacks 'b'"):
        model.classes = ["a"]
    assert model.classes == ["a", "b"]


@pytest.mark.parametrize("classes", ["ab", [], [["a"]], 3])
def test_classes_must_be_a_collection_of_labels(classes):
    with pytest.raises((TypeError, ValueError), match="classes must"):
        streamnb.MixedNB(classes=classes)
