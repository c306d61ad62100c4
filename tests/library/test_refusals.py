"""Bad input is refused with its cause and changes nothing. Nothing crashes the interpreter."""

import datetime
import math
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from streamnb import BernoulliNB, CategoricalNB, MixedNB, MultinomialNB, Tokenizer, from_bytes
from streamnb._models.registry import MODELS

from .streams import EVERY_MODEL, assert_same, build, gaussian_case, stream, trained


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ({"height": math.inf}, ValueError, "'height'.*infinite"),
        ({"new": -math.inf}, ValueError, "'new'.*infinite"),
        ({"height": 1e200}, ValueError, "'height'.*limit"),
        ({"height": 10**5000}, ValueError, "'height'.*too large"),
        ({"height": "1.5"}, TypeError, "'height'.*expected a number"),
        ({"height": 1j}, TypeError, "'height'.*expected a number"),
        ({"colour": 3}, TypeError, "'colour'.*expected a string"),
        ({"body": 3}, TypeError, "'body'.*expected text"),
        ({"tags": "text"}, TypeError, "'tags'.*kind 'text'"),
        ({"tags": {"t": -1}}, ValueError, "'tags'.*'t'.*negative"),
        ({"tags": {"t": math.inf}}, ValueError, "'tags'.*'t'.*infinite"),
        ({"tags": {"t": "2"}}, TypeError, "'tags'.*'t'.*expected a number"),
        ({"tags": ["t", 2]}, TypeError, "'tags'.*either tokens or counts"),
        ({"tags": [("t", 2)]}, TypeError, "'tags'.*as a dict"),
        ({"tags": [["t"]]}, TypeError, "'tags'.*not hashable"),
        ({"new": datetime.date(2020, 1, 1)}, TypeError, "'new'.*cannot tell the kind"),
        ("text", TypeError, "must be a mapping"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_names_its_feature(x, error, message):
    model = trained("mixed", stream("mixed", 0))
    before = model.to_bytes()
    row = {"fine": 1.0, **x} if isinstance(x, dict) else x
    for call in (model.learn_one, model.unlearn_one, lambda x, _: model.predict_one(x)):
        with pytest.raises(error, match=message):
            call(row, "new class")
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("y", "w", "message"),
    [
        (None, 1, "label is missing"),
        (math.nan, 1, "label is missing"),
        (math.inf, 1, "label is infinite"),
        ([1], 1, "not hashable"),
        ("a", -1, "negative"),
        ("a", math.nan, "weight"),
        ("a", math.inf, "infinite"),
        ("a", "1", "weight"),
    ],
)
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_bad_label_or_weight(name, y, w, message):
    model = MODELS[name]()
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"x": 1}, y, w)
    assert model.to_bytes() == MODELS[name]().to_bytes()


@pytest.mark.parametrize("number", [np.float32, np.int16, Decimal, Fraction])
def test_other_number_types_are_numbers(number):
    assert gaussian_case(change=number).to_bytes() == gaussian_case().to_bytes()


def test_an_ignored_feature_may_hold_anything():
    model = MixedNB(kinds={"id": "ignore"})
    model.learn_one({"id": object(), "x": 1}, "a")
    assert [feature["name"] for feature in model._describe()] == ["x"]


def test_bernoulli_thresholds_any_number():
    model = BernoulliNB(1.0, 0.5)
    model.learn_one({"above": 0.6, "equal": 0.5, "negative": -3, "missing": None}, "a")
    assert model._levels(None) == ["above"]


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": -1},
        {"alpha": math.nan},
        {"alpha": "1"},
        {"unknown": "skip"},
        {"priors": "learned"},
        {"priors": {"a": -1}},
        {"priors": [0.5, 0.5]},
        {"kinds": {"x": "number"}},
        {"vocabulary": "abc"},
        {"vocabulary": []},
        {"tokenizer": "words"},
        {"half_life": 0},
        {"max_vocabulary": 0},
        {"max_vocabulary": 1.5},
        {"var_smoothing": math.inf},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        MixedNB(**option)


@pytest.mark.parametrize("lengths", [(0, 1), (2, 1), 2, (1, 1000), None])
def test_bad_ngram_lengths(lengths):
    with pytest.raises((TypeError, ValueError), match="word_ngrams"):
        Tokenizer(word_ngrams=lengths)


