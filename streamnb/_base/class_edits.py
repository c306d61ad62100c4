"""Renaming and dropping classes by their labels as text, as commands and events give them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from .classifier import Classifier


class ClassEdit(NamedTuple):
    old: str
    new: str | None = None  # None drops the class.

    def labels(self, model: Classifier) -> tuple[Hashable, Hashable]:
        return model._label(self.old), None if self.new is None else model._label(self.new)

    def apply(self, model: Classifier) -> None:
        old, new = self.labels(model)
        if new is None:
            model.drop_class(old)
        else:
            model.rename_class(old, new)
