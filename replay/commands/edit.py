"""`streamnb edit`: erase rows and tenants from a consumer's state."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from streamnb._schema.spellings import shown
from streamnb.consume._inner import edit

from .._messages import note, warn
from ._consumer_process import showing_log
from ._saved import check_state, encoder_option


@click.command("edit")
@click.argument("path", metavar="STATE_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--erase", metavar="ID", multiple=True, help="Erase this row.")
@click.option("--tenant", metavar="NAME", help="Whose rows --erase names.")
@click.option("--erase-tenant", metavar="NAME", multiple=True, help="Erase this tenant.")
@encoder_option
def command(
    path: Path,
    erase: tuple[str, ...],
    tenant: str | None,
    erase_tenant: tuple[str, ...],
    encoder: str | None,
) -> None:
    """Correct a consumer's model, even while it runs."""
    check_state(path)
    if not (erase or erase_tenant):
        raise click.UsageError("give --erase or --erase-tenant")
    ids, names = list(dict.fromkeys(erase)), list(dict.fromkeys(erase_tenant))
    events: list[dict[str, Any]] = [{"erase": each, "tenant": tenant} for each in ids]
    with showing_log():
        reports = edit(path, events + [{"erase_tenant": name} for name in names], encoder)
    for identity, report in zip(ids + names, reports, strict=True):
        if report["erasure"] == "complete":
            note(f"Erased {shown(identity)}")
        else:
            warn(f"{shown(identity)}: {report['reason']}")
    if missed := sum(report["erasure"] != "complete" for report in reports):
        raise ValueError(f"{missed:,} of {len(reports):,} rows could not be erased")
