"""The spellings of a missing value, and when two spellings are one label or level."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from numbers import Integral

from .numerals import read_number
from .wording import option

_MISSING = frozenset({"?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
# These may well be levels, but they are never numbers.
_NO_NUMBER = _MISSING | {"none", "nil", "missing", "unknown", "n.a.", "-", "--", "–", "—", "."}
_NO_NUMBER |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # Failed formulas.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# What one program writes as 1 or true, another writes as 1.0 or True.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.00?)?")
_BOOLEANS = ("true", "True", "TRUE"), ("false", "False", "FALSE")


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

    def codes(self, decimal: str) -> set[float]:
        """The numbers that stand for a missing value, such as -999."""
        return {code.value for cell in self.given or () if (code := read_number(cell, decimal))}

    def doubt(self, name: Hashable, cell: str, *, is_label: bool = False) -> str | None:
        """What to say of a missing cell that could be a real value, such as NA."""
        if self.given is not None or not cell.strip() or (cell == "?" and not is_label):
            return None
        return (
            f"{cell!r} in {name!r} is taken as {'no label' if is_label else 'missing'}. If it is a "
            f"real value, list the true spellings of missing with {option('missing')} "
            f"({option('missing', '')} for blank cells only)"
        )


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
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", word.rstrip(". ")) or word


def read_level(cell: str, missing: Missing, folding: bool) -> str | None:
    """The label or level in a cell, or None. Reading it again changes nothing."""
    level = tidy(cell)
    if folding and not missing.as_word(level):
        level = fold(level)
    return None if missing.as_word(level) else level


def lookalike_warning(name: Hashable, first: str, second: str) -> str:
    return (
        f"{name!r} has both {first!r:.42} and {second!r:.42}, which count as different values. "
        f"{option('fold_spelling', True)} makes them one"
    )


def text_of(value: object) -> str | None:
    """A scalar as JSON spells it, with 3.0 as 3; None for anything else."""
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, float) and math.isfinite(value):
        return number_text(value)
    return None


def number_text(value: float) -> str:
    """A number as a file would spell it: 3 and not 3.0."""
    return repr(value + 0.0).removesuffix(".0")


def label_text(label: object) -> str:
    """Any label of a model, as files and events name it."""
    text = text_of(label)
    return (str(label) if text is None else text).encode(errors="backslashreplace").decode()


def integer_or_text(text: str) -> int | str:
    """The integer that has exactly this text, if there is one."""
    return int(text) if _INTEGER.fullmatch(text) else text


def equivalents(text: str) -> Sequence[str]:
    """The ways in which programs write this boolean or whole number; none for other text."""
    if match := _WHOLE.fullmatch(text):
        return match[1], f"{match[1]}.0", f"{match[1]}.00"
    return next((words for words in _BOOLEANS if text in words), ())


class Spellings(dict[str, Hashable]):
    """Maps a text to the value that a model already has for it.

    A model trained from Python may have the label 1, and one trained from a file written by
    pandas "1.0" or "True". A new value is its text, or an integer among integers.
    """

    def __init__(self, known: Iterable[Hashable], folding: bool = False) -> None:
        self._folding, self._exact, self._integers = folding, set[str](), False
        self.extend(list(known))

    def extend(self, values: Sequence[Hashable]) -> None:
        """Know these too. A value's own text comes before another value's other spellings."""
        self._integers = (self._integers if self else bool(values)) and all(
            isinstance(value, Integral) and not isinstance(value, bool) for value in values
        )
        for value in values:
            if (text := value if type(value) is str else label_text(value)) not in self._exact:
                self._exact.add(text)
                self[text] = value
                for other in (fold(text) if self._folding else tidy(text), *equivalents(text)):
                    self.setdefault(other, value)

    def __missing__(self, text: str) -> Hashable:
        return integer_or_text(text) if self._integers else text


def is_absent(value: object) -> bool:
    """None, NaN, and the like in numpy and pandas."""
    if value is None or type(value).__name__ == "NAType":  # pandas' NA has no truth.
        return True
    differs = value != value
    return type(differs).__name__ == "bool" and bool(differs)  # An array is never absent.


def shown(cell: object) -> str:
    """A cell, quoted and short enough for a message."""
    if not isinstance(cell, str):
        return f"{cell!r:.42}"
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def listed(cells: Iterable[object], most: int = 20) -> str:
    first = [shown(cell) for cell in islice(cells, most + 1)]
    return ", ".join(first[:most] + ["..."] * (len(first) > most))
