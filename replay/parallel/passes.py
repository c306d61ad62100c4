"""One pass over a table's partitions, with its bad rows and warnings told in the file's order."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

from streamnb._base.batch import Batch, Refused

from ..reading import ReadError, Table
from ..reading.pitfalls import LabelRuns
from ..reading.problems import Problems
from .cluster import submit
from .learned import Learned
from .partitions import Partition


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
