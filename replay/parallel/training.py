"""Learn a whole table, in this process or on a cluster."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Callable, Hashable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from streamnb._base.batch import Batch, Refused
from streamnb._base.classifier import Classifier
from streamnb._base.fit import fit, prepare, prepare_for_frame
from streamnb._models.registry import DEFAULT_MODEL, MODELS, MULTILABEL
from streamnb._schema.inference import LOOK_ROWS
from streamnb._schema.kinds import BY_KEYWORD, NAMED
from streamnb._schema.wording import option

from ..reading import Options, Table, open_table
from .cluster import connected, reduced, result, submit
from .partitions import check_files, partitions
from .passes import Learned, learn_partitions, tell
from .replaying import inexact_part


def train(
    data: Any,
    target: Hashable,
    model: Any = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    **reading: Any,
) -> Any:
    """Return a model that has learned `data`: a file, a list of files, or a Dask DataFrame.

    `target` names the column of labels, or is None if the format has one. `model` is the model to
    start from, and is not changed; by default it is a new one of the command line's default
    class. Column kinds are decided once, from the first rows, unless the model's `kinds` name
    them.

    `workers` starts that many local processes, and `scheduler` is the address of a Dask scheduler
    or a `distributed.Client`. With neither, files are read in this process, without Dask, and a
    DataFrame is computed by Dask's current scheduler. `reading` takes the reading flags of the
    command line, for files: `encoding="cp949"`, `ignore=["id"]`, `header=False`, `strict=True`.

    Skipped rows and doubts about the data are told through `warnings`.

    >>> from river import datasets
    >>> train(datasets.Phishing().path, "is_phishing").classes_
    ['1', '0']
    """
    is_open = model is None
    model = MODELS[DEFAULT_MODEL]() if model is None else model
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be a streamnb model, got {model!r}")
    model = copy.deepcopy(model)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        if reading:
            raise TypeError(f"{', '.join(reading)} applies to files, not to a DataFrame")
        return _train_on_frame(data, target, model, workers, scheduler)
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(paths, list | tuple):
        raise TypeError(
            f"data must be a path, a list of paths or a Dask DataFrame, got {type(data).__name__}"
        )
    schema = model._layout() if model._schema and model._schema.header else None
    options = _options(target, reading, {} if schema else model._option("kinds") or {})
    if model._option("tenant") is not None:
        options = replace(options, tenant_column=str(model.tenant))
    options = replace(options, multilabel=None if is_open else model.tags.multilabel)
    with open_table(paths, options, schema, ordered=False, on_warning=_warn) as table:
        if is_open and table.schema.multilabel:
            model = MODELS[MULTILABEL]()
        return train_on_table(table, model, workers=workers, scheduler=scheduler).models[0]


def train_on_table(
    table: Table,
    model: Any,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    on_progress: Callable[[], None] = lambda: None,
) -> Learned:
    """What a model has learned of the table. That may be `model` itself, or a copy."""
    prepare(model, table.schema, table.warn)
    learned = Learned([model])

    def on_batch(batch: Batch, refused: Refused) -> None:
        table.problems.refuse(batch, refused)
        learned.count(batch, refused)
        on_progress()

    if workers is None and scheduler is None:
        fit(model, table.batches(), on_batch)
    else:
        check_files(table)
        if message := _approximate(model):
            table.warn(message)
        with connected(workers, scheduler) as client:
            learned = learned.followed_by(_learn_on_cluster(table, model, client, on_progress))
        learned.models[0]._finalize()
    if not learned.label_counts.total():
        raise ValueError("the model refused every row, so nothing was learned")
    if model._option("order") == "time" and table.watch and table.watch.sorted_by_class():
        table.warn(
            f"the rows are sorted by class, and {option('order', 'time')} takes their order as "
            "time, so a consumer that loads this model will favour the last class. Leave "
            f"{option('order')} out"
        )
    return learned


def _learn_on_cluster(
    table: Table, model: Any, client: Any, on_progress: Callable[[], None]
) -> Learned:
    parts = partitions(table, client)
    learned, reports = learn_partitions(client, parts, [model], table.options.strict)
    merged = reduced(learned, partial(submit, client, Learned.followed_by))
    del learned  # Dask frees a model once no future and no task needs it.
    for part, report in zip(parts, reports, strict=True):
        tell(table, part, result(report))
        on_progress()
    table.finish()
    whole: Learned = result(merged)
    return whole


def _train_on_frame(
    frame: Any, target: Hashable, model: Any, workers: int | None, scheduler: Any
) -> Any:
    from dask.delayed import delayed

    if target not in frame.columns:
        raise ValueError(f"the frame has no column {target!r}; it has: {list(frame.columns)}")
    if frame.npartitions > 1 and (message := _approximate(model)):
        _warn(message)
    local = workers is None and scheduler is None
    with nullcontext() if local else connected(workers, scheduler) as client:

        def computed(task: Any) -> Any:
            return task.compute() if client is None else result(client.compute(task))

        for part in frame.to_delayed():
            if len(head := computed(part.head(LOOK_ROWS))):
                break
        head = head.drop(columns=[target])
        is_bag = model.tags.reads_bags and [one.kind not in "biuf" for one in head.dtypes] == [True]
        prepare_for_frame(model, head, dict.fromkeys(head, "text") if is_bag else None)
        empty = model.clone()
        empty._set_schema(model._schema)
        empty, first = delayed(empty, traverse=False), delayed(Learned([model]), traverse=False)
        parts = [delayed(_learn_part)(part, target, empty) for part in frame.to_delayed()]
        [model] = computed(reduced([first, *parts], delayed(Learned.followed_by))).models
    model._finalize()
    return model


def _learn_part(part: Any, target: Hashable, empty: Any) -> Learned:
    model = empty.clone(include_attributes=True)
    if len(part := part[part[target].notna()]):
        model.learn_many(part.drop(columns=[target]), part[target])
    return Learned([model])


def _options(target: Hashable, reading: dict[str, Any], kinds: Mapping[Any, str]) -> Options:
    """The reading options, with each column that has a kind in the model read to suit it."""
    options = Options(target=None if target is None else str(target), **reading)
    lists: dict[str, Any] = {}
    for name in (*BY_KEYWORD, "missing"):
        if (given := getattr(options, name)) is not None:
            named = [column for column, kind in kinds.items() if NAMED[kind].keyword == name]
            given = [given] if isinstance(given, str | int) else given
            lists[name] = tuple(map(str, [*given, *named]))
    return replace(options, **lists)


def _approximate(model: Any) -> str | None:
    cause = inexact_part(model)
    return cause and (
        f"with {cause}, merging the partitions is approximate: the result is close to that of "
        "one pass, not equal to it"
    )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
