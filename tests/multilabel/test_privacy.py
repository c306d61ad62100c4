"""A model's file holds no row's text, though nobody has named its kind."""

import pickle
import random

import pytest

from streamnb import MultiLabelNB, from_bytes


def notes(words, size=90):
    draw = random.Random(0)
    if words == "unspaced":
        return ["".join(chr(0x4E00 + draw.randrange(999)) for _ in range(7)) for _ in range(size)]
    word = lambda: "".join(draw.choices("abcdefghijklmnop", k=5))  # noqa: E731
    return [" ".join(word() for _ in range(words)) for _ in range(size)]


def trained(texts, **options):
    model = MultiLabelNB(**options)
    rows = [
        ({"note": text, "town": "New York", "who": "ann"}, [i % 3, "a", "b", "c"])
        for i, text in enumerate(texts)
    ]
    for x, y in rows:
        model.learn_one(x, y)
    return model, rows


@pytest.mark.parametrize("words", [2, 3, 6, 7, "unspaced"])
@pytest.mark.parametrize("options", [{}, {"tenant": "who"}, {"tenant": "who", "pool": True}])
def test_short_texts_are_not_stored(words, options):
    model, rows = trained(texts := notes(words), **options)
    loaded = from_bytes(model.to_bytes())
    for data in model.to_bytes(), pickle.dumps(model), loaded.to_bytes():
        assert not any(text.encode() in data for text in texts)
    assert all(loaded.rank_one(x) == model.rank_one(x) for x, _ in rows)


@pytest.mark.parametrize("kinds", [None, {"note": "text"}])
def test_a_text_without_spaces_is_learned_only_by_its_pieces(kinds):
    texts = [text * 4 + "甲乙丙"[i % 3] for i, text in enumerate(notes("unspaced", 300))]
    model, rows = trained(texts[:270], kinds=kinds)
    data = model.to_bytes()
    assert not any(text.encode() in data for text in texts)
    chances = [model.joint_log_likelihood({"note": text}) for text in texts[270:]]
    assert [max(range(3), key=each.get) for each in chances] == [0, 1, 2] * 10
    assert from_bytes(data).rank_one(rows[-1][0]) == model.rank_one(rows[-1][0])


def test_a_hidden_level_is_explained_merged_and_unlearned():
    model, rows = trained(texts := notes(2))
    assert b"New York" in model.to_bytes()
    loaded = from_bytes(model.to_bytes())
    assert texts[0] in [part.value for part in loaded.explain_one(rows[0][0])]
    assert all(type(each.value) is str for each in loaded.strongest_evidence(500)[0])
    loaded.rename_class(1, "one")
    loaded.unlearn_one(*rows[0])
    assert len(loaded._levels("note")) == len(texts) - 1
    loaded.merge(model)
    assert not any(text.encode() in loaded.to_bytes() for text in texts)


def test_a_phrase_too_long_for_a_level_is_its_words():
    model = MultiLabelNB(max_token_length=12)
    model.learn_one({"note": "the ovens are too hot"}, ["a"])
    assert model._levels("note") == [] and b"ovens" in model.to_bytes()
