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

from streamnb._inner import Inner

from .._escaping import spreadsheet_text
from .._inputs import Inputs
from .._messages import note, warn
from .._refusals import Refused, accepted_parts
from ..output.files import check_outputs, text_output
from ..output.wording import counted
from ..reading import Chunk, Options, Table, open_table
from ..reading.spellings import find_column
from ._reading import reading_options
from ._saved import checkpoints_among, open_model, saved_layout, watching_levels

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
    Inner(model).freeze()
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
        names = tuple(table.header[find_column(each, table.header, files[0])] for each in keep)
        if as_json:
            _write_json(file, groups, names, labels)
        else:
            _write_csv(file, groups, names, labels, several_files=len(files) > 1)
    if table.skipped:
        note(f"{counted(table.skipped, 'row')} skipped, with no prediction")


def _answers(model: Any, table: Table, keep: tuple[str, ...]) -> Iterator[list[_Answer]]:
    layout, answered = None, False
    for chunk in watching_levels(model, table.chunks(), table.warn):
        if table.layout is not layout:
            layout = table.layout
            inputs = Inputs(model, layout.kinds)
        kept = [chunk.extra[name] for name in keep]
        refused: Refused = []
        for rows, (probabilities, best) in _predict(model, inputs, chunk, refused):
            answered = True
            yield [
                _Answer(chunk.source, int(chunk.lines[row]), [cells[row] for cells in kept], *found)
                for row, *found in zip(rows, best.tolist(), probabilities.tolist(), strict=True)
            ]
        for row, error in refused:
            table.refuse(chunk, row, error)
    if table.skipped and not answered:
        raise ValueError(f"no row could be predicted: all {table.skipped:,} were skipped")


def _predict(
    model: Any, inputs: Inputs, chunk: Chunk, refused: Refused
) -> Iterator[tuple[range, Any]]:
    names, columns = inputs(chunk.names, chunk.columns)

    def predict(part: slice) -> Any:
        cells = [column[part] for column in columns]
        return Inner(model).predict_columns(names, cells, part.stop - part.start)

    rows, size = range(len(chunk)), max(1, _MOST_CELLS // len(model.classes_))
    for start in rows[::size]:
        yield from accepted_parts(predict, rows[start : start + size], refused)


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
    before = ["file"] * several_files + ["line"]
    after = ["prediction", *(f"p({label})" for label in labels)]
    kept_names = [f"kept {name}" if name in before + after else name for name in keep]
    writer.writerow(map(spreadsheet_text, before + kept_names + after))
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
