"""`streamnb predict`: label the rows of files with a saved model."""

from __future__ import annotations

import contextlib
import io
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click

from streamnb._base.answers import Answering, nothing_familiar
from streamnb._base.batch import Batch, Refused
from streamnb._base.diagnostics import usage_notes
from streamnb._base.refusals import accepted_parts, predicted_parts
from streamnb._schema.records import rows_of

from .._messages import note, warn
from ..evaluation.novelty import watching_levels
from ..output.answers import Block, CsvAnswers, JsonAnswers
from ..output.files import text_output
from ..output.wording import counted
from ..reading import Options, Table, open_table
from ..reading.spellings import find_column
from ._deciding import answer_options, open_to_answer
from ._help import Sectioned
from ._outputs import check_outputs
from ._reading import reading_options
from ._saved import checkpoints_among, encoder_option, with_tenant

_Parts = Iterator[tuple[range, Any, Any, Any]]  # runs of rows, each with the end of its `Block`


@click.command("predict", cls=Sectioned, common="output keep json top min-confidence explain")
@click.argument("model_path", metavar="MODEL")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--keep", metavar="COL", multiple=True, help="Copy this column. Repeatable.")
@click.option("--output", metavar="OUT", help="Write to this file, not to standard output.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, not CSV.")
@answer_options
@encoder_option
@reading_options(target=False)
def command(
    model_path: str,
    files: tuple[str, ...],
    keep: tuple[str, ...],
    output: str | None,
    as_json: bool,
    encoder: str | None,
    reading: Options,
    positive: str | None,
    threshold: float | None,
    **shape: Any,
) -> None:
    """Label each row with a saved model, which learns nothing.

    MODEL is a snapshot or a consumer's state folder. It remembers how its columns were read.
    """
    check_outputs({"--output": output}, [model_path, *checkpoints_among(model_path), *files])
    model, schema = open_to_answer(model_path, encoder, reading, positive, threshold, files)
    if positive is not None and model.threshold is None:
        warn("--positive changes no prediction without --threshold")
    model._freeze()
    reading, classes = with_tenant(reading, model._option("tenant")), model._all_classes()
    answering = Answering(**{name: value for name, value in shape.items() if value is not None})
    answering.check(model)
    if answering.min_familiarity is not None and not model.classes_:
        raise ValueError(nothing_familiar())
    if model.tags.multilabel and not as_json and answering.listed(len(classes)) < len(classes):
        answering = replace(answering, top=answering.listed(len(classes)))  # for even columns
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    with (
        open_table(files, reading, schema, labelled=False, extra=keep, on_warning=warn) as table,
        text_output(output) if output else contextlib.nullcontext(sys.stdout) as file,
    ):
        if schema is None:
            for message in usage_notes(model, table.schema):
                warn(message)
        names = tuple(table.header[find_column(each, table.header, files[0])] for each in keep)
        writer = (
            JsonAnswers(file, classes, names)
            if as_json
            else CsvAnswers(
                file, classes, names, answering, len(files) > 1, table.schema.label_separator
            )
        )
        for block in _blocks(model, table, keep, answering):
            writer.write(block)
    if table.problems.skipped:
        note(f"{counted(table.problems.skipped, 'row')} skipped, with no prediction")


def _blocks(
    model: Any, table: Table, keep: tuple[str, ...], answering: Answering
) -> Iterator[Block]:
    answered, parts = False, _tagged if model.tags.multilabel else _classified
    for batch in watching_levels(model, table.batches(), table.warn):
        refused: Refused = []
        for run, *results in parts(model, model._features(batch), answering, refused):
            answered, part = True, slice(run.start, run.stop)
            kept = [batch.extra[name][part] for name in keep]
            yield Block(batch.sources[0], batch.lines[part], kept, *results)
        table.problems.refuse(batch, refused)
    if table.problems.skipped and not answered:
        raise ValueError(f"no row could be predicted: all {table.problems.skipped:,} were skipped")


def _classified(model: Any, features: Batch, answering: Answering, refused: Refused) -> _Parts:
    shared = len(model.classes_)
    rows = rows_of(features.names, features.columns) if answering.reads_rows else None
    for run, (labels, chances, best) in predicted_parts(model, features, refused):
        answers = None
        if not answering.is_plain or model._option("tenant") is not None:
            choices = [*labels, None]
            answers = [
                answering.answer(
                    model, rows and rows[row], _offered(labels, own, shared), choices[code]
                )
                for row, own, code in zip(run, chances.tolist(), best.tolist(), strict=True)
            ]
        yield run, best, chances, answers


def _tagged(model: Any, features: Batch, answering: Answering, refused: Refused) -> _Parts:
    listed = answering.listed(len(model._all_classes()))

    def answer(part: Batch) -> list[dict[str, Any]]:
        _expected = model._expect(part.rows())
        pairs = ((row, model._tag(row, listed)) for row in rows_of(part.names, part.columns))
        return [answering.answer(model, row, each, list(each.chosen)) for row, each in pairs]

    for run, answers in accepted_parts(answer, features, range(len(features)), refused):
        yield run, None, None, answers


def _offered(labels: list[Any], chances: list[float], shared: int) -> dict[Any, float]:
    """Without the classes of other tenants, which follow the shared ones."""
    pairs = enumerate(zip(labels, chances, strict=True))
    return {label: chance for place, (label, chance) in pairs if chance or place < shared}
