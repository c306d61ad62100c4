"""What cannot be seen does not change a word."""

from pathlib import Path

import pytest

import streamnb
from streamnb import AdaptiveNB, MultinomialNB, Tokenizer

STORED = Path(__file__).parents[1] / "compatibility" / "release-2"


@pytest.mark.parametrize("unseen", "\u200b\xad\u200c\u200d\u2060\ufeff\u034f\ufe0f\u3164\U000e0041")
@pytest.mark.parametrize("word", ["viagra", "скидка", "优惠", "cafe\u0301"])
def test_an_ignorable_character_changes_no_token(word, unseen):
    for tokenizer in (Tokenizer(), Tokenizer(word_ngrams=(1, 2), char_ngrams=(2, 3))):
        assert tokenizer(f"{unseen}buy {unseen.join(word)}{unseen}") == tokenizer(f"buy {word}")


@pytest.mark.parametrize("word", ["می\u200cخواهم", "क्\u200dष", "ශ්\u200dරී", "র\u200d্যা", "ᠠ\u180bᠨ"])
def test_a_script_keeps_what_it_spells_with(word):
    assert Tokenizer()(word) == [word]


def test_a_zero_width_space_divides_thai_and_khmer():
    assert Tokenizer()("ภาษา\u200bไทย ភាសា\u200bខ្មែរ") == ["ภาษา", "ไทย", "ភាសា", "ខ្មែរ"]


def words(text):
    model = AdaptiveNB(kinds={"t": "text"})
    model.learn_one({"t": text}, "a")
    return set(model._levels("t"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v<b></b>ia<!-- x -->gr&#97; v&shy;iagra", "viagra"),
        ("<style>p {top: 0}</style><p>one</p><td>two<br>th<x y='1'>ree", "one two three"),
        ('<a href="https://bank.example@Evil.example:80/x">bank</a>', "bank evil.example"),
        ("see http://a.example/b.", "see http a example b a.example"),
        ("www.a.example", "www a example www.a.example"),
        ("a<b and c>d List<String> <me@x.example>", "a b and c d list string me x example"),
    ],
)
def test_the_default_model_reads_html_as_it_is_shown(text, expected):
    assert words(text) == set(expected.split())


def test_the_textbook_tokens_keep_markup():
    assert Tokenizer()("v<b></b>iagra") == ["v", "b", "b", "iagra"]


def test_a_stored_model_splits_texts_as_it_learned_them():
    old = streamnb.load(STORED / "multinomial.snb")
    first, second = old._levels(None)[:2]
    merged = old.clone()
    merged.merge(old)
    for model in (old, streamnb.from_bytes(old.to_bytes()), merged):
        apart = model.predict_proba_one(f"{first} {second}")
        assert model.predict_proba_one(f"{first}\xad{second}") == apart
    new = MultinomialNB()
    new.learn_one("word", "a")
    new = streamnb.from_bytes(new.to_bytes())
    new.learn_one("wo\xadrd", "a")
    assert new._levels(None) == ["word"]
