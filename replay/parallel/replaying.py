"""Exact prequential evaluation in parallel.

Learn each partition, merge the prefixes, then test and train each partition from the model of
all the rows before it. That is the model which one sequential pass would have at that row.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from click import UsageError

from streamnb._models.registry import MODELS

from .._learning import Learned, Learner
from ..reading import Table
from .cluster import connected, prefixes, result, submit
from .partitions import Partition, check_files, partitions
from .passes import Report, learn_partitions, read_partition, tell

_EXACT = [name for name, model in MODELS.items() if model.tags.merges_exactly]


def inexact_part(model: Any) -> str | None:
    """What makes merging this model approximate, if anything does."""
    if not model.tags.merges_exactly:
        return f"the {model.tags.name} model"
    if model._option("max_vocabulary"):
        return "max_vocabulary"
    kinds = (model._option("kinds") or {}).values()
    return next((f"the {kind} kind" for kind in ("kernel", "vector") if kind in kinds), None)


def replay_in_parallel(
    table: Table,
    models: Sequence[Any],
    start: Callable[..., Any],
    *,
    workers: int | None = None,
    scheduler: Any = None,
) -> tuple[Any, list[Any]]:
    """The merged results, and the models after the last row. `models` stay as they are.

    On a worker, `start(models, label_counts, last_label)` makes a loop that has `feed(chunk)`,
    which returns the refused rows, and `results`, which have `merge(later)`.
    """
    if cause := next(filter(None, map(inexact_part, models)), None):
        raise UsageError(
            f"a parallel replay cannot be exact with {cause}. These models can, without "
            f"--max-vocabulary and the kernel and vector kinds: {', '.join(_EXACT)}"
        )
    check_files(table)
    learner, strict = Learner(models, table.layout.kinds), table.options.strict
    with connected(workers, scheduler) as client:
        parts = partitions(table, client)
        learned, _ = learn_partitions(client, parts, learner, strict)
        first = submit(client, Learned, models=list(models))
        *befores, final = prefixes([first, *learned], partial(submit, client, Learned.followed_by))
        replays = [
            submit(client, _replay, before, part=part, start=start, strict=strict)
            for before, part in zip(befores, parts, strict=True)
        ]
        del learned, befores  # Dask frees a model once no future and no task needs it.
        results = None
        for part, replay in zip(parts, replays, strict=True):
            later, report = result(replay)
            tell(table, part, report)
            if results is None:
                results = later
            else:
                results.merge(later)
        table.finish()
        return results, result(final).models


def _replay(
    before: Learned, part: Partition, start: Callable[..., Any], strict: bool
) -> tuple[Any, Report]:
    loop = start(copy.deepcopy(before.models), dict(before.label_counts), before.last_label)
    report = read_partition(part, strict, loop.feed)
    return loop.results, report
