"""`streamnb predict`: label the rows of files with a saved model."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

import click

from .._escaping import spreadsheet_text
from .._inputs import Inputs
from .._messages import note, warn
from ..output.files import check_outputs, text_output
from ..output.wording import counted
from ..reading import Chunk, Options, Table, open_table
from ._reading import reading_options
from ._saved import checkpoints_among, open_model, saved_layout

_MOST_CELLS = 1 << 17  # Probabilities held at once, however many classes there are.


class _Answer(NamedTuple):
    file: str
    line: int
    kept: list[str]
    best: int
    probabilities: list[float]


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--keep", metavar="COL", multiple=True, help="Copy this column. Repeatable.")
@click.option("--output", metavar="OUT", help="Write to this file, not to standard output.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, not CSV.")
@reading_options(target=False)
def command(
    model_path: str,
    files: tuple[str, ...],
    keep: tuple[str, ...],
    output: str | None,
    as_json: bool,
    reading: Options,
) -> None:
    """Label each row with a saved model, which learns nothing.

    MODEL is a snapshot or a consumer's state folder. It remembers how its columns were read.
    """
    check_outputs({"--output": output}, [model_path, *checkpoints_among(model_path), *files])
    model = open_model(model_path)
    if not model.classes_:
        raise ValueError(f"{model_path} has learned nothing, so it cannot predict")
    layout = saved_layout(model, reading)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    with (
        open_table(files, reading, layout, labelled=False, extra=keep, on_warning=warn) as table,
        text_output(output) if output else contextlib.nullcontext(sys.stdout) as file,
    ):
        if layout is None:
            for message in Inputs(model, table.layout.kinds).notes:
                warn(message)
        labels = [str(label) for label in model.classes_]
        groups = _answers(model, table, keep)
        if as_json:
            _write_json(file, groups, keep, labels)
        else:
            _write_csv(file, groups, keep, labels, several_files=len(files) > 1)
    if table.skipped:
        note(f"{counted(table.skipped, 'row')} skipped, with no prediction")


def _answers(model: Any, table: Table, keep: tuple[str, ...]) -> Iterator[list[_Answer]]:
    size = max(1, _MOST_CELLS // len(model.classes_))
    layout, answered = None, False
    for chunk in table.chunks():
        if table.layout is not layout:
            layout = table.layout
            inputs = Inputs(model, layout.kinds)
        names, columns = inputs(chunk.names, chunk.columns)
        for start in range(0, len(chunk), size):
            rows = range(start, min(start + size, len(chunk)))
            kept = [chunk.extra[name] for name in keep]
            group = [
                _Answer(chunk.source, int(chunk.lines[row]), [cells[row] for cells in kept], *found)
                for row, found in _predict(model, names, columns, rows, chunk, table)
            ]
            answered = answered or bool(group)
            yield group
    if table.skipped and not answered:
        raise ValueError(f"no row could be predicted: all {table.skipped:,} were skipped")


def _predict(
    model: Any, names: Any, columns: list[Any], rows: range, chunk: Chunk, table: Table
) -> Iterable[tuple[int, tuple[int, list[float]]]]:
    """Each row with its best class and probabilities. Halving finds the rows that are refused."""
    part = [column[rows.start : rows.stop] for column in columns]
    try:
        probabilities, best = model._predict_columns(names, part, len(rows))
    except (ValueError, TypeError) as error:
        if len(rows) == 1:
            table.refuse(chunk, rows[0], error)
            return []
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        return [
            each for half in halves for each in _predict(model, names, columns, half, chunk, table)
        ]
    return zip(rows, zip(best.tolist(), probabilities.tolist(), strict=True), strict=True)


def _write_csv(
    file: TextIO,
    groups: Iterable[list[_Answer]],
    keep: tuple[str, ...],
    labels: list[str],
    *,
    several_files: bool,
) -> None:
    writer = csv.writer(file, lineterminator="\n")
    texts = [spreadsheet_text(label) for label in labels]
    header = ["file"] * several_files + ["line", *keep, "prediction"]
    writer.writerow(map(spreadsheet_text, header + [f"p({label})" for label in labels]))
    for group in groups:
        for source, line, kept, best, probabilities in group:
            place = [spreadsheet_text(source), line] if several_files else [line]
            writer.writerow([*place, *map(spreadsheet_text, kept), texts[best], *probabilities])
        file.flush()


def _write_json(
    file: TextIO, groups: Iterable[list[_Answer]], keep: tuple[str, ...], labels: list[str]
) -> None:
    for group in groups:
        for source, line, kept, best, probabilities in group:
            answer: dict[str, Any] = {
                "file": source,
                "line": line,
                "prediction": labels[best],
                "probabilities": dict(zip(labels, probabilities, strict=True)),
            }
            if keep:
                answer["kept"] = dict(zip(keep, kept, strict=True))
            file.write(json.dumps(answer) + "\n")
        file.flush()