def test_smoothing_and_priors_can_change_after_training():
    rows = stream("mixed", 0)
    model = trained("mixed", rows)
    model.predict_one(rows[-1][0])
    model.alpha = 0.1
    model.mutate({"unknown": "grow", "var_smoothing": 0.5, "priors": "uniform"})
    options = {"alpha": 0.1, "unknown": "grow", "var_smoothing": 0.5, "priors": "uniform"}
    assert_same(model, trained("mixed", rows, **options), rows)
    with pytest.raises(AttributeError, match="half_life"):
        model.half_life = 5
    with pytest.raises(ValueError, match="not in priors"):
        model.priors = {"a": 1}
    assert model.priors == "uniform"


class Fickle:
    """Runs `action` on every hash after the first `patience`."""

    def __init__(self, action, patience=0):
        self.action, self.patience = action, patience

    def __hash__(self):
        self.patience -= 1
        if self.patience < 0:
            self.action()
        return 1


def test_a_hash_that_raises_changes_nothing():
    def fickle(patience=0):
        return Fickle(lambda: 1 / 0, patience)

    levels, tokens = CategoricalNB(), MultinomialNB()
    for model, x, y in [
        (levels, {"fine": 1, "x": fickle()}, "a"),
        (levels, {"fine": 1, fickle(1): 1}, "a"),
        (levels, {"fine": 1}, fickle()),
        (tokens, ["fine", fickle()], "a"),
    ]:
        with pytest.raises(ZeroDivisionError):
            model.learn_one(x, y)
        assert model.to_bytes() == model.clone().to_bytes()


@pytest.mark.parametrize("patience", range(1, 8))
def test_a_hash_that_raises_later_leaves_a_working_model(patience):
    model = CategoricalNB(half_life=0.1)
    name, level, label = (Fickle(lambda: 1 / 0, patience) for _ in range(3))
    failures = 0
    for x, y in [({name: 1}, "a"), ({"x": level}, "a"), ({"x": 1}, label)] * 9:
        try:
            model.learn_one(x, y)
        except ZeroDivisionError:
            failures += 1
    name.patience = level.patience = label.patience = math.inf
    model.learn_one({"x": 1}, "a")
    assert failures and sum(model.predict_proba_one({"x": 1}).values()) == pytest.approx(1)


def test_user_code_cannot_pull_the_model_or_the_row_from_under_a_call():
    model = CategoricalNB()
    with pytest.raises(RuntimeError, match="inside one of its own calls"):
        model.learn_one({"x": Fickle(model.__init__)}, "a")
    row = {}
    row.update(x=Fickle(row.clear), y=1)
    with pytest.raises(RuntimeError, match="changed size"):
        model.learn_one(row, "a")
    assert model.class_counts == {}


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_model_that_was_never_initialised_does_not_crash(name):
    model = MODELS[name].__new__(MODELS[name])
    assert model.predict_one({"x": 1}) is None


@pytest.mark.parametrize("name", ["mixed", "multinomial"])
def test_threads_can_share_a_model(name):
    def slow_split(text):
        time.sleep(0)
        return text.split()

    rows = stream(name, 0, size=200, weights=False)
    model = build(name, tokenizer=slow_split)

    def work(part):
        for x, y, _ in part:
            model.learn_one(x, y)
            model.predict_proba_many([x])
        from_bytes(model.to_bytes(), tokenizer=slow_split)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, [rows[i::4] for i in range(4)]))
    finally:
        sys.setswitchinterval(interval)
    assert_same(model, trained(name, rows, tokenizer=slow_split), rows)


def test_a_busy_learner_lets_a_prediction_in():
    inside, asking = threading.Event(), threading.Event()

    def split(text):
        inside.set()
        asking.wait()
        return text.split()

    model = MultinomialNB(tokenizer=split)
    learner = threading.Thread(target=lambda: [model.learn_one("a", "b") for _ in range(100)])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # A thread now runs until it blocks, so the order is fixed.
    try:
        learner.start()
        inside.wait()
        asking.set()
        learned = model.class_counts
        learner.join()
    finally:
        sys.setswitchinterval(interval)
    assert learned == {"b": 1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_a_thread_is_inside_the_model_can_use_it():
    inside, done = threading.Event(), threading.Event()

    def tokenizer(text):
        if text == "slow":
            inside.set()
            done.wait()
        return text.split()

    model = MultinomialNB(tokenizer=tokenizer)
    model.learn_one("quick", "a")
    thread = threading.Thread(target=model.predict_one, args=["slow"])
    thread.start()
    inside.wait()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(model.predict_one("quick") != "a")
    done.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
