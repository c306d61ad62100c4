"""What was learned from consecutive parts of a table, and how it merges."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamnb._base.batch import Batch, Refused
from streamnb._base.fit import learn


@dataclass
class Learned:
    """Models, and what the baselines need of the rows that they have learned."""

    models: list[Any]
    label_counts: Counter[Hashable] = field(default_factory=Counter)
    last_label: Hashable = None

    def feed(self, batch: Batch, originals: Sequence[Any]) -> Refused:
        """Learn a batch as the `originals` would, and return the rows that every model refused."""
        pairs = zip(self.models, originals, strict=True)
        refusals = [dict(learn(model, batch, original)) for model, original in pairs]
        refused = [item for item in refusals[0].items() if all(item[0] in by for by in refusals)]
        self.count(batch, refused)
        return refused

    def count(self, batch: Batch, refused: Refused) -> None:
        codes = np.delete(batch.codes, [row for row, _ in refused])
        counts = np.bincount(codes).tolist()
        for code in dict.fromkeys(codes.tolist()) if refused else range(len(counts)):
            self.label_counts[batch.labels[code]] += counts[code]
        if len(codes):
            self.last_label = batch.labels[codes[-1]]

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
