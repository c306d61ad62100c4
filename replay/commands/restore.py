"""`streamnb restore`: put a kept version, or a model trained elsewhere, into a consumer's state."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import click

from streamnb.consume._inner import History, replace_model

from .._messages import note, warn
from ..output.wording import counted
from ._consumer_process import showing_log
from ._consumer_state import deployable
from ._saved import check_state, encoder_option


@click.command("restore")
@click.argument("state", metavar="STATE_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("wanted", metavar="VERSION_OR_MODEL")
@encoder_option
def command(state: Path, wanted: str, encoder: str | None) -> None:
    """Replace a consumer's model, even while it runs, and keep its position and waiting rows.

    Give a number from `streamnb history`, or a saved model. The model that is replaced becomes a
    version, so a restore can be undone by another.
    """
    check_state(state)
    with showing_log():
        outcome = replace_model(state, _chosen(state, wanted, encoder), encoder)
    waiting = counted(outcome.waiting, "waiting row")
    note(f"{state} now has version {outcome.version}, with its position and {waiting}")
    note(f"To undo this: streamnb restore {shlex.quote(str(state))} {outcome.undo}")
    for name, (old, new) in outcome.changes.items():
        flag = "--" + name.replace("_", "-")
        warn(f"this model has {name}={new}, in place of {old}; a run with {flag} sets it")
    if outcome.misfits:
        rows = counted(outcome.misfits, "waiting row")
        warn(f"this model cannot read, and so will not learn, {rows} among the latest")


def _chosen(state: Path, wanted: str, encoder: str | None) -> int | tuple[Any, str]:
    if wanted.isdecimal():
        return int(wanted)
    path, history = Path(wanted), History(state)
    for version in history.numbers():  # As a version, it is known what it has learned.
        if path.samefile(history.path(version)):
            return version
    return deployable(path, encoder), wanted
