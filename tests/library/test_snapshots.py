"""Snapshots continue a run exactly, open in every release, and are refused when damaged."""

import copy
import json
import os
import pickle
import random
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from streamnb import CategoricalNB, MixedNB, MultinomialNB, Tokenizer, from_bytes, load
from streamnb._storage.snapshot import _ENVELOPE

from .streams import EVERY_MODEL, TEXTBOOK, assert_same, build, stream, trained

FIXTURES = Path(__file__).parent / "format-1"
LONG_LIVED = {
    "kinds": {"body": "text", "height": "kernel"},
    "half_life": 1.3,
    "max_vocabulary": 30,
    "tokenizer": Tokenizer(word_ngrams=(1, 2)),
}


def long_lived(name):
    return {key: value for key, value in LONG_LIVED.items() if key in build(name)._get_params()}


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_save_load_and_continue_equals_an_unbroken_run(name, plain, tmp_path):
    options = {} if plain else long_lived(name)
    rows = stream(name, 0, size=400)
    model = build(name, **options)
    for i, row in enumerate(rows):
        if i % 67 == 0:
            model.save(tmp_path / "model")
            # Only a copy of an AdaptiveNB has all that it takes to continue to the bit.
            model = copy.copy(model) if name == "adaptive" else load(tmp_path / "model")
        model.learn_one(*row)
    unbroken = trained(name, rows, **options)
    assert model.to_bytes() == unbroken.to_bytes()
    assert_same(model, unbroken, rows[::20])
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_format_1_opens_whole(name):
    expected = json.loads((FIXTURES / "expected.json").read_text("utf-8"))[name]
    pickled = pickle.loads((FIXTURES / f"{name}.pickle").read_bytes())
    for model in (load(FIXTURES / f"{name}.snb"), pickled):
        assert model.class_counts == pytest.approx(expected["class_counts"])
        for x, scores in expected["scores"]:
            assert model.joint_log_likelihood(x) == pytest.approx(scores)
        model.learn_one(x, "a")
        assert model.class_counts == pytest.approx(expected["class_counts_after_a_row"])


def test_labels_names_and_levels_keep_their_types():
    values = ["1", 2, 2.5, True, b"1", (), (1, ("a", b"b")), -(2**80), "\ud800", "한"]
    model = CategoricalNB(priors=dict.fromkeys(values, 1))
    for value in values:
        model.learn_one({value: value}, value)
    loaded = from_bytes(model.to_bytes())
    assert repr(loaded.classes_) == repr([loaded._levels(v)[0] for v in values]) == repr(values)


def test_numpy_labels_are_stored_as_plain_ones():
    model = MultinomialNB()
    for label in (np.int64(3), np.float64(0.5), np.True_, np.str_("s")):
        model.learn_one("a", label)
    assert repr(from_bytes(model.to_bytes()).classes_) == "[3, 0.5, True, 's']"


def test_what_cannot_be_stored_is_named_and_the_old_file_stays(tmp_path):
    model = MultinomialNB()
    model.save(tmp_path / "model")
    model.learn_one("a", frozenset({1}))
    with pytest.raises(TypeError, match="frozenset"):
        model.save(tmp_path / "model")
    assert load(tmp_path / "model").classes_ == []
    assert pickle.loads(pickle.dumps(model)).classes_ == [frozenset({1})]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    model = MultinomialNB()
    model.save(tmp_path / "model")
    model.learn_one("a", "b")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model'"):
        model.save(tmp_path / "model")
    assert (os.listdir(tmp_path), load(tmp_path / "model").classes_) == (["model"], [])


def test_a_tokenizer_function_is_taken_again():
    model = MultinomialNB(tokenizer=list)
    model.learn_one("ab", "y")
    with pytest.raises(ValueError, match="tokenizer=function"):
        from_bytes(model.to_bytes())
    assert from_bytes(model.to_bytes(), tokenizer=list).log_prob("ba", "y") < 0
    with pytest.raises(ValueError, match="its own tokenizer"):
        from_bytes(MultinomialNB().to_bytes(), tokenizer=list)


