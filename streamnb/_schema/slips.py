"""Likely slips in what a model is fed, each told once."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from .dates import look_like_dates
from .inference import SENTENCE, lack_spaces, words_per_cell
from .numerals import is_number
from .roles import as_used, named_kinds
from .schema import AS_ASKED
from .spellings import Missing

_ENOUGH_ROWS, _LONGEST_GAP = 128, 2**16  # The gaps between reviews double.
_DISTINCT_SHARE, _MANY_LEVELS = 0.8, 10_000
_MOST_LEVELS_READ = 5_000
_ROWS_WITHOUT_POSITIVE = 1_000  # A rare class may take this long to come.
_MOST_WARNINGS = 20
_LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep


class DataWarning(UserWarning):
    """A likely slip in the data or in how it is described. Given once per model and cause.

    >>> import warnings
    >>> from streamnb import MixedNB
    >>> with warnings.catch_warnings(record=True, action="always") as given:
    ...     MixedNB().learn_one({"body": "please send me a refund today"}, "billing")
    >>> given[0].category.__name__, str(given[0].message)[:30]
    ('DataWarning', "feature 'body' reads like text")
    """

    __module__ = "streamnb"


def warn(message: str) -> None:
    """Give a DataWarning that points at the caller of the library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


class Slips:
    """What one model has warned of. None of it is saved, and none of it changes a result."""

    def __init__(self) -> None:
        self.report: Callable[[str], object] = warn
        self._told: set[Hashable] = set()
        self._rows = self._gap = 0

    def tell(self, message: str | None, cause: Hashable = None) -> None:
        cause = cause or message
        if message and cause not in self._told and len(self._told) < _MOST_WARNINGS:
            self._told.add(cause)
            self.report(message)

    def after_rows(self, model: Any) -> int:
        """Review a model that learns row by row, and return the rows until the next review."""
        rows = self._rows + max(self._gap, 1)
        self._rows, self._gap = rows, min(rows, _LONGEST_GAP)
        self._review(model)
        return self._gap

    def after_batch(self, model: Any, size: int, names: Sequence[Hashable] | None) -> None:
        """`names` are the batch's columns, if it has any."""
        before, self._rows = self._rows, self._rows + size
        if before.bit_length() < self._rows.bit_length():
            self._review(model, names)

    def check_query(self, model: Any, names: Iterable[Hashable]) -> None:
        """Warn if a model that has features knows none of these."""
        if (
            "unknown" in self._told
            or len(self._told) == _MOST_WARNINGS
            or not (names := list(names))
        ):
            return
        if model._reads_bags:
            if any(model._knows(None, name) for name in names):
                return
            known = model._levels(None)
        elif any(model._knows(name) or model._kind(name) == "ignore" for name in names):
            return
        else:
            known = [feature["name"] for feature in model._describe()]
        numbered = [all(type(name) is int for name in each) for each in (names, known)]
        if known and (numbered[0] != numbered[1] or not model._reads_bags):
            why = ""
            if numbered[0] != numbered[1]:
                why = ". An array's columns are named 0, 1, 2 and so on: pass what it learned from"
            self.tell(
                f"no column is known to the model, so these rows get only the prior: it was given "
                f"{_listed(names)}, and has learned the features {_listed(known)}{why}",
                "unknown",
            )

    def check_positive(self, model: Any) -> None:
        """Warn if the positive class is none of those learned, nor one of `classes`."""
        if model.positive not in (None, *(model.classes or model.classes_)):
            self.tell(
                f"the positive class {model.positive!r:.40} is none of the labels learned, so it "
                f"is never predicted: is it misspelt? The labels: {_listed(model.classes_)}",
                "positive",
            )

    def _review(self, model: Any, columns: Sequence[Hashable] | None = None) -> None:
        if self._rows >= _ROWS_WITHOUT_POSITIVE:
            self.check_positive(model)
        features = {feature["name"]: feature for feature in model._describe()}
        listed = as_used(model, model._schema.columns if model._schema else ())
        named = {name: one.kind for name, one in listed.items() if one.reason == AS_ASKED}
        named |= named_kinds(model)
        for name, kind in {} if model._reads_bags else named.items():
            seen = name in features or f"{name}@hour" in features or name in (columns or ())
            if not seen and kind not in ("ignore", "ignored"):
                self._check_absent(name, features.keys() - named.keys(), columns is not None)
        for name, feature in features.items():
            if feature["kind"] == "categorical" and not (name in named or name in listed):
                size = feature["size"]
                levels = model._levels(name) if size <= _MOST_LEVELS_READ else []
                self.check_levels(model, name, levels, size)
            elif feature["kind"] == "text" or model._reads_bags:
                self._check_words(model, name, feature["size"])

    def _check_absent(self, name: Hashable, others: set[Hashable], certain: bool) -> None:
        if ("absent", name) in self._told:
            return
        from difflib import get_close_matches

        texts = [other for other in others if isinstance(other, str)][:1000]
        guess = "".join(f" Is it {one!r}?" for one in get_close_matches(str(name), texts, 1, 0.75))
        if certain or self._rows >= _ENOUGH_ROWS or (guess and self._rows == 1):
            self.tell(
                f"feature {name!r:.100} was named in kinds or by a flag, but no learned row has "
                f"had it: correct the name.{guess}",
                ("absent", name),
            )

    def check_levels(self, model: Any, name: Hashable, levels: list[Any], size: int) -> None:
        """Warn if a feature that nobody has named, with `size` levels, is probably no category."""
        texts = [level for level in levels if type(level) is str and level]
        numbers = [text for text in texts[:100] if not Missing().as_number(text)]
        if texts and words_per_cell(texts) >= SENTENCE:
            doubt, kind, flag = "reads like text", "text", "--text"
        elif len(texts) > 20 and look_like_dates(texts):
            doubt, kind, flag = "holds dates", "datetime", "--datetime"
        elif any("." in text for text in numbers) and all(map(is_number, numbers)):
            doubt, kind, flag = "holds numbers in quotes or after a word", "gaussian", "--numeric"
        elif self._rows >= _ENOUGH_ROWS and size > min(
            _DISTINCT_SHARE * max(self._rows, sum(model.class_counts.values())), _MANY_LEVELS
        ):
            doubt = f"has {size:,} levels already, as an id or a text would,"
            kind, flag = "ignore", "--ignore, or else --text"
        else:
            return
        maker = type(model).__name__ if hasattr(model, "kinds") else "MixedNB"
        self.tell(
            f"feature {name!r:.100} {doubt} but is taken as a category. Start anew with "
            f"{maker}(kinds={{{name!r:.100}: {kind!r}}}), or on the command line {flag}",
            ("levels", name),
        )

    def _check_words(self, model: Any, name: Hashable, size: int) -> None:
        if size <= _MOST_LEVELS_READ and splits_at_spaces(model):
            tokens = [token for token in model._levels(name) if type(token) is str]
            if lack_spaces(tokens):
                self.tell(unspaced_warning(name))


def splits_at_spaces(model: Any) -> bool:
    """Whether the model takes only whole words from a text."""
    tokenizer = getattr(model, "tokenizer", False)
    if tokenizer is None:
        return bool(model._name != "adaptive")
    return getattr(tokenizer, "char_ngrams", False) is None


def unspaced_warning(name: Hashable) -> str:
    return (
        f"the text{'' if name is None else f' in {name!r:.100}'} has no spaces between its words, "
        "so each whole clause is one token. Use --char-ngrams 1,2 (in Python, "
        "tokenizer=Tokenizer(char_ngrams=(1, 2)))"
    )


def _listed(names: Sequence[Hashable]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:5]) + ", ..." * (len(names) > 5)
