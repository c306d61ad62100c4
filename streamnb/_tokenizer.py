"""The options of the built-in tokeniser."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from operator import index
from typing import Any

from ._core.tokens.scanner import Scanner

TokenizerFunction = Callable[[str], Iterable[Hashable]]

_LONGEST_NGRAM = 32


@dataclass(frozen=True)
class Tokenizer:
    """Split text into words of any script, after Unicode normalisation (NFKC).

    `word_ngrams` and `char_ngrams` are (shortest, longest) lengths, or None for none. Character
    n-grams are taken within each word, with a space on both sides of it.

    >>> Tokenizer()("I love Zürich!")
    ['i', 'love', 'zürich']
    >>> Tokenizer(word_ngrams=(1, 2))("not good")
    ['not', 'good', 'not good']
    >>> Tokenizer(word_ngrams=None, char_ngrams=(2, 2))("좋아")
    [' 좋', '좋아', '아 ']
    """

    lowercase: bool = True
    word_ngrams: tuple[int, int] | None = (1, 1)
    char_ngrams: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.lowercase not in (True, False):
            raise TypeError(f"lowercase must be True or False, got {self.lowercase!r}")
        for name in ("word_ngrams", "char_ngrams"):
            object.__setattr__(self, name, _lengths(name, getattr(self, name)))
        if self.word_ngrams is None and self.char_ngrams is None:
            raise ValueError("word_ngrams and char_ngrams cannot both be None")

    def __call__(self, text: str) -> list[str]:
        return self._scanner().tokens(text)

    def _scanner(self) -> Scanner:
        return Scanner(self.lowercase, self.word_ngrams, self.char_ngrams)


def _lengths(name: str, value: Any) -> tuple[int, int] | None:
    if value is None:
        return None
    problem = f"{name} must be None or (shortest, longest) from 1 to {_LONGEST_NGRAM}"
    try:
        shortest, longest = map(index, value)
    except (TypeError, ValueError):
        raise TypeError(f"{problem}, got {value!r}") from None
    if not 1 <= shortest <= longest <= _LONGEST_NGRAM:
        raise ValueError(f"{problem}, got {value!r}")
    return shortest, longest