def test_a_newer_or_foreign_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        from_bytes(replace(_ENVELOPE, version=99).seal({}))
    (tmp_path / "other").write_bytes(pickle.dumps(MixedNB()))
    with pytest.raises(ValueError, match="other: not a streamnb snapshot"):
        load(tmp_path / "other")


def test_every_truncation_and_changed_byte_is_refused():
    data = trained("mixed", stream("mixed", 0, size=5)).to_bytes()
    rng = random.Random(0)
    for at in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            from_bytes(data[:at])
        with pytest.raises(ValueError, match="snapshot"):
            from_bytes(data[:at] + bytes([data[at] ^ rng.randrange(1, 256)]) + data[at + 1 :])
    with pytest.raises(ValueError, match="corrupt"):
        from_bytes(data + b"\0")


def content_of(model):
    return _ENVELOPE.open(model.to_bytes())[1]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("sizes", struct.pack("2i", 1, 1)),
        ("sizes", struct.pack("2i", -1, 4)),
        ("sizes", struct.pack("2i", 2**31 - 1, 1)),
        ("sizes", struct.pack("i", 3)),
        ("classes", struct.pack("3i", 0, 2, 1)),
        ("classes", struct.pack("3i", 0, 0, 1)),
        ("classes", struct.pack("3i", -1, 0, 1)),
        ("counts", struct.pack("3d", 1, -1, 1)),
        ("counts", struct.pack("3d", 1, float("nan"), 1)),
        ("counts", struct.pack("2d", 1, 1)),
        ("totals", struct.pack("3d", 1, 2, 0)),
        ("tokens", ["p", "p"]),
        ("tokens", ["p"]),
        ("tokens", b"p\xffp\xff"),
        ("tokens", b"p\xffq"),
        ("tokens", b"p\xff\xc3\xff"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_sizes_and_indexes_under_a_good_checksum_are_refused(field, value):
    content = content_of(trained("multinomial", [("p", "a", 1), ("p q", "b", 1)]))
    content["state"]["features"][0]["state"][field] = value
    with pytest.raises(ValueError, match="invalid"):
        from_bytes(_ENVELOPE.seal(content))


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(min(len(node), 8)):
            yield node, key
            yield from places(node[key])


def damage(content, rng):
    node, key = rng.choice(list(places(content)))
    value = node[key]
    if isinstance(value, bytes) and value and rng.random() < 0.8:
        at = rng.randrange(len(value))
        changed = value[:at] + rng.randbytes(1) + value[at + 1 :]
        node[key] = rng.choice([changed, changed, value[:-8], value * 2, b"\xff" * len(value)])
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice([None, -1, 0, 2**62, 2**70, 1e308, "x", b"", [], [[]], {}, True])


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_random_damage_is_refused_or_harmless(name):
    rng = random.Random(0)
    rows = stream(name, 0, size=30)
    original = content_of(trained(name, rows, **long_lived(name)))
    refused = rejected = answered = 0
    for _ in range(500):
        content = copy.deepcopy(original)
        damage(content, rng)
        try:
            model = from_bytes(_ENVELOPE.seal(content))
        except ValueError:
            refused += 1
            continue
        for x, y, _ in rows[::6]:
            # The damage may have changed a kind or a limit. Then the row is refused.
            try:
                model.learn_one(x, y)
            except (TypeError, ValueError):
                rejected += 1
            else:
                assert sum(model.predict_proba_one(x).values()) == pytest.approx(1)
                answered += 1
    assert refused > 250 and answered > max(50, 2 * rejected)


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_pickle_of_the_wrong_shape_is_refused(name):
    good = trained(name, stream(name, 0, size=10)).__getstate__()
    wrong = [None, 3, (), {}, *({**good, key: value} for key in good for value in (None, [1]))]
    for state in wrong:
        with pytest.raises(ValueError, match="stored model"):
            build(name).__setstate__(state)
