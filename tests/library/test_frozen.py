"""A frozen copy answers, and nothing changes it."""

import pickle

import pytest

from streamnb import from_bytes

from .streams import EVERY_MODEL, TEXTBOOK, stream, trained


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_frozen_textbook_model_answers_as_before(name):
    rows = stream(name, 0)
    model = trained(name, rows)
    frozen = model.frozen()
    for x, *_ in rows:
        assert frozen.predict_proba_one(x) == pytest.approx(model.predict_proba_one(x), 1e-12)
        assert frozen.debug_one(x) == model.debug_one(x)


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_frozen_model_is_a_copy_that_refuses_every_change(name):
    rows = stream(name, 0)
    model, (x, y, _) = trained(name, rows), rows[0]
    frozen = pickle.loads(pickle.dumps(model.frozen()))
    before = frozen.to_bytes()
    model.learn_one(x, y)
    for change in (
        lambda: frozen.learn_one(x, y),
        lambda: frozen.learn_many([x], [y]),
        lambda: frozen.unlearn_one(x, y),
        lambda: frozen.merge(model),
    ):
        with pytest.raises(TypeError, match="frozen"):
            change()
    with pytest.raises(AttributeError, match="frozen"):
        frozen.max_classes = 5
    assert frozen.to_bytes() == before
    assert from_bytes(before).predict_proba_one(x) == frozen.predict_proba_one(x)
