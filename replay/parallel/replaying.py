"""Exact prequential evaluation in parallel.

Learn each partition, merge the prefixes, then test and train each partition from the model of
all the rows before it. That is the model which one sequential pass would have at that row.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from streamnb._models.registry import MODELS
from streamnb._schema.wording import option

from ..evaluation.driver import Protocol, Run
from ..evaluation.loop import Loop
from ..evaluation.own_models import OwnModel
from ..evaluation.results import Results
from ..reading import Table
from .cluster import connected, prefixes, result, submit
from .partitions import Partition, check_files, partitions
from .passes import Learned, Report, learn_partitions, read_partition, tell

_EXACT = [name for name, model in MODELS.items() if model.tags.merges_exactly]


def inexact_part(model: Any) -> str | None:
    """What makes merging this model approximate, if anything does."""
    if not model.tags.merges_exactly:
        return f"the {model.tags.name} model"
    if model._option("max_vocabulary"):
        return "max_vocabulary"
    kinds = (model._option("kinds") or {}).values()
    return next((f"the {kind} kind" for kind in ("kernel", "vector") if kind in kinds), None)


def check_exact(models: Sequence[Any]) -> None:
    if cause := next(filter(None, map(inexact_part, models)), None):
        raise ValueError(
            f"a parallel replay cannot be exact with {cause}. These models can, without "
            f"{option('max_vocabulary')} and the kernel and vector kinds: {', '.join(_EXACT)}"
        )


def replay_in_parallel(
    run: Run, table: Table, *, workers: int | None = None, scheduler: Any = None
) -> None:
    """Do on a cluster what `run.run` does, for models that pass `check_exact`."""
    models, strict = [each.model for each in run.candidates], table.options.strict
    if not all(isinstance(label, str) for label in models[0].classes_):
        raise ValueError("a parallel replay needs a model whose labels are all strings")
    check_files(table)
    start = partial(_loop, [each.alphas for each in run.candidates], run.protocol)
    with connected(workers, scheduler) as client:
        parts = partitions(table, client)
        learned, _ = learn_partitions(client, parts, models, strict)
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
        for candidate, model in zip(run.candidates, result(final).models, strict=True):
            candidate.model = model
    assert results is not None
    run.conclude(results, run.protocol.warm_up)


def _loop(alphas: Sequence[Sequence[float]], protocol: Protocol, before: Learned) -> Loop:
    """The loop over the partition that follows these rows."""
    models = zip(copy.deepcopy(before.models), alphas, strict=True)
    return Loop(
        [OwnModel(model.tags.name, model, alphas=each) for model, each in models],
        window=protocol.window,
        warm_up=protocol.warm_up,
        label_counts=before.label_counts,
        last=before.last_label,
    )


def _replay(
    before: Learned, part: Partition, start: Callable[[Learned], Loop], strict: bool
) -> tuple[Results, Report]:
    loop = start(before)
    report = read_partition(part, strict, loop.feed)
    return loop.results, report
