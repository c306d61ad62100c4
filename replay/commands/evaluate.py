"""`streamnb evaluate`: score a saved model on labelled rows, which it does not learn."""

from __future__ import annotations

import contextlib
from typing import Any

import click

from .._messages import warn
from ..evaluation.goals import GOALS
from ..evaluation.own_models import OwnModel
from ..output import terminal
from ..reading import Options, open_table
from ._deciding import check_positive, open_to_answer
from ._reading import reading_options
from ._replay_ending import finish
from ._replay_flags import Settings, replay_options
from ._replay_run import Run
from ._saved import encoder_option


@click.command("evaluate")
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
    model, layout = open_to_answer(
        model_path, encoder, reading, settings.positive, settings.threshold
    )
    check_positive(model, None, None, settings.goal)
    with open_table(files, reading, layout, ordered=False, on_warning=warn) as table:
        entry = OwnModel(model.tags.name, model, table.layout.kinds)
        if not settings.json:
            with contextlib.suppress(BrokenPipeError):  # The output files are still wanted.
                terminal.show_columns(table.layout)
        for message in entry.inputs.notes if layout is None else ():
            table.warn(message)
        run = Run(table, settings, [entry], list(model.classes_), frozen=True)
        summary = run.in_order({})
    finish(run, summary)
