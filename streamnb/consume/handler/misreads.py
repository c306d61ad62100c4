"""Warns when features are probably not read as the user meant. Events carry no schema to check."""

from __future__ import annotations

import logging
import re
from collections.abc import Hashable
from typing import Any

_WORDS_IN_A_SENTENCE = 6
_DECIMAL = re.compile(r"\s*[-+]?[0-9]*\.[0-9]+\s*")
_FIRST_REVIEW, _LONGEST_GAP = 128, 2**16  # in rows learned; the gaps double
_DISTINCT_SHARE, _MANY_LEVELS = 0.8, 10_000
_MOST_WARNINGS = 10
_AS_TEXT = 'start a new state with --text (in Python, give it the kind "text")'

log = logging.getLogger(__package__)


class Misreads:
    """Warns once per feature. What the user has declared is taken as meant."""

    def __init__(self, model: Any, declared: dict[Hashable, str]) -> None:
        self._model = model
        self._declared = {**declared, **(getattr(model, "kinds", None) or {})}
        self._warned: set[Hashable] = set()
        self._next_review = _FIRST_REVIEW

    def check_first_value(self, name: Hashable, value: str) -> None:
        """Look at a string that is about to make its feature a category."""
        if len(value.split(maxsplit=_WORDS_IN_A_SENTENCE)) >= _WORDS_IN_A_SENTENCE:
            self._warn(
                name,
                f"reads like text but is taken as a category; to learn from its words, {_AS_TEXT}",
            )
        elif _DECIMAL.fullmatch(value):
            self._warn(
                name,
                "is a number in quotes, and is taken as a category; to learn from its size, "
                'start a new state with --numeric (in Python, give it the kind "gaussian")',
            )

    def review(self, rows: int) -> None:
        """Look at what the model has made of its `rows` rows, if it is time to."""
        if rows < self._next_review or self._model._reads_bags:
            return
        self._next_review = rows + min(rows, _LONGEST_GAP)
        features = {feature["name"]: feature for feature in self._model._describe()}
        for name, role in self._declared.items():
            if name not in features and role not in ("ignore", "ignored"):
                self._warn(name, "was named, but no learned row has had it")
        for name, feature in features.items():
            guessed = feature["kind"] == "categorical" and name not in self._declared
            if guessed and feature["size"] > min(_DISTINCT_SHARE * rows, _MANY_LEVELS):
                self._warn(
                    name,
                    f"is taken as a category, and has {feature['size']:,} levels already. If it "
                    f"is text, {_AS_TEXT}; for a number use --numeric, and for an id --ignore",
                )

    def _warn(self, name: Hashable, message: str) -> None:
        if name not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(name)
            log.warning("feature %.100r %s", name, message)
