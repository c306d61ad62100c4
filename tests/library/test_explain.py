"""Explanations, the strongest evidence, the language model and the tokeniser."""

import math
from collections import Counter

import pytest

from streamnb import MixedNB, MultinomialNB, Tokenizer

from .streams import EVERY_MODEL, TEXTBOOK, build, gaussian_case, stream, trained


def assert_parts_add_up(model, x):
    parts = model.explain_one(x)
    totals = {y: sum(part.scores[y] for part in parts) for y in model.classes_}
    assert totals == pytest.approx(model.joint_log_likelihood(x))


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_the_parts_add_up_to_the_score(name):
    model = build(name)
    for x, y, w in stream(name, 0):
        assert_parts_add_up(model, x)
        model.learn_one(x, y, w)
    assert model.explain_one(x)[0].feature == "prior"
    assert "Probability" in model.debug_one(x)


@pytest.mark.parametrize(
    "option",
    [{"alpha": 0}, {"unknown": "grow"}, {"half_life": 5}, {"vocabulary": ["w1", "w2", "none"]}],
    ids=str,
)
def test_the_parts_add_up_under_each_option(option):
    for name in TEXTBOOK:
        if option.keys() <= build(name)._get_params().keys():
            model = trained(name, stream(name, 0), **option)
            for x, _, _ in stream(name, 1):
                assert_parts_add_up(model, x)


def spam_filter(**options):
    model = MultinomialNB(**options)
    model.learn_one("win win money", "spam")
    model.learn_one("lunch money", "ham")
    return model


def test_each_token_has_its_own_part():
    _, win, unseen = spam_filter().explain_one("win win today")
    assert win == ("win", 2, pytest.approx({"spam": math.log(1 / 4), "ham": math.log(1 / 25)}))
    assert unseen == ("today", 1, {"spam": 0, "ham": 0})
    model = MixedNB(kinds={"body": "text"})
    model.learn_one({"age": 3, "body": "a b"}, "y")
    parts = model.explain_one({"age": 4, "body": "B"})
    assert [part[:2] for part in parts] == [("prior", None), ("age", 4), ("body", "b")]


def test_control_characters_in_a_table_are_shown_as_text():
    assert "\x1b" not in spam_filter().debug_one(["\x1b[2J"])


def test_the_strongest_evidence():
    assert spam_filter().strongest_evidence(1) == {
        "spam": [(None, "win", pytest.approx(math.log((3 / 6) / (1 / 5))))],
        "ham": [(None, "lunch", pytest.approx(math.log((2 / 5) / (1 / 6))))],
    }
    assert gaussian_case().strongest_evidence()["b"] == [("x", 11, pytest.approx(50))]
    kernel = gaussian_case(MixedNB(kinds={"x": "kernel"}))
    assert kernel.strongest_evidence()["b"][0].value in (10, 12)


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_evidence_comes_strongest_first(name):
    model = trained(name, stream(name, 0, size=200))
    few, many = model.strongest_evidence(2), model.strongest_evidence(50)
    assert any(many.values())
    for label, found in many.items():
        assert few[label] == found[:2] == sorted(found, key=lambda item: -item.strength)[:2]


def test_the_log_probability_of_a_text():
    assert spam_filter().log_prob("win lunch new", "spam") == pytest.approx(math.log(3 / 6 / 6))
    reserved = spam_filter(unknown="reserve")
    assert reserved.log_prob("new", "spam") == pytest.approx(math.log(1 / 7))


def test_samples_are_seeded_and_follow_the_class():
    model = spam_filter(half_life=1e9)
    words = model.sample("spam", 6000, seed=1)
    assert words == model.sample("spam", 6000, seed=1) != model.sample("spam", 6000, seed=2)
    assert Counter(words) == pytest.approx({"win": 3000, "money": 2000, "lunch": 1000}, rel=0.1)


def test_the_language_model_needs_one_feature_and_a_known_class():
    model = MixedNB(kinds={"title": "text"}, alpha=0)
    model.learn_one({"title": "hello", "age": 3}, "a")
    assert model.sample("a", 2) == ["hello", "hello"]
    model.learn_one({"tags": ["eu"]}, "a")
    assert model.log_prob("eu", "a", feature="tags") == 0
    for feature in (None, "age"):
        with pytest.raises(ValueError, match=r"\['title', 'tags'\]"):
            model.log_prob("eu", "a", feature=feature)
    with pytest.raises(ValueError, match="'b' was never learned"):
        model.sample("b", 1, feature="tags")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I paid £5, OK_then?", ["i", "paid", "5", "ok_then"]),
        ("Cafe\u0301 CAFÉ ﬁne Ｗｉｄｅ", ["café", "café", "fine", "wide"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("영화 좋아요! Привет 𠮷田", ["영화", "좋아요", "привет", "𠮷田"]),
        ("می\u200cخواهم", ["می\u200cخواهم"]),
        ("a\ud800b\0c ❤\ufe0f", ["a", "b", "c"]),
        ("", []),
    ],
)
def test_words_of_any_script(text, tokens):
    assert Tokenizer()(text) == tokens


def test_ngrams():
    assert Tokenizer(False, (2, 3))("A b, c") == ["A b", "b c", "A b c"]
    assert Tokenizer(True, None, (1, 3))("Né") == [" n", " né", "n", "né", "né ", "é", "é "]


@pytest.mark.parametrize("tokenizer", [Tokenizer(True, (1, 2), (2, 3)), str.split, iter])
def test_a_model_learns_what_its_tokenizer_returns(tokenizer):
    text = "Größe is a Supercalifragilistic 단어 " * 3000
    model, plain = MultinomialNB(tokenizer=tokenizer), MultinomialNB()
    for each in (text, "short"):
        model.learn_one(each, "a")
        plain.learn_one(list(tokenizer(each)), "a")
    assert model._levels(None) == plain._levels(None)
    assert model.log_prob(text, "a") == plain.log_prob(list(tokenizer(text)), "a")
