"""Results as text. Everything that comes from a file passes through `printable`."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._escaping import printable
from ..evaluation.verdict import best_model
from ..reading import Layout
from .wording import (
    SCORE_TITLES,
    columns_by_kind,
    counted,
    has_window,
    headline_table,
    percent,
    rows_line,
    score_text,
)

_MOST_CLASSES = 12
_MOST_NAMES = 40
_LONGEST_CELL = 60


def show_columns(layout: Layout) -> None:
    click.echo(printable(f"Target: {layout.target}"))
    reasons = {column.name: column.reason for column in layout.columns}
    for kind, names in columns_by_kind(layout.kinds).items():
        if kind == "ignored":
            names = [f"{name} ({reasons[name]})" if reasons[name] else name for name in names]
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        click.echo(printable(f"{kind.capitalize()}: {', '.join(names[:_MOST_NAMES])}{more}"))


def show_summary(summary: Mapping[str, Any]) -> None:
    click.echo(f"\n{rows_line(summary)}")
    if not summary["rows"]:
        return
    show_table(headline_table(summary))
    best = best_model(summary["models"])
    if len(summary["models"]) > 1:
        click.echo(f"\nMost accurate: {printable(best['name'])}")
    _show_scores(summary)
    _show_classes(best)
    for model in summary["models"]:
        if "drift" in model:
            _show_drift(model)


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
    columns = [(model["name"], model) for model in summary["models"]]
    if len(columns) == 1 and has_window(summary):
        model = columns[0][1]
        columns = [("Overall", model), (f"Last {summary['window']['rows']:,}", model["window"])]
    lines = [["", *(title for title, _ in columns)]]
    for name, title in SCORE_TITLES.items():
        if name != "accuracy" and any(scores[name] is not None for _, scores in columns):
            lines.append([title, *(score_text(name, scores[name]) for _, scores in columns)])
    show_table(lines)


def _show_classes(model: Mapping[str, Any]) -> None:
    classes, name = model["per_class"], model["name"]
    labels = list(classes)
    if len(labels) > _MOST_CLASSES:
        labels = sorted(labels, key=lambda label: classes[label]["f1"])[:_MOST_CLASSES]
    lines = [[f"Class ({name})", "Rows", "Precision", "Recall", "F1"]]
    for label in labels:
        shares = (percent(classes[label][key]) for key in ("precision", "recall", "f1"))
        lines.append([label, f"{classes[label]['rows']:,}", *shares])
    show_table(lines)
    if len(labels) < len(classes):
        click.echo(f"These have the lowest F1 of {len(classes):,} classes; --json has them all.")
        return
    lines = [["Actual \\ predicted", *labels]]
    for label in labels:
        counts = model["confusion"].get(label, {})
        lines.append([label, *(f"{counts.get(other, 0):,}" for other in labels)])
    show_table(lines)


def _show_drift(model: Mapping[str, Any]) -> None:
    points = model["drift"]
    click.echo(f"\n{counted(len(points), 'drift point')} for {printable(model['name'])}")
    for change in ("rose", "fell"):
        if rows := [str(point["row"]) for point in points if point["error"] == change]:
            earlier = ["..."] * (len(rows) > _MOST_CLASSES)
            click.echo(f"  The error {change} by row {', '.join(earlier + rows[-_MOST_CLASSES:])}")
