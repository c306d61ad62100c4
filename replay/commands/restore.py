"""`streamnb restore`: put a kept version, or a model trained elsewhere, into a consumer's state."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import click

from streamnb.consume import Handler
from streamnb.consume._inner import History, Store, folder

from .._messages import note, warn
from ..output.wording import counted
from ._consumer_process import showing_log
from ._consumer_state import deployable
from ._saved import check_state, encoder_option

_SETTINGS = ("classes", "max_bytes", "max_vocabulary", "order", "positive", "threshold")


@click.command("restore")
@click.argument("state", metavar="STATE_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("wanted", metavar="VERSION_OR_MODEL")
@encoder_option
def command(state: Path, wanted: str, encoder: str | None) -> None:
    """Replace a stopped consumer's model, and keep its position and waiting rows.

    Give a number from `streamnb history`, or a saved model. The model that is replaced becomes a
    version, so a restore can be undone by another.
    """
    check_state(state)
    with showing_log(), folder.locked(state, "stop it first"):
        handler = _stopped(state, encoder)
        before = _settings(handler)
        chosen = _chosen(state, wanted, handler, encoder)
        undo, version, misfits = Store(state, handler).restore(chosen)
    waiting = counted(handler.stats()["waiting"], "waiting row")
    note(f"{state} now has version {version}, with its position and {waiting}")
    note(f"To undo this: streamnb restore {shlex.quote(str(state))} {undo}")
    for name, new in _settings(handler).items():
        if (old := before.get(name, new)) != new:
            flag = "--" + name.replace("_", "-")
            warn(f"this model has {name}={new!r}, in place of {old!r}; a run with {flag} sets it")
    if misfits:
        warn(f"this model cannot read, and so will not learn, {counted(misfits, 'waiting row')}")


def _settings(handler: Handler) -> dict[str, Any]:
    model = handler.model
    return {name: getattr(model, name) for name in _SETTINGS if model.tags.takes(name)}


def _stopped(state: Path, encoder: str | None) -> Handler:
    """`encoder` may be the state's own, moved, or only that of the model to come."""
    try:
        return Handler.restore(state)
    except ValueError:
        if encoder is None:
            raise
    return Handler.restore(state, encoder=encoder)


def _chosen(
    state: Path, wanted: str, handler: Handler, encoder: str | None
) -> int | tuple[Any, str]:
    if wanted.isdecimal():
        return int(wanted)
    path, history = Path(wanted), History(state)
    for version in history.numbers():  # As a version, it is known what it has learned.
        if path.samefile(history.path(version)):
            return version
    return deployable(path, handler, encoder), wanted
