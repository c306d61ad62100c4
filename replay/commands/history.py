"""`streamnb history`: the kept versions of a consumer's model."""

from __future__ import annotations

import json
from pathlib import Path

import click

from streamnb.consume._inner import History, checkpoint

from ..output.terminal import show_table
from ..output.wording import percent
from ._saved import check_state

_SCORES = {
    "Accuracy": "recent_accuracy",
    "Micro F1": "recent_micro_f1",
    "Precision": "recent_precision",
    "Recall": "recent_recall",
}


@click.command("history")
@click.argument("state", metavar="STATE_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(state: Path, as_json: bool) -> None:
    """List the kept versions of a consumer's model, oldest first.

    Scores are over the last 1,000 labels before each. A version's file is a saved model like any
    other, for evaluate, predict, inspect and --load.
    """
    check_state(state)
    current, versions = checkpoint.describe(state)["version"] or 0, History(state).versions()
    if as_json:
        click.echo(json.dumps({"current": current, "versions": versions}))
        return
    if not versions:
        click.echo(
            "No version is kept yet. One is made each hour in which something was learned, and at "
            "the end of such a run."
        )
        return
    scores = {
        title: name
        for title, name in _SCORES.items()
        if any(version.get(name) is not None for version in versions)
    }
    lines = [
        [
            *(str(version[name] or "-") for name in ("version", "saved_at", "cause", "parent")),
            f"{version['learned']:,}",
            *(percent(version.get(name)) for name in scores.values()),
        ]
        for version in versions
    ]
    click.echo(f"The model in use descends from version {current}." if current else "Versions:")
    show_table(
        [["Version", "Time", "Cause", "Parent", "Rows learned", *scores], *lines], text_columns=3
    )
    click.echo(f"\nEach is a file, such as {click.format_filename(versions[-1]['path'])}")
