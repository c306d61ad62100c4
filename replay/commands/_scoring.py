"""The files, the printed results and the exit code of `replay` and `evaluate`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from typing import Any

import click

from streamnb._base.fit import is_new
from streamnb._schema.schema import Schema

from .. import _interrupts
from .._messages import note, warn
from ..evaluation.driver import Run
from ..evaluation.loop import Observer
from ..evaluation.own_models import OwnModel
from ..evaluation.verdict import best_model
from ..output import terminal
from ..output.files import text_output
from ..output.notebook import Evaluation
from ..output.progress import progress_bar
from ..output.tables import CurveFile, PredictionsFile
from ._deciding import unknown_positive
from ._replay_flags import Settings
from ._saved import note_unshared


def show_columns(schema: Schema, settings: Settings) -> None:
    if not settings.json:
        terminal.show_columns(schema)


def score(run: Run, settings: Settings) -> None:
    """Run it, with a progress bar and the files that are written meanwhile."""
    with contextlib.ExitStack() as stack:
        observers: list[Observer] = []
        multilabel = run.candidates[0].multilabel
        if settings.predictions:
            file = stack.enter_context(text_output(settings.predictions))
            observers.append(PredictionsFile(file, multilabel))
        if settings.curve:
            file = stack.enter_context(text_output(settings.curve))
            observers.append(
                curve := CurveFile(file, settings.every or run.protocol.window, multilabel)
            )
        with progress_bar() as show:
            run.run(show, observers)
        if settings.curve:
            curve.finish(run.results)


def finish(run: Run, settings: Settings, files: Sequence[str]) -> None:
    """Write the files and print the results. Only then fail, so that no work is lost."""
    summary = run.summary
    with _interrupts.uninterrupted():
        try:
            _write_files(run, settings, files)
        finally:
            if settings.json:
                click.echo(json.dumps(summary))
            else:
                terminal.show_summary(summary)
    if summary["interrupted"]:
        raise KeyboardInterrupt
    if _positive_is_mistyped(run, settings):
        raise ValueError(unknown_positive(run.results.positive, run.results.labels.values))


def _positive_is_mistyped(run: Run, settings: Settings) -> bool:
    labels = run.candidates[0].model.classes or run.results.labels.values
    return settings.positive is not None and run.results.positive not in labels


def _write_files(run: Run, settings: Settings, files: Sequence[str]) -> None:
    summary = run.summary
    if settings.report and not summary["rows"]:
        warn(f"no row was scored, so {settings.report} is not written")
    try:
        if settings.save:
            _save(run, settings, settings.save)
    finally:
        if settings.report and summary["rows"]:
            Evaluation(run, settings.described(), files).report(settings.report)


def _save(run: Run, settings: Settings, path: str) -> None:
    scores, model = _winner(run)
    chosen, interrupted = scores.get("chosen"), run.summary["interrupted"]
    if is_new(model):
        warn(f"nothing was learned, so {path} is not written")
        return
    if run.protocol.frozen and chosen and (interrupted or not chosen["met"]):
        raise ValueError(f"no threshold was settled, so {path} is not written")
    if _positive_is_mistyped(run, settings) and not interrupted:
        model.threshold = model.positive = None
    elif chosen and chosen["met"]:
        model.threshold = chosen["threshold"]
    if not run.protocol.frozen:
        model._finalize()
    model.save(path)
    note_unshared(model)
    rule = ", with no threshold" if chosen else ""
    if model.threshold is not None:
        rule = f", with the threshold {model.threshold}"
        rule += f" for {str(model.positive)!r}" * (not model.tags.multilabel)
    note(f"Saved {scores['name']} to {path}{rule}")


def _winner(run: Run) -> tuple[dict[str, Any], Any]:
    """The scores and model of the most accurate entry, set to the alpha that it won with."""
    own = {name: one for one in run.candidates if isinstance(one, OwnModel) for name in one.names}
    whole = [model for model in run.summary["models"] if not model.get("shared_only")]
    scores = best_model([model for model in whole if model["name"] in own])
    if (entry := own[scores["name"]]).alphas:
        entry.model.alpha = entry.alphas[entry.names.index(scores["name"])]
    return scores, entry.model
