"""A model file holds no one's text, and only coarse codes of a table's rows."""

import pickle
import random
import struct
from itertools import pairwise

import numpy as np
import pytest

from streamnb import AdaptiveNB, from_bytes
from streamnb.consume import Handler


def messages(n):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(8 * n)]
    return [" ".join(words[8 * i : 8 * i + 8]) for i in range(n)]


def letters(texts):
    return [[text.count(letter) for letter in "abcdefgh"] for text in texts]


STORES = {
    "to_bytes": AdaptiveNB.to_bytes,
    "pickle": pickle.dumps,
    "frozen": lambda model: model.frozen().to_bytes(),
    "saved again": lambda model: from_bytes(model.to_bytes(), encoder=model.encoder).to_bytes(),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("options", [{}, {"max_vocabulary": 5000}, {"encoder": letters}], ids=list)
def test_no_text_is_stored_whole_or_in_the_order_of_its_words(store, options):
    texts = messages(60)
    model = AdaptiveNB(kinds={"text": "text"}, label_delay=5, **options)
    for i, text in enumerate(texts):
        model.predict_one({"text": text})
        model.learn_one({"text": text, "tags": text.upper().split()}, i % 2)
    data = STORES[store](model)
    for spelled in (texts, [text.upper() for text in texts]):
        assert not any(" ".join(text.split()[:3]).encode() in data for text in spelled)
        words = " ".join(spelled).split()
        places = [data.index(word.encode() + b"\xff") for word in words]
        assert np.mean([0 < later - first < 20 for first, later in pairwise(places)]) < 0.1


def test_the_ranks_of_a_bounded_vocabulary_do_not_tell_its_order():
    model = AdaptiveNB(kinds={"text": "text"}, max_vocabulary=5000)
    model.learn_one({"text": messages(1)[0]}, "a")
    (feature,) = model.__getstate__()["state"]["features"]
    assert len(set(np.frombuffer(feature["state"]["eviction"]["ranks"], "i8"))) == 1


@pytest.mark.parametrize("store", STORES)
def test_no_number_or_rare_level_of_a_row_is_stored_with_it(store):
    rng, model = random.Random(0), AdaptiveNB(label_delay=5)
    rows = [
        {"salary": rng.uniform(1e4, 1e5), "account": rng.randrange(10**9), "name": f"person-{i}-"}
        for i in range(100)
    ]
    for i, x in enumerate(rows):
        model.predict_one(x)
        model.learn_one(x, i % 2)
    data = STORES[store](model)
    for x in rows:
        assert struct.pack("d", x["salary"]) not in data
        assert struct.pack("d", x["account"]) not in data
        assert data.count(x["name"].encode()) == 1  # in the vocabulary


def test_a_kept_version_has_no_text_and_a_checkpoint_has_all(tmp_path):
    texts = messages(40)
    model = AdaptiveNB(kinds={"text": "text"})
    with Handler.open(tmp_path / "state", model) as handler:
        for i, text in enumerate(texts):
            handler.handle({"x": {"text": text}, "y": "ab"[i % 2]})
        whole = b"".join(handler.model._snapshot_pieces(whole=True))
    (*_, version) = sorted(tmp_path.glob("state/models/*.snb"))
    assert sum(from_bytes(version.read_bytes()).class_counts.values()) == len(texts)
    assert not any(text.encode() in version.read_bytes() for text in texts)
    with Handler.open(tmp_path / "state", model) as handler:
        assert b"".join(handler.model._snapshot_pieces(whole=True)) == whole


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("passes", [1, 5])
def test_short_texts_that_were_taken_for_levels_are_not_stored(store, passes):
    texts = [" ".join(text.split()[: 3 + i % 3]) for i, text in enumerate(messages(90))]
    rows = [({"note": text, "town": "New York City"}, i % 3) for i, text in enumerate(texts)]
    model = AdaptiveNB()
    for x, y in rows * passes + rows[:20]:
        model.learn_one(x, y)
    data = STORES[store](model)
    assert b"New York City" in data
    assert not any(text.encode() in data for text in texts)
    loaded = from_bytes(model.to_bytes())
    assert all(loaded.predict_proba_one(x) == model.predict_proba_one(x) for x, _ in rows)
    assert all(type(each.value) is str for each in loaded.strongest_evidence(500)[0])
    loaded.merge(model)
    from_bytes(loaded.to_bytes()).unlearn_one(*rows[0])


@pytest.mark.parametrize(("count", "weight"), [(20, 1), (50, 1), (2, 20)])
@pytest.mark.parametrize("seed", range(3))
def test_a_phrase_that_is_unlearned_in_any_order_leaves_no_word(count, weight, seed):
    model, labels = AdaptiveNB(), [2 * i // count for i in range(count)]
    for y in 0, 1:
        model.learn_one({"street": "other lane"}, y)
    for y in labels:
        model.learn_one({"street": "zqsecr lane"}, y, weight)
    for y in random.Random(seed).sample(labels, count):
        model.unlearn_one({"street": "zqsecr lane"}, y, weight)
    assert b"zqsecr" not in b"".join(model._snapshot_pieces(whole=True))
    assert "lane" in model._levels("street@words")


@pytest.mark.parametrize("kinds", [None, {"text": "text"}])
@pytest.mark.parametrize("length", [8, 20, 100])
def test_a_text_without_spaces_is_not_stored_as_one_word(kinds, length):
    rng, model = random.Random(0), AdaptiveNB(kinds=kinds)
    alphabets = [[chr(0x4E00 + 10 * y + i) for i in range(12)] for y in (0, 1)]
    rows = [("".join(rng.choices(alphabets[i % 2], k=length)), i % 2) for i in range(120)]
    for text, y in rows[:100]:
        model.learn_one({"text": text}, y)
    data = model.to_bytes()
    assert not any(text.encode() in data for text, _ in rows)
    assert all(model.predict_one({"text": text}) == y for text, y in rows[100:])
