"""Words that mean something to the reader, and when two spellings are one word."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from .problems import ReadError, listed

_MISSING = frozenset({"?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
# These may well be levels, but they are never numbers.
_NO_NUMBER = _MISSING | {"none", "nil", "missing", "unknown", "n.a.", "-", "--", "–", "—", "."}
_NO_NUMBER |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # Failed formulas.


class Missing:
    """The spellings of a missing value: the usual ones, or exactly those given. Blank is one."""

    def __init__(self, given: Sequence[str] | None = None) -> None:
        self.given = None if given is None else frozenset(cell.strip() for cell in given)
        self.longest = max((len(cell.encode()) for cell in self.given or _MISSING), default=0)

    def as_word(self, cell: str) -> bool:
        cell = cell.strip()
        return not cell or (cell.lower() in _MISSING if self.given is None else cell in self.given)

    def as_number(self, cell: str) -> bool:
        return self.as_word(cell) or cell.strip().lower() in _NO_NUMBER


def tidy(cell: str) -> str:
    """A name, label or level without the differences that cannot be seen."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b").strip()


def name_key(name: str) -> str:
    return tidy(name).casefold()


def fold(word: str) -> str:
    """One spelling for Spam, SPAM, ｓｐａｍ and "spam.", and for 1 and 1.0."""
    word = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", word).removesuffix(".") or word


def match_column(wanted: str, names: Sequence[str]) -> int | None:
    """The position of a name, in any letter case if that leaves no doubt."""
    if tidy(wanted) in names:
        return names.index(tidy(wanted))
    key = name_key(wanted)
    alike = [position for position, name in enumerate(names) if name_key(name) == key]
    return alike[0] if len(alike) == 1 else None


def columns_in(flag: str, names: Sequence[str]) -> list[str]:
    """A flag's value is a list such as a,b,c, unless one column has that very name."""
    if match_column(flag, names) is not None:
        return [flag]
    return [wanted.strip() for wanted in flag.split(",")]


def find_column(wanted: str, names: Sequence[str], source: str) -> int:
    """The position of a column given by name or by 1-based number."""
    if (position := match_column(wanted, names)) is not None:
        return position
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {name!r}?" for name in get_close_matches(wanted, names, 1))
    if len(names) == 1:
        guess += " Is --delimiter needed?"
    raise ReadError(f"{source} has no column {wanted!r}.{guess} Its columns: {listed(names)}")
