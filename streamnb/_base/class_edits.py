"""Renaming and dropping classes by their labels as text, as commands and events give them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .._core.engine.editing import own_label
from .._schema.spellings import shown
from .classifier import Classifier


class ClassEdit(NamedTuple):
    old: str
    new: str | None = None  # None drops the class.

    def labels(self, model: Classifier) -> tuple[Hashable, Hashable]:
        return model._label(self.old), None if self.new is None else model._label(self.new)

    def apply(self, model: Classifier) -> None:
        old, new = self.labels(model)
        model._edit_class(own_label(model, old), None if new is None else own_label(model, new))


def check_apart(edits: Sequence[ClassEdit], model: Classifier) -> None:
    """Refuse edits that are given together, if their order would decide what they do."""
    pairs = [edit.labels(model) for edit in edits]
    changed = {old for old, new in pairs if old != new}
    for edit, (old, new) in zip(edits, pairs, strict=True):
        if new != old and new in changed:
            raise ValueError(
                f"cannot rename {shown(edit.old)} to {shown(edit.new)}, which the same edit "
                "renames or drops. Make one at a time: a swap takes three, through a spare name"
            )
