"""How a run of `replay` or `evaluate` ends: its files, its printed results and its exit code."""

from __future__ import annotations

import json
from typing import Any

import click

from .. import _interrupts
from .._messages import note, warn
from ..output import terminal
from ._deciding import unknown_positive
from ._lineup import winner
from ._replay_run import Run


def finish(run: Run, summary: dict[str, Any]) -> None:
    """Write the files and print the results. Only then fail, so that no work is lost."""
    with _interrupts.uninterrupted():
        try:
            _write_files(run, summary)
        finally:
            if run.settings.json:
                click.echo(json.dumps(summary))
            else:
                terminal.show_summary(summary)
    if summary["interrupted"]:
        raise KeyboardInterrupt
    if _positive_is_mistyped(run):
        raise ValueError(unknown_positive(run.results.positive, run.results.labels.values))


def _positive_is_mistyped(run: Run) -> bool:
    labels = run.entries[0].model.classes or run.results.labels.values
    return run.settings.positive is not None and run.results.positive not in labels


def _write_files(run: Run, summary: dict[str, Any]) -> None:
    settings = run.settings
    name, model = winner(run.entries, summary)
    if settings.report and not summary["rows"]:
        warn(f"no row was scored, so {settings.report} is not written")
    try:
        if settings.save:
            [scores] = (each for each in summary["models"] if each["name"] == name)
            _save(run, settings.save, model, scores, summary["interrupted"])
    finally:
        if settings.report and summary["rows"] and run.exhibits:
            from ..output.report import write_report

            write_report(
                settings.report,
                summary,
                run.results,
                run.exhibits,
                files=run.table.paths,
                setting=settings.described(),
                evidence=(name, model.strongest_evidence()),
            )


def _save(run: Run, path: str, model: Any, scores: dict[str, Any], interrupted: bool) -> None:
    chosen = scores.get("chosen")
    if not model.classes_:
        warn(f"nothing was learned, so {path} is not written")
        return
    if run.frozen and chosen and (interrupted or not chosen["met"]):
        raise ValueError(f"no threshold was settled, so {path} is not written")
    if _positive_is_mistyped(run) and not interrupted:
        model.threshold = model.positive = None
    elif chosen and chosen["met"]:
        model.threshold = chosen["threshold"]
    if not run.frozen:
        model._set_schema(run.table.layout)
    model.save(path)
    rule = ", with no threshold" if chosen else ""
    if model.threshold is not None:
        rule = f", with the threshold {model.threshold} for {str(model.positive)!r}"
    note(f"Saved {scores['name']} to {path}{rule}")
