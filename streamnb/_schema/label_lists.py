"""Several labels in one text."""

from __future__ import annotations

import ast
import contextlib
import json
import re
from collections.abc import Collection, Hashable

from .records import cell_text
from .spellings import shown
from .wording import wording

_QUOTED_LIST = re.compile(r"""\[\s*(["']).*\1\s*\]""")
_LONGEST = 10_000  # characters that are parsed as a list
_SEPARATORS = "|;,"


def listed_in(cell: str, separator: str | None) -> list[str]:
    """The items of a list as JSON or Python writes it, or else those between separators."""
    if cell.startswith("[") and cell.endswith("]") and len(cell) <= _LONGEST:
        for parse in json.loads, _literal:
            with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                if type(items := parse(cell)) is list:
                    return list(map(cell_text, items))
    return cell.split(separator) if separator else [cell]


def as_cell(labels: Collection[Hashable], separator: str | None) -> str:
    """What `listed_in` reads back. It is a JSON list where a separator would be unclear."""
    texts, separator = list(map(str, labels)), separator or "|"
    joined = separator.join(texts)
    is_clear = listed_in(joined, separator) == texts
    return joined if is_clear else json.dumps(texts, ensure_ascii=False)


def _literal(cell: str) -> object:
    """numpy prints an array of strings with no commas, which Python would read as one string."""
    return ast.literal_eval(re.sub(r"""(?<=\S["'])\s+(?=["'])""", ", ", cell))


def joined_warning(labels: Collection[Hashable]) -> str | None:
    """What to say if a label looks like several. A name may well hold a comma, though."""
    known = {label for label in labels if type(label) is str}
    for label in (label for label in labels if type(label) is str):
        if _QUOTED_LIST.fullmatch(label):
            return _warning(label, None)
        for separator in (each for each in _SEPARATORS if each in label):
            parts = [part.strip() for part in label.split(separator)]
            if all(parts) and (separator == "|" or not known.isdisjoint(parts)):
                return _warning(label, separator)
    return None


def _warning(label: str, separator: str | None) -> str:
    return (
        f"the label {shown(label)} looks like a list of labels, but is taken as one. If a row can "
        f"have several, {wording().several_labels(separator)}"
    )
