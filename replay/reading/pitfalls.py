"""Watch the labels for what makes a score a lie."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamnb._base.batch import Batch
from streamnb._schema.column import Column
from streamnb._schema.kinds import Categorical
from streamnb._schema.label_lists import joined_warning
from streamnb._schema.schema import Schema
from streamnb._schema.spellings import Missing
from streamnb._schema.wording import option, wording

from .options import LOOK_ROWS
from .problems import Problems

_REMEMBERED = 20_000


def is_sorted(rows: int, runs: int, classes: int) -> bool:
    """Whether so few runs of equal labels mean that the rows are sorted by class."""
    sorted_once = runs == classes and rows >= max(10, 3 * classes)
    nearly = runs <= 3 * classes and rows >= 50 * classes
    return classes > 1 and (sorted_once or nearly)


def sorted_warning(runs: int, classes: int) -> str:
    return (
        f"the rows are sorted by class ({classes} classes in {runs} runs), so a score in this "
        f"order says little. If they are not a stream, {wording().shuffle}"
    )


class LabelRuns:
    """The distinct labels and the runs of equal ones. Those of consecutive parts merge."""

    def __init__(self) -> None:
        self.rows = 0
        self.runs = 0
        self.labels: dict[Any, None] = {}
        self._first: Hashable = None
        self._last: Hashable = None

    @classmethod
    def of(cls, batch: Batch) -> LabelRuns:
        runs, is_set = cls(), bool(batch.schema and batch.schema.multilabel)
        runs.rows, runs.runs = len(batch), 1 + int(np.count_nonzero(np.diff(batch.codes)))
        runs.labels = dict.fromkeys(batch.single_labels() if is_set else batch.labels)
        runs._first, runs._last = batch.labels[0], batch.labels[batch.codes[-1]]
        return runs

    def merge(self, later: LabelRuns) -> list[str]:
        """Add the rows that follow, and return the labels that are new."""
        if not later.rows:
            return []
        self.rows += later.rows
        self.runs += later.runs - (self._last == later._first)
        self._first, self._last = self._first or later._first, later._last
        new = [label for label in later.labels if label not in self.labels]
        del new[_REMEMBERED - len(self.labels) :]
        self.labels.update(dict.fromkeys(new))
        return new


class LabelWatch:
    def __init__(self, schema: Schema, problems: Problems, *, ordered: bool) -> None:
        target, self._are_sets = str(schema.target), schema.multilabel
        self.seen = LabelRuns()
        self._target, self._problems, self._ordered = target, problems, ordered
        self._lookalikes = Categorical(Column(target, Categorical.name), Missing(), problems.warn)

    def add(self, runs: LabelRuns) -> None:
        is_early = self.seen.rows < 10 * LOOK_ROWS
        for label in self.seen.merge(runs):
            self._lookalikes.compare(label)
        if is_early and (hint := joined_warning(self.seen.labels)):
            self._problems.warn(hint, "joined labels")
        if self.seen.rows >= LOOK_ROWS:
            self._check_variety()

    def finish(self) -> None:
        rows, runs, classes = self.seen.rows, self.seen.runs, len(self.seen.labels)
        self._check_variety()
        if classes == 1 and not self._are_sets and rows > 1:
            self._problems.warn(f"the target {self._target!r} has only one value")
        if self._ordered and self.sorted_by_class():
            self._problems.warn(sorted_warning(runs, classes))

    def sorted_by_class(self) -> bool:
        rows, runs, classes = self.seen.rows, self.seen.runs, len(self.seen.labels)
        return not self._are_sets and is_sorted(rows, runs, classes)

    def _check_variety(self) -> None:
        rows, classes = self.seen.rows, len(self.seen.labels)
        if rows >= 10 and classes > rows / 2 and not self._are_sets:
            self._problems.warn(
                f"the target {self._target!r} has {classes:,} different values in {rows:,} rows. "
                f"It looks like an id or a quantity, not a class: check {option('target')}",
                "target variety",
            )
