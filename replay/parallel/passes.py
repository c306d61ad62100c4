"""One pass over a table's partitions, and what it learns and meets, in the file's order."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from streamnb._base.batch import Batch, Refused
from streamnb._base.fit import learn
from streamnb._base.whole import Whole

from ..reading import ReadError, Table
from ..reading.pitfalls import LabelRuns
from ..reading.problems import Problems
from .cluster import submit
from .partitions import Partition


@dataclass
class Learned:
    """Models, and what the baselines need of the rows that they have learned."""

    models: list[Any]
    label_counts: Counter[Hashable] = field(default_factory=Counter)
    last_label: Hashable = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"models": [Whole(model) for model in self.models]}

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
        if self.models[0].tags.multilabel:  # Its sets are too many, and only its rows are wanted.
            self.label_counts[()] += len(codes)
            return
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


@dataclass
class Report:
    """What a worker met in one partition. `error` is what stopped it."""

    problems: Problems
    runs: LabelRuns = field(default_factory=LabelRuns)
    error: str | None = None


def read_partition(part: Partition, strict: bool, feed: Callable[[Batch], Refused]) -> Report:
    report = Report(Problems(strict))
    try:
        for batch in part.batches(report.problems):
            report.runs.merge(LabelRuns.of(batch))
            report.problems.refuse(batch, feed(batch))
    except ReadError as error:
        report.error = str(error)
    return report


def learn_partitions(
    client: Any, parts: Sequence[Partition], models: Sequence[Any], strict: bool
) -> tuple[list[Any], list[Any]]:
    """For each partition, the futures of its `Learned` and of its `Report`."""
    both = [submit(client, _learn, part=part, models=models, strict=strict) for part in parts]
    learned, reports = ([submit(client, itemgetter(at), each) for each in both] for at in (0, 1))
    return learned, reports


def tell(table: Table, part: Partition, report: Report) -> None:
    """Give the table what it would have found by reading this partition itself."""
    table.problems.merge(report.problems)
    if report.error:
        raise ReadError(report.error)
    assert table.watch is not None
    table.watch.add(report.runs)
    table.bytes_read_elsewhere += part.size


def _learn(part: Partition, models: Sequence[Any], strict: bool) -> tuple[Learned, Report]:
    learned = Learned([model.clone() for model in models])
    originals = copy.deepcopy(models)  # Reading sets their schema, and a task changes no argument.
    return learned, read_partition(part, strict, partial(learned.feed, originals=originals))
