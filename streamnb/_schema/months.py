"""Month names in other languages than English, from Unicode's locale data."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import product

# Babel has hundreds more, which would take seconds to load and make many names ambiguous.
_LANGUAGES = (
    "af ar bg ca cs da de el es et fi fr he hi hr hu id is it lt lv ms nb nl pl pt ro ru sk sl sr "
    "sr_Latn sv sw tr uk"
)


def months_named(word: str, language: str | None = None) -> set[int]:
    """The months that a word may mean. Listopad is October in Croatia, and November in Poland."""
    meanings = _names().get(_key(word), {})
    return {meanings[language]} if language in meanings else set(meanings.values())


def language_of(words: Iterable[str]) -> str | None:
    """The language with most of these names, unless one with as many reads them otherwise."""
    meanings = [_names().get(key, {}) for key in sorted(set(map(_key, words)))]
    counts = Counter(language for each in meanings for language in each)
    best = [language for language, count in counts.items() if count == max(counts.values())]
    readings = {tuple(each.get(language) for each in meanings) for language in best}
    return best[0] if len(readings) == 1 else None


@cache
def _names() -> dict[str, dict[str, int]]:
    from babel.dates import get_month_names

    names = {"mrz": {"de": 3}}  # as Windows writes it
    for language in _LANGUAGES.split():
        for width, context in product(("wide", "abbreviated"), ("format", "stand-alone")):
            for month, name in get_month_names(width, context, language).items():  # type: ignore[arg-type]
                names.setdefault(_key(name), {})[language] = month
    return names


def _key(name: str) -> str:
    letters = unicodedata.normalize("NFKD", re.sub(r"^(de |d[’'])", "", name.casefold()))
    return "".join(each for each in letters if not unicodedata.combining(each)).rstrip(".")
