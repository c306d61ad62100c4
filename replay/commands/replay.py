"""`streamnb replay`: test-then-train over the rows of files."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from typing import Any

import click

from .._messages import warn
from ..output import terminal
from ..reading import Options, open_table
from ._deciding import check_positive, set_decision
from ._lineup import own_models, rival_models
from ._models import ModelChoice, model_options
from ._reading import reading_options
from ._replay_ending import finish
from ._replay_flags import Settings, replay_options
from ._replay_run import Run, emit_events
from ._saved import open_model, saved_layout


@click.command("replay")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@reading_options()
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
    layout = None if loaded is None else saved_layout(loaded, reading)
    if loaded is not None:
        loaded._diagnostics.report = warn
        models.apply_to_loaded(loaded)
    elif not settings.events:
        reason = " (the default on workers)" if parallel and not models.given else ""
        models = replace(models, given=models.given or ("mixed",) * parallel)
        models.check(*models.names, reason=reason)
    check_positive(loaded, settings.positive, settings.threshold, settings.goal)
    rivals = rival_models(settings.rival)
    with open_table(
        files,
        reading,
        layout,
        aside=settings.timing_columns,
        ordered=settings.shuffle is None,
        on_warning=warn,
    ) as table:
        if len(set(map(os.path.realpath, files))) < len(files):
            table.warn("a file is named more than once, so its rows are scored after being learned")
        if settings.events:
            emit_events(table, settings)
            return
        if loaded is not None:
            loaded._set_schema(table.layout)  # The flags may have changed it.
        entries = own_models(
            models,
            table.layout.kinds,
            loaded,
            lambda model: set_decision(
                model, settings.positive, settings.threshold, table.layout.fold_spelling
            ),
        )
        if not settings.json:
            with contextlib.suppress(BrokenPipeError):  # The output files are still wanted.
                terminal.show_columns(table.layout)
        for message in dict.fromkeys(text for entry in entries for text in entry.inputs.notes):
            table.warn(message)
        run = Run(table, settings, entries, list(entries[0].model.classes_))
        summary = run.in_parallel() if parallel else run.in_order(rivals)
    finish(run, summary)


def _check_usage(files: tuple[str, ...], models: ModelChoice, settings: Settings) -> None:
    if settings.events and (models.given or models.options):
        raise click.UsageError("--events runs no model: give model options to `streamnb consume`")
    if settings.save and len(models.given) > 1:
        raise click.UsageError("--save keeps one model, so give one --model")
    settings.check_outputs(files, settings.load)
