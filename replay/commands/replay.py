"""`streamnb replay`: test-then-train over the rows of files."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import click

from streamnb._schema.column import AS_ASKED
from streamnb._schema.schema import Schema

from .._messages import note, warn
from ..evaluation.driver import Run
from ..evaluation.order import in_memory, paced
from ..evaluation.streams import Stream, of_table
from ..output.events import weight_key, write_events
from ..reading import Options, Table, open_table
from ._deciding import check_positive
from ._help import Sectioned
from ._lineup import own_models, rivals
from ._models import ModelChoice, model_options
from ._reading import reading_options
from ._replay_flags import Settings, replay_options
from ._saved import open_model, saved_schema, with_tenant
from ._scoring import finish, score, show_columns


@click.command(
    "replay", cls=Sectioned, common="target model ignore delay shuffle positive json report save"
)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@reading_options(weight=True)
@model_options(several=True)
@replay_options()
def command(files: tuple[str, ...], reading: Options, models: ModelChoice, **flags: Any) -> None:
    """Predict, score and then learn each row, in order.

    A FILE is CSV or the like, JSON, Parquet, xlsx, ARFF, LIBSVM or fastText. Text may be
    compressed. "-" is standard input.
    """
    settings = Settings(**flags)
    parallel = bool(settings.workers or settings.scheduler)
    _check_usage(files, models, settings)
    loaded = open_model(settings.load, models.options.get("encoder")) if settings.load else None
    schema = None if loaded is None else saved_schema(loaded, reading)
    reading = models.reading(reading, loaded)
    if loaded is not None:
        loaded._diagnostics.report = warn
        models.apply_to_loaded(loaded)
    tenant = models.options.get("tenant") if loaded is None else loaded._option("tenant")
    reading = with_tenant(reading, tenant)
    others = rivals(settings.rival)
    with open_table(
        files,
        reading,
        schema,
        aside=settings.timing_columns,
        ordered=settings.shuffle is None,
        on_warning=warn,
    ) as table:
        if len(set(map(os.path.realpath, files))) < len(files):
            table.warn("a file is named more than once, so its rows are scored after being learned")
        stream = of_table(table, settings.timing(reading.date_order))
        if settings.events:
            _print_events(stream, table.schema, settings, reading, table.schema.multilabel)
            return
        models = models.suiting(table.schema)
        if loaded is None:
            reason = " (the default on workers)" if parallel and not models.given else ""
            models = replace(models, given=models.given or ("mixed",) * parallel)
            models.check(*models.names, reason=reason)
        decision = settings.positive, settings.threshold, settings.goal
        check_positive(loaded, *decision, multilabel=table.schema.multilabel)
        show_columns(table.schema, settings)
        entries = own_models(models, table, loaded, settings)
        for other in others:
            other.positive, other.threshold = entries[0].positive, entries[0].threshold
        run = Run(stream, [*entries, *others], settings.protocol())
        if parallel:
            _on_workers(run, table, settings)
        else:
            score(run, settings)
    finish(run, settings, table.paths)


def _print_events(
    stream: Stream, schema: Schema, settings: Settings, reading: Options, multilabel: bool
) -> None:
    named = {column.name for column in schema.columns if column.reason == AS_ASKED}
    for name, kind in stream.kinds.items():
        # The default model finds a text by itself.
        if kind in ("datetime", "vector") or (kind == "text" and name in named):
            note(f"Column {name!r} is {kind}: give the consumer --{kind} {name!r}")
    if reading.tenant_column is not None:
        note(f"The events have a tenant: give the consumer --tenant {reading.tenant_column!r}")
    if multilabel:
        note("The events have lists of labels: give the consumer --model multilabel")
    key = weight_key(stream.kinds)
    if reading.weight is not None:
        note(f"The events have a weight: give the consumer --weight {key}")
    batches = stream.batches
    if settings.shuffle is not None:
        batches = in_memory(batches, settings.shuffle)
    write_events(paced(batches, settings.rate), settings.arrivals(), key)


def _on_workers(run: Run, table: Table, settings: Settings) -> None:
    from ..parallel.replaying import check_exact, replay_in_parallel

    try:
        check_exact([each.model for each in run.candidates])
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    replay_in_parallel(run, table, workers=settings.workers, scheduler=settings.scheduler)


def _check_usage(files: tuple[str, ...], models: ModelChoice, settings: Settings) -> None:
    if settings.events and (models.given or models.options.keys() - {"tenant"}):
        raise click.UsageError("--events runs no model: give model options to `streamnb consume`")
    if settings.save and len(models.given) > 1:
        raise click.UsageError("--save keeps one model, so give one --model")
    settings.check_outputs(files, settings.load)
