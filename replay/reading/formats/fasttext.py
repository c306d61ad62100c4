"""fastText: a line is a text, in which a word that begins with `__label__` is its label."""

from __future__ import annotations

import re

from streamnb._schema.wording import option

from ..grid import check_cell
from ..problems import Problems
from .base import LineFormat, Opening, Request

_LABEL = r"(?<![^\s,])__label__((?:(?!,__label__)\S)*?)(?:,(?!\S)|,(?=__label__)|(?!\S))"


class FastText(LineFormat):
    title = "fastText"
    label_separator = " "

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        self.header, self.target, self.kinds = ["label", "text"], "label", {"text": "text"}
        if opening.options.format is None and "__label__" not in "".join(opening.lines()[:50]):
            opening.problems.warn(
                f"{self.name}: each line is read as one text, as in the model's fastText file. "
                f"{option('format')} settles it"
            )

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        top = [line for line in lines[:50] if line.strip() and not line.startswith("```")]
        labelled = [line for line in top if re.search(r"(?<!\S)__label__[^\s,;|]+,?\s", line)]
        if labelled[:1] != top[:1]:  # That may be a table's header, so the rest must be typical.
            labelled = [line for line in labelled if re.match(r"__label__[^\s,;|]+ [^,;|]", line)]
        if 2 * len(labelled) <= len(top):
            return bool(top) and _are_plain_texts(top, opening.request)
        # Labels so spelled may also fill one column of a tab-separated table.
        tabs, options = {line.count("\t") for line in top}, opening.options
        as_table = options.header is not None or options.delimiter == "\t"
        as_table |= any(name.startswith("column_") for name in opening.request.named())
        commas = {line.count(",") for line in top}
        # Or of one with commas, which then has the same number on every line.
        is_even = len(commas) == 1 and all(re.match(r"\S+, ", line) for line in top)
        if is_even and (as_table or options.delimiter or (min(commas) > 1 and len(top) > 2)):
            return False
        return min(tabs) < (1 if as_table else 2)

    def cells(self, text: str, line: int, problems: Problems) -> list[str] | None:
        if not text.strip() or text.startswith("```"):
            return None
        check_cell(self.name, line, len(text))
        pieces = re.split(_LABEL, text.lstrip("\ufeff"))
        labels = list(dict.fromkeys(pieces[1::2]))
        return [" ".join(labels), "".join(pieces[::2])]


def _are_plain_texts(top: list[str], request: Request) -> bool:
    """Whether these are lines to predict, for a model from fastText, and no table with its text."""
    options = request.options
    is_table = options.header is not None or options.delimiter or request.extra
    names = re.split(r"[,;|\t]", top[0].replace('"', "").lower())
    is_asked = request.declared and not request.labelled and list(request.features) == ["text"]
    return is_asked and not is_table and "text" not in map(str.strip, names)
