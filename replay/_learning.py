"""Learn consecutive rows, and merge what was learned from consecutive parts."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamnb._base.frames import core_rows

from ._inputs import Inputs, spellings
from ._refusals import Refused, accepted_parts, check_classes
from .reading import Chunk


@dataclass
class Learned:
    """Models, and what the baselines need of the rows that they have learned."""

    models: list[Any]
    label_counts: Counter[str] = field(default_factory=Counter)
    last_label: str | None = None

    def followed_by(self, later: Learned) -> Learned:
        merged = copy.deepcopy(self)
        for model, other in zip(merged.models, later.models, strict=True):
            if other.tags.takes("tokenizer"):
                # Both have the same one, but a function that came by pickle equals no other.
                vars(model)["tokenizer"] = other.tokenizer
            model.merge(other)
        merged.label_counts.update(later.label_counts)
        merged.last_label = later.last_label or self.last_label
        return merged


class Learner:
    """Feeds chunks to the models of a `Learned`."""

    def __init__(self, models: Sequence[Any], kinds: Mapping[str, str]) -> None:
        self._empty = [model.clone() for model in models]
        self._inputs = [Inputs(model, kinds) for model in models]
        # A model trained from Python may have labels such as 1 or True; a file has only text.
        self._labels = [spellings(model.classes_) for model in models]

    def blank(self) -> Learned:
        return Learned([model.clone() for model in self._empty])

    def feed(self, learned: Learned, chunk: Chunk) -> Refused:
        """Learn a chunk, and return the rows that every model refused."""
        refusals = []
        for model, inputs, own in zip(learned.models, self._inputs, self._labels, strict=True):
            labels = [own[label] for label in chunk.labels] if own else chunk.labels
            names, columns = inputs(chunk.names, chunk.columns)
            refusals.append(dict(_learn(model, names, columns, labels, chunk.codes)))
        refused = [item for item in refusals[0].items() if all(item[0] in by for by in refusals)]
        codes = np.delete(chunk.codes, [row for row, _ in refused])
        counts = np.bincount(codes).tolist()
        for code in dict.fromkeys(codes.tolist()) if refused else range(len(counts)):
            learned.label_counts[chunk.labels[code]] += counts[code]
        if len(codes):
            learned.last_label = chunk.labels[codes[-1]]
        return refused


def _learn(model: Any, names: Any, columns: list[Any], labels: list[Any], codes: Any) -> Refused:
    def learn(part: slice) -> None:
        rows = core_rows(names, [column[part] for column in columns], len(codes[part]))
        model._learn_rows(rows, labels, codes[part])

    check_classes(model, len({*model.classes_, *labels}))
    refused: Refused = []
    for _ in accepted_parts(learn, range(len(codes)), refused):
        pass
    return refused
