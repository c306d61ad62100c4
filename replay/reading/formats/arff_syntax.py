"""One line of ARFF: a declaration or a row.

As in Weka, commas and white space both divide words, `%` begins a comment, and either sort of
quote encloses a word, with backslash escapes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import islice

from streamnb._schema.spellings import listed, shown, tidy

from ..grid import BadRow

_WORD = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[{}'"]|[^\s,{}%]++""", re.A)
_SPECIAL = re.compile("""['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_TYPES = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "text"}
_ISO = "ISO 8601"
# Java's SimpleDateFormat, as strptime has it.
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "EEEE": "%A",
    "EEE": "%a",
    "M": "%m",
    "d": "%d",
    "D": "%j",
    "H": "%H",
    "h": "%I",
    "m": "%M",
    "s": "%S",
    "MM": "%m",
    "dd": "%d",
    "DDD": "%j",
    "HH": "%H",
    "hh": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
}


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    kind: str | None  # None leaves it to inference, as for dates in any file.
    omitted: str = ""  # the cell of a sparse row that leaves this attribute out
    levels: frozenset[str] | None = None
    dates: str | None = None  # their format

    def cell(self, value: str | None) -> str:
        if value is None:
            return ""
        if self.levels is not None and value not in self.levels:
            if (level := _by_spelling(self.levels).get(tidy(value))) is not None:
                return level
            raise BadRow(
                f"{shown(value)} is not among the values declared for {self.name!r}: "
                f"{listed(sorted(self.levels), 5)}"
            )
        return _iso_date(value, self.dates, self.name) if self.dates else value

    def count(self, cell: str) -> tuple[str, str]:
        """A stored cell as a name and its count."""
        if self.levels is None or (self.omitted, cell, len(self.levels)) == ("0", "1", 2):
            return self.name, cell
        return f"{self.name}={cell}", "1"


@lru_cache(maxsize=64)
def _by_spelling(levels: frozenset[str]) -> dict[str, str]:
    return {tidy(level): level for level in sorted(levels)}


def words_of(text: str) -> Iterator[str]:
    """The words of a line, with their quotes, up to any comment."""
    for found in _WORD.finditer(text):
        word = found[0]
        if word in ("'", '"'):
            raise BadRow("a quote is not closed")
        if word[0] != "%":
            yield word


def read_attribute(text: str, warn: Callable[[str], None]) -> Attribute:
    words = list(words_of(text))[1:]
    if len(words) < 2:
        raise BadRow("an @attribute needs a name and a type")
    name, declared, rest = _unquoted(words[0]), words[1].lower(), words[2:]
    if declared == "{" and "}" in rest:
        inside = text.partition("{")[2].partition("}")[0]
        words, rest = rest[: rest.index("}")], rest[rest.index("}") + 1 :]
        levels = _between_commas(inside) if "," in inside and "{" not in name else None
        levels = levels or [_unquoted(word) for word in words]
        attribute = Attribute(name, "categorical", next(iter(levels), ""), frozenset(levels))
    elif declared in _TYPES:
        attribute = Attribute(name, _TYPES[declared], "" if declared == "string" else "0")
    elif declared == "date":
        attribute = _date_attribute(name, " ".join(map(_unquoted, rest)), warn)
    elif declared == "relational":
        raise BadRow(f"{name!r} is a relational attribute, and those are not supported")
    else:
        raise BadRow(
            f"{name!r} has the type {shown(words[1])}, where ARFF has numeric, string, date or "
            "values between braces. A name with a space needs quotes"
        )
    if "{" in rest:
        raise BadRow(f"{name!r} has an attribute weight, and weights are not supported")
    return attribute


def read_values(text: str, width: int) -> tuple[dict[int, str | None] | None, str | None]:
    """A row's values by position, with None for `?`, and its weight. None if it is no row."""
    words = _between_commas(text) if text.count(",") <= width else None
    if words is None or len(words) != width:
        words = list(islice(words_of(text), 2 * width + 6))
    if not words or words[0].startswith("```"):
        return None, None
    weight = None
    if len(words) > 3 and (words[-3], words[-1]) == ("{", "}"):
        words, weight = words[:-3], words[-2]
    positions: range | list[int] = range(width)
    if (words[0], words[-1]) == ("{", "}"):
        positions, words = _indexes(words[1:-1], width), words[2:-1:2]
    if "{" in words or "}" in words:
        raise BadRow("a brace is out of place")
    if len(words) != len(positions):
        count = len(words) if len(words) <= 2 * width else f"over {2 * width}"
        raise BadRow(f"it has {count} values for {width} attributes")
    values = [None if word == "?" else _unquoted(word) for word in words]
    return dict(zip(positions, values, strict=True)), weight


def _between_commas(text: str) -> list[str] | None:
    """The values in a text with no quotes. People leave them off values that hold a space."""
    if _SPECIAL.search(text):
        return None
    return [value for cell in text.split(",") if (value := cell.strip(" \t"))]


def _indexes(words: list[str], width: int) -> list[int]:
    if len(words) % 2:
        raise BadRow("a sparse row needs an index and a value for each entry")
    for word in words[::2]:
        if not (word.isdecimal() and len(word) < 10 and int(word) < width):
            raise BadRow(f"{shown(word)} is not an attribute's index, from 0 to {width - 1}")
    indexes = list(map(int, words[::2]))
    if len(set(indexes)) < len(indexes):
        raise BadRow("it has an index twice")
    return indexes


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\([0-3]?[0-7]{1,2}|.)", _unescaped, word[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)


def _date_attribute(name: str, pattern: str, warn: Callable[[str], None]) -> Attribute:
    def translated(part: re.Match[str]) -> str:
        return _DATE_PARTS[part[0]] if part[1] else part[0].strip("'").replace("%", "%%") or "'"

    try:
        dates = re.sub(r"([A-Za-z])\1*|'[^']*'|%", translated, pattern)
    except KeyError as error:
        warn(f"the date format of {name!r} has {error}, so its dates are read as they are written")
        return Attribute(name, None)
    return Attribute(name, None, "1970-01-01 00:00:00", dates=dates or _ISO)


def _iso_date(value: str, dates: str, name: str) -> str:
    try:
        if dates == _ISO:
            return str(datetime.fromisoformat(value))
        zoned = re.sub("GMT|UTC", "Z", value) if "%z" in dates else value
        moment = datetime.strptime(zoned, dates)
    except (ValueError, re.error):
        raise BadRow(f"{shown(value)} in {name!r} is not a date in the format declared") from None
    if not re.search("%[HI]", dates):
        return str(moment.date())
    return str(moment if re.search("%[Yydj]", dates) else moment.timetz())
