"""`streamnb train`: learn files without scoring them, in this process or on a cluster."""

from __future__ import annotations

import click

from .._escaping import printable
from .._messages import warn
from ..output.progress import progress_bar
from ..output.terminal import show_columns
from ..output.wording import counted
from ..parallel.training import train_on_table
from ..reading import Options, open_table
from ._help import Sectioned
from ._models import ModelChoice, model_options
from ._outputs import check_outputs
from ._reading import reading_options
from ._saved import note_unshared, with_tenant


@click.command("train", cls=Sectioned, common="target save model ignore workers")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@reading_options(weight=True)
@model_options()
@click.option("--save", metavar="OUT", required=True, help="Where to write the model.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Use N local processes.")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Use a Dask cluster whose workers see the same files."
)
def command(
    files: tuple[str, ...],
    reading: Options,
    models: ModelChoice,
    save: str,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Learn the rows of the files, and save the model. FILE may be - for standard input."""
    if workers and scheduler:
        raise click.UsageError("give --workers or --scheduler, not both")
    check_outputs({"--save": save}, files)
    reading = with_tenant(models.reading(reading), models.options.get("tenant"))
    with open_table(files, reading, ordered=False, on_warning=warn) as table:
        models.check_columns(table.schema.kinds)
        model = models.suiting(table.schema).build()
        show_columns(table.schema)
        with progress_bar() as show:
            learned = train_on_table(
                table,
                model,
                workers=workers,
                scheduler=scheduler,
                on_progress=lambda: show(table.share_read(), "learning"),
            )
    learned.models[0].save(save)
    note_unshared(learned.models[0])
    classes = len(learned.models[0]._all_classes())
    parts = [f"{counted(learned.label_counts.total(), 'row')} learned"]
    if table.schema.multilabel:
        parts.append(counted(classes, "label"))
    else:
        parts.append(f"{classes:,} class{'es' * (classes != 1)}")
    if table.problems.skipped:
        parts.append(f"{counted(table.problems.skipped, 'bad row')} skipped")
    if table.problems.unlabelled:
        parts.append(f"{table.problems.unlabelled:,} without a label")
    click.echo("\n" + printable(f"{', '.join(parts)}. Saved as {save}"))
