"""`streamnb edit`: rename, merge or drop classes, and erase rows and tenants."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import click

from streamnb._base.class_edits import ClassEdit, check_apart
from streamnb._schema.spellings import listed, shown, tidy
from streamnb.consume._inner import edit

from .._messages import note, warn
from ..output.wording import counted
from ._consumer_process import showing_log
from ._outputs import check_outputs
from ._saved import check_state, checkpoints_among, encoder_option, open_model


@click.command("edit")
@click.argument("path", metavar="MODEL_OR_DIR")
@click.option(
    "--rename", metavar="OLD=NEW", multiple=True, help="Rename a class, or merge it into NEW."
)
@click.option("--drop", metavar="LABEL", multiple=True, help="Forget a class.")
@click.option("--erase", metavar="ID", multiple=True, help="Erase a row from a consumer's state.")
@click.option("--tenant", metavar="NAME", help="Whose rows --erase names.")
@click.option("--erase-tenant", metavar="NAME", multiple=True, help="Erase this tenant from it.")
@click.option(
    "--save", metavar="OUT", help="Where to write the model. A state then stays as it is."
)
@encoder_option
def command(
    path: str,
    rename: tuple[str, ...],
    drop: tuple[str, ...],
    erase: tuple[str, ...],
    tenant: str | None,
    erase_tenant: tuple[str, ...],
    save: str | None,
    encoder: str | None,
) -> None:
    """Correct a saved model, or a consumer's state even while it runs.

    Each flag may be repeated. Renames come first. If one is refused, nothing changes.
    """
    erasures = [(each, {"erase": each, "tenant": tenant}) for each in dict.fromkeys(erase)]
    erasures += [(each, {"erase_tenant": each}) for each in dict.fromkeys(erase_tenant)]
    if not (rename or drop or erasures):
        raise click.UsageError("give --rename, --drop, --erase or --erase-tenant")
    if tenant is not None and (rename or drop or not erase):
        raise click.UsageError("--tenant says whose rows --erase names, and limits nothing else")
    is_state = Path(path).is_dir() and save is None
    if erasures and not is_state:
        raise click.UsageError("an erasure needs a consumer's state folder, and no --save")
    if not is_state and save is None:
        raise click.UsageError("a saved model needs --save, which may name the same file")
    check_outputs({"--save": save}, checkpoints_among(path))
    opened = cache(lambda: open_model(path, encoder))
    edits = [*(_renaming(text, opened) for text in rename), *map(ClassEdit, drop)]
    if save is None:
        _edit_state(Path(path), edits, erasures, encoder)
        return
    check_apart(edits, opened())
    opened()._diagnostics.report = warn
    for each in edits:
        each.apply(opened())
    opened().save(save)
    note(f"Saved as {save}, with the classes {listed(map(str, opened().classes_))}")


def _renaming(text: str, opened: Callable[[], Any]) -> ClassEdit:
    """A label may hold an equals sign, as <=50K does."""
    cuts = (ClassEdit(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "=")
    edits = [each for each in cuts if tidy(each.old) and tidy(each.new or "")]
    if len(edits) > 1:
        edits = [each for each in edits if each.labels(opened())[0] in opened().classes_]
    if len(edits) != 1:
        raise click.UsageError(f"--rename {shown(text)} is not OLD=NEW for one class OLD")
    return edits[0]


def _edit_state(
    state: Path, edits: list[ClassEdit], erasures: list[tuple[str, Any]], encoder: str | None
) -> None:
    check_state(state)
    events: list[dict[str, Any]] = [
        {"drop": old} if new is None else {"rename": {old: new}} for old, new in edits
    ]
    with showing_log():
        undo, reports = edit(state, events + [each for _, each in erasures], encoder)
    if edits:
        command = f"streamnb restore {shlex.quote(str(state))} {undo}"
        note(f"The classes are changed. To undo that: {command}")
    for (identity, _), report in zip(erasures, reports, strict=True):
        if report["erasure"] == "complete":
            note(f"Erased {shown(identity)}")
        else:
            warn(f"{shown(identity)}: {report['reason']}")
    if missed := sum(report["erasure"] != "complete" for report in reports):
        raise ValueError(f"{missed:,} of {counted(len(reports), 'erasure')} could not be made")
