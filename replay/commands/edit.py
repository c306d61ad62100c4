"""`streamnb edit`: erase rows from a consumer's state."""

from __future__ import annotations

from pathlib import Path

import click

from streamnb._schema.spellings import shown
from streamnb.consume._inner import edit

from .._messages import note, warn
from ._consumer_process import showing_log
from ._saved import check_state, encoder_option


@click.command("edit")
@click.argument("path", metavar="STATE_DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--erase", metavar="ID", multiple=True, required=True, help="Erase this row.")
@encoder_option
def command(path: Path, erase: tuple[str, ...], encoder: str | None) -> None:
    """Correct a consumer's model, even while it runs."""
    check_state(path)
    ids = list(dict.fromkeys(erase))
    with showing_log():
        reports = edit(path, [{"erase": each} for each in ids], encoder)
    for identity, report in zip(ids, reports, strict=True):
        if report["erasure"] == "complete":
            note(f"Erased {shown(identity)}")
        else:
            warn(f"{shown(identity)}: {report['reason']}")
    if missed := sum(report["erasure"] != "complete" for report in reports):
        raise ValueError(f"{missed:,} of {len(reports):,} rows could not be erased")
