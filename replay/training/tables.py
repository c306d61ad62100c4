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

from streamnb._base.classifier import Classifier
from streamnb._models.registry import DEFAULT_MODEL, MODELS
from streamnb._schema.roles import to_be_named

from .._inputs import Inputs
from .._learning import Learned, Learner
from ..parallel.cluster import connected, reduced, result, submit
from ..parallel.partitions import check_files, partitions
from ..parallel.passes import learn_partitions, tell
from ..parallel.replaying import inexact_part
from ..reading import Options, Table, open_table
from .frames import frame_kinds, learn_frame

_READ_AS = {
    "numeric": ("gaussian", "kernel"),
    "categorical": ("categorical",),
    "text": ("text",),
    "datetime": ("datetime",),
    "vector": ("vector",),
    "ignore": ("ignore",),
}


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

    model = MODELS[DEFAULT_MODEL]() if model is None else model
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be a streamnb model, got {model!r}")
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        if reading:
            raise TypeError(f"{', '.join(reading)} applies to files, not to a DataFrame")
        return _train_on_frame(data, target, model, workers, scheduler)
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(paths, list | tuple):
        raise TypeError(
            f"data must be a path, a list of paths or a Dask DataFrame, got {type(data).__name__}"
        )
    schema = model._schema
    layout = model._layout() if schema and schema.header else None
    options = _options(target, reading, {} if layout else model._option("kinds") or {})
    with open_table(paths, options, layout, ordered=False, on_warning=_warn) as table:
        model = _with_kinds(model, to_be_named(table.layout.kinds))
        return train_on_table(table, model, workers=workers, scheduler=scheduler).models[0]


def train_on_table(
    table: Table,
    model: Any,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    on_progress: Callable[[], None] = lambda: None,
) -> Learned:
    """A copy of `model` that has learned the table, and remembers how it was read."""
    for note in Inputs(model, table.layout.kinds).notes:
        table.warn(note)
    learner, learned = Learner([model], table.layout.kinds), Learned([copy.deepcopy(model)])
    layout = table.layout
    if workers is None and scheduler is None:
        for chunk in table.chunks():
            if table.layout is not layout:  # A slow pipe showed what an empty column holds.
                layout, learner = table.layout, Learner([model], table.layout.kinds)
            for row, error in learner.feed(learned, chunk):
                table.refuse(chunk, row, error)
            on_progress()
    else:
        check_files(table)
        if message := _approximate(model):
            table.warn(message)
        with connected(workers, scheduler) as client:
            learned = learned.followed_by(_learn_on_cluster(table, learner, client, on_progress))
    if not learned.label_counts:
        raise ValueError("the model refused every row, so nothing was learned")
    if model._option("order") == "time" and table.watch and table.watch.sorted_by_class():
        table.warn(
            "the rows are sorted by class, and --order time takes their order as time, so a "
            "consumer that loads this model will favour the last class. Leave --order out"
        )
    learned.models[0]._set_schema(table.layout)
    learned.models[0]._finalize()
    return learned


def _learn_on_cluster(
    table: Table, learner: Learner, client: Any, on_progress: Callable[[], None]
) -> Learned:
    parts = partitions(table, client)
    learned, reports = learn_partitions(client, parts, learner, table.options.strict)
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
    if target not in frame.columns:
        raise ValueError(f"the frame has no column {target!r}; it has: {list(frame.columns)}")
    if frame.npartitions > 1 and (message := _approximate(model)):
        _warn(message)
    local = workers is None and scheduler is None
    with nullcontext() if local else connected(workers, scheduler) as client:
        if model.tags.takes("kinds") and not model.classes_:
            undecided = frame.drop(columns=[target, *(model.kinds or {})], errors="ignore")
            model = _with_kinds(
                model, frame_kinds(undecided, client, _warn, model.tags.infers_dates)
            )
        model = learn_frame(frame, target, model, client)
    model._finalize()
    return model


def _options(target: Hashable, reading: dict[str, Any], kinds: Mapping[Any, str]) -> Options:
    """The reading options, with each column that has a kind in the model read to suit it."""
    options = Options(target=None if target is None else str(target), **reading)
    lists: dict[str, Any] = {}
    for name in (*_READ_AS, "missing"):
        if (given := getattr(options, name)) is not None:
            named = [column for column, kind in kinds.items() if kind in _READ_AS.get(name, ())]
            given = [given] if isinstance(given, str | int) else given
            lists[name] = tuple(map(str, [*given, *named]))
    return replace(options, **lists)


def _with_kinds(model: Any, kinds: Mapping[Any, str]) -> Any:
    """An untrained model gets the kinds that were inferred, where it has none of its own."""
    if model.classes_ or not model.tags.takes("kinds") or not kinds:
        return model
    return model.clone({"kinds": {**kinds, **(model.kinds or {})}})


def _approximate(model: Any) -> str | None:
    cause = inexact_part(model)
    return cause and (
        f"with {cause}, merging the partitions is approximate: the result is close to that of "
        "one pass, not equal to it"
    )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
