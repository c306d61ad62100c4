import contextlib
import json
import random
import shutil
from pathlib import Path

import pytest
from kill_repeatedly import synthetic_events

from streamnb import MixedNB, MultinomialNB
from streamnb._models.registry import MODELS
from streamnb._storage.envelope import Envelope
from streamnb.consume import Handler
from streamnb.consume._inner import reading_model
from streamnb.consume.store import checkpoint as _checkpoint

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", sorted(MODELS.keys() & {"mixed", "adaptive"}))
def test_a_restored_handler_carries_on_as_if_unbroken(name, tmp_path):
    options = {"max_waiting": 10, "max_correctable": 50, "min_confidence": 0.6}
    unbroken, broken = (Handler(MODELS[name](kinds={"body": "text"}), **options) for _ in "12")
    for number, event in enumerate(synthetic_events(600, random.Random(0))):
        if number % 97 == 0:
            broken.checkpoint(tmp_path / "file", position={(0, "p"): number})
            broken = Handler.restore(tmp_path / "file")
            assert broken.position == {(0, "p"): number}
        expected, found = unbroken.handle(event), broken.handle(event)
        if expected is not None:
            assert found.pop("probabilities") == pytest.approx(expected.pop("probabilities"))
        assert found == expected
    assert broken.stats() == pytest.approx(unbroken.stats())
    assert min(broken.stats()[count] for count in ("expired", "corrections", "unsure")) > 0


def test_options_and_a_tokenizer_can_be_given_on_restoring(tmp_path):
    handler = Handler(MultinomialNB(tokenizer=str.split))
    for i in range(5):
        handler.handle({"id": i, "x": "Two words"})
    handler.checkpoint(tmp_path)
    restored = Handler.restore(tmp_path, tokenizer=str.split, max_waiting=2)
    assert (restored.stats()["waiting"], restored.stats()["expired"]) == (2, 3)


def test_a_failed_checkpoint_leaves_the_last_one(tmp_path):
    handler = Handler(MixedNB())
    handler.checkpoint(tmp_path, position=1)
    with pytest.raises(TypeError, match="cannot store"):
        handler.checkpoint(tmp_path, position=object())
    assert Handler.restore(tmp_path).position == handler.position == 1


def with_head(data, **changes):
    envelope, end = Envelope("", data[:8], 3), 52 + int.from_bytes(data[12:20], "little")
    return envelope.seal(envelope.open(data[:end])[1] | changes) + data[end:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-40], "truncated"),
        (lambda data: data[:50] + bytes([data[50] ^ 1]) + data[51:], "corrupt"),
        (lambda data: MixedNB().to_bytes(), "not a streamnb checkpoint"),
        (lambda data: Envelope("", data[:8], 4).seal({}), "upgrade streamnb"),
        (lambda data: Envelope("", data[:8], 1).seal({}), "corrupt"),
        (lambda data: with_head(data, counters={"events": "7"}), r"corrupt: .* `\$.counters"),
        (lambda data: with_head(data, journal=7), r"corrupt: .* `\$.journal"),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, damage, message):
    path = tmp_path / "saved"
    Handler(MixedNB()).checkpoint(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"saved: .*{message}"):
        Handler.restore(path)


def test_a_state_can_be_described(tmp_path):
    handler = Handler(MixedNB())
    handler.handle({"x": {}, "y": "a"})
    handler.checkpoint(tmp_path, position=b"\xff")
    described = json.loads(json.dumps(_checkpoint.describe(tmp_path)))
    assert (described["learned"], described["position"]) == (1, r"b'\xff'")
    with reading_model(tmp_path) as model:
        assert model.class_counts == {"a": 1}


def test_format_1_opens_whole(consumer):
    """The fixture is the state that `consume` left after the first 8 of its events."""
    lines = (FIXTURES / "format-1.jsonl").read_bytes().splitlines()
    consumer.state.mkdir()
    shutil.copy(FIXTURES / "format-1.checkpoint", consumer.state / "checkpoint")
    stats = consumer.handler.stats()
    names = ("events", "learned", "corrections", "waiting", "expired", "unmatched", "refused")
    assert [stats[name] for name in names] == [8, 2, 1, 2, 1, 1, 1]

    # The rest labels a waiting row, corrects a learned one and brings the early label's row.
    consumer.run(FIXTURES / "format-1.jsonl")
    model = MixedNB(kinds={"body": "text"}, half_life=10)
    model._take_metadata({"event_columns": {"zip": "categorical"}})
    unbroken, answers = Handler(model, max_waiting=2, min_confidence=0.9), []
    for line in lines:
        with contextlib.suppress(ValueError):
            answers.append(unbroken.handle(line))
    # That release was sure of a lone class.
    assert consumer.handler.stats() == pytest.approx(unbroken.stats() | {"unsure": 3})
    assert consumer.handler.model.class_counts == pytest.approx(model.class_counts)
    last = consumer.predictions[-1]
    assert last.pop("probabilities") == pytest.approx(answers[-1].pop("probabilities"))
    assert last == answers[-1] | {"model": 1}
