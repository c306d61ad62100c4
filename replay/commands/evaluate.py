"""`streamnb evaluate`: score a saved model on labelled rows, which it does not learn."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

from streamnb._base.diagnostics import usage_notes

from .._messages import warn
from ..evaluation.driver import Run
from ..evaluation.goals import GOALS
from ..evaluation.own_models import OwnModel
from ..evaluation.streams import of_table
from ..reading import Options, open_table
from ._deciding import check_positive, open_to_answer
from ._help import Sectioned
from ._reading import reading_options
from ._replay_flags import Settings, replay_options
from ._saved import encoder_option, with_tenant
from ._scoring import finish, score, show_columns


@click.command("evaluate", cls=Sectioned, common="target positive json report predictions")
@click.argument("model_path", metavar="MODEL")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@replay_options("positive", "threshold", *GOALS)
@click.option("--save", metavar="OUT", help="Save the model with its new threshold.")
@replay_options("json", "report", "predictions", "window", "drift")
@encoder_option
@reading_options()
def command(
    model_path: str, files: tuple[str, ...], encoder: str | None, reading: Options, **flags: Any
) -> None:
    """Score a saved model on labelled rows. It learns nothing.

    MODEL is a snapshot or a consumer's state folder. It remembers its target, and how its columns
    were read.
    """
    settings = Settings(**flags)
    if settings.save and not (settings.goal or settings.positive or settings.threshold is not None):
        raise click.UsageError(
            "--save stores a threshold, since evaluate learns nothing: give --threshold, "
            "--min-precision, --min-recall or --miss-cost"
        )
    settings.check_outputs(files, model_path)
    model, schema = open_to_answer(
        model_path, encoder, reading, settings.positive, settings.threshold
    )
    check_positive(model, None, None, settings.goal)
    reading = with_tenant(
        replace(reading, multilabel=model.tags.multilabel), model._option("tenant")
    )
    with open_table(files, reading, schema, ordered=False, on_warning=warn) as table:
        show_columns(table.schema, settings)
        for message in usage_notes(model, table.schema) if schema is None else ():
            table.warn(message)
        entry = OwnModel(model.tags.name, model)
        entry.freeze(in_place=not settings.save)  # What is saved must be able to learn.
        run = Run(of_table(table), [entry], settings.protocol(frozen=True))
        score(run, settings)
    finish(run, settings, table.paths)
