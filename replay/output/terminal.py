"""Results as text. Everything that comes from a file passes through `printable`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamnb._schema.schema import Schema
from streamnb._schema.wording import option

from .._escaping import printable
from ..evaluation.verdict import best_model
from .wording import (
    MOST_CLASSES,
    choice_lines,
    class_table,
    columns_by_kind,
    commonest_classes,
    counted,
    coverage_table,
    decision_line,
    frequency_table,
    has_window,
    headline_table,
    rows_line,
    scores_table,
    threshold_table,
    weakest_classes,
)

_MOST_DRIFTS = 12
_MOST_NAMES = 40
_LONGEST_CELL = 60


def show_columns(schema: Schema) -> None:
    with contextlib.suppress(BrokenPipeError):  # The output files are still wanted.
        click.echo(printable(f"Target: {schema.target}"))
        reasons = {column.name: column.reason for column in schema.columns}
        for kind, names in columns_by_kind(schema.kinds).items():
            if kind == "ignored":
                names = [f"{name} ({reasons[name]})" if reasons[name] else name for name in names]
            more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
            click.echo(printable(f"{kind.capitalize()}: {', '.join(names[:_MOST_NAMES])}{more}"))


def show_summary(summary: Mapping[str, Any]) -> None:
    click.echo(f"\n{rows_line(summary)}")
    if not summary["rows"]:
        return
    if decision := decision_line(summary):
        click.echo(printable(decision))
    show_table(headline_table(summary))
    best = best_model(summary["models"])
    if len(summary["models"]) > 1:
        click.echo(f"\nMost accurate: {printable(best['name'])}")
    _show_scores(summary)
    (_show_labels if summary["multilabel"] else _show_classes)(best)
    click.echo(f"\nIf {printable(best['name'])} abstained below a confidence:", nl=False)
    show_table(coverage_table(best), text_columns=0)
    if "thresholds" in best:
        title = f"If {best['name']} predicted {summary['positive']!r} from a threshold:"
        click.echo(f"\n{printable(title)}", nl=False)
        show_table(threshold_table(best["thresholds"]), text_columns=0)
    for model in summary["models"]:
        if "drift" in model:
            _show_drift(model)
        if lines := choice_lines(summary["positive"], model):
            click.echo("".join(f"\n{printable(line)}" for line in lines))


def show_table(lines: Sequence[Sequence[str]], *, text_columns: int = 1) -> None:
    """Print a blank line, a header and rows. The columns after `text_columns` hold numbers."""
    header, *rows = ([_cell(value) for value in line] for line in lines)
    table = Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        justify: Any = "left" if position < text_columns else "right"
        table.add_column(title, justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*row)
    # Only a terminal has an edge to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    click.echo("".join(f"\n{line.rstrip()}" for line in captured.get().splitlines()))


def _cell(value: str) -> Text:
    text = Text(printable(value))
    if cell_len(text.plain) > _LONGEST_CELL:
        text.truncate(_LONGEST_CELL - 3)
        text.append("...")
    return text


def _show_scores(summary: Mapping[str, Any]) -> None:
    columns = summary["models"]
    titles = [model["name"] for model in columns]
    if len(columns) == 1 and has_window(summary):
        titles = ["Overall", f"Last {summary['window']['rows']:,}"]
        columns = [*columns, columns[0]["window"]]
    header, _accuracy, *others = scores_table(titles, columns)  # The headline has accuracy.
    show_table([header, *others])


def _show_classes(model: Mapping[str, Any]) -> None:
    classes = model["per_class"]
    labels = weakest_classes(model) if len(classes) > MOST_CLASSES else list(classes)
    show_table(class_table(model, labels))
    if len(labels) < len(classes):
        whole = option("json", True)
        click.echo(f"These have the lowest F1 of {len(classes):,} classes; {whole} has them all.")
        return
    lines = [["Actual \\ predicted", *labels]]
    for label in labels:
        counts = model["confusion"].get(label, {})
        lines.append([label, *(f"{counts.get(other, 0):,}" for other in labels)])
    show_table(lines)


def _show_labels(model: Mapping[str, Any]) -> None:
    labels = commonest_classes(model)
    show_table(class_table(model, labels[:MOST_CLASSES]))
    if len(labels) > MOST_CLASSES:
        whole = option("json", True)
        click.echo(f"These are the commonest of {len(labels):,} labels; {whole} has them all.")
        show_table(frequency_table(model))


def _show_drift(model: Mapping[str, Any]) -> None:
    points = model["drift"]
    click.echo(f"\n{counted(len(points), 'drift point')} for {printable(model['name'])}")
    for change in ("rose", "fell"):
        if rows := [str(point["row"]) for point in points if point["error"] == change]:
            earlier = ["..."] * (len(rows) > _MOST_DRIFTS)
            click.echo(f"  The error {change} by row {', '.join(earlier + rows[-_MOST_DRIFTS:])}")
