"""Several files in a row, read as one table."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from streamnb._base.batch import Batch
from streamnb._schema.column import DECLARED
from streamnb._schema.schema import Schema
from streamnb._schema.wording import option

from .conversion import Converter
from .formats.base import Opening, Request
from .grid import Grid
from .options import Options
from .pitfalls import LabelRuns, LabelWatch
from .planning import Plan, Planner
from .problems import Problems, ReadError
from .sheets import Sheet
from .source import Source, size_of, source_name
from .spellings import find_column


class NoTarget(ReadError):
    """Neither an option, a saved model nor the format says which column holds the labels."""


@contextmanager
def open_table(
    paths: Sequence[str | os.PathLike[str]],
    options: Options,
    schema: Schema | None = None,
    *,
    labelled: bool = True,
    extra: Sequence[str] = (),
    aside: Sequence[str] = (),
    ordered: bool = True,
    on_warning: Callable[[str], None] | None = None,
) -> Iterator[Table]:
    """Open files ("-" is standard input) and take a first look, to settle the schema.

    `schema` is that of a saved model. Unless `labelled`, no target is needed and no row is left
    out for its label. The cells of the columns in `extra` and `aside` come with each batch, and
    those in `aside` are not features unless an option gives them a kind. Unless `ordered`, the rows
    will be shuffled, so their order draws no warning.
    """
    problems = Problems(options.strict, on_warning)
    with closing(Table([os.fspath(path) for path in paths], options, problems)) as table:
        table.begin(schema, labelled, extra, aside, ordered)
        yield table


class Table:
    """Opened files. The counts and the warnings grow as `batches` is consumed."""

    schema: Schema
    header: list[str]

    def __init__(self, paths: list[str], options: Options, problems: Problems) -> None:
        if not paths or paths.count("-") > 1:
            raise ReadError("name at least one file, and standard input at most once")
        self.paths, self.options, self.problems = paths, options, problems
        sizes = list(map(size_of, paths))  # This also finds a missing file before work begins.
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))
        self.watch: LabelWatch | None = None
        self.bytes_read_elsewhere = 0  # by workers
        self._sources: list[Source] = []

    @property
    def bytes_read(self) -> int:
        return self.bytes_read_elsewhere or sum(source.bytes_read for source in self._sources)

    def share_read(self) -> float | None:
        return self.bytes_read / self.total_bytes if self.total_bytes else None

    def warn(self, message: str) -> None:
        self.problems.warn(message)

    def batches(self) -> Iterator[Batch]:
        """Every usable row, once. A pipe's rows come as they arrive."""
        for sheet, plan in self.sheets():
            converter = Converter(plan, self.problems)
            grids = self._deciding_late(sheet, converter) if sheet.cut_short else sheet.grids()
            for batch in converter.batches(grids):
                if self.watch:
                    self.watch.add(LabelRuns.of(batch))
                yield batch
        self.finish()

    def sheets(self) -> Iterator[tuple[Sheet, Plan]]:
        """Each file in turn, opened and fitted to the schema."""
        yield self._first
        options = self.options
        if self._first[0].delimiter and not self._first[0].has_header:
            options = replace(options, header=False)
        for path in self.paths[1:]:
            sheet = self._open(path, options, self.schema)
            planner = Planner(sheet, options, self.problems)
            planner.align(self.schema)
            yield sheet, self._plan(planner)

    def finish(self) -> None:
        """Give the verdicts that need every row."""
        if not self.watch:
            return
        if not self.watch.seen.rows:
            counts = {"bad": self.problems.skipped, "without a label": self.problems.unlabelled}
            why = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
            names = ", ".join(map(source_name, self.paths))
            raise ReadError(f"{names} has no usable rows: {why or 'there is only a header'}")
        self.watch.finish()

    def close(self) -> None:
        for source in self._sources:
            source.close()

    def begin(
        self,
        saved: Schema | None,
        labelled: bool,
        extra: Sequence[str],
        aside: Sequence[str],
        ordered: bool,
    ) -> None:
        options = self.options
        if saved:
            self.options = options = replace(
                options,
                missing=saved.missing if options.missing is None else options.missing,
                fold_spelling=options.fold_spelling or saved.fold_spelling,
            )
        self._labelled, self._wanted = labelled, (*extra, *aside)
        if options.weight is not None:
            self._wanted += (options.weight,)
        sheet = self._open(self.paths[0], options, saved)
        if not saved and options.missing is None:
            options = replace(options, missing=sheet.format.missing)
        if options.target is None and not (saved and saved.target) and (labelled or not saved):
            options = replace(options, target=sheet.format.target)
            if labelled and options.target is None:
                raise NoTarget(f"name the column that holds the labels with {option('target')}")
        self.options = options
        planner = Planner(sheet, options, self.problems)
        if saved:
            planner.align(saved)
        self.schema = planner.adapted(saved) if saved else planner.new_schema(aside)
        self.header = sheet.names
        if len(sheet.look) and not self.schema.features and not sheet.cut_short:
            reasons = "; ".join(f"{one.name!r}: {one.reason}" for one in self.schema.columns[:10])
            raise ReadError(
                f"{sheet.source.name} has no column to learn from "
                f"({reasons or 'it has only the target'})"
            )
        self._extra = {
            wanted: sheet.names[find_column(wanted, sheet.names, sheet.source.name)]
            for wanted in self._wanted
        }
        self._first = sheet, self._plan(planner)
        if labelled:
            self.watch = LabelWatch(self.schema, self.problems, ordered=ordered)

    def _open(self, path: str, options: Options, schema: Schema | None) -> Sheet:
        features = [column.name for column in schema.features] if schema else []
        target = options.target or (schema.target if schema else None)
        ignored = [one.name for one in schema.columns if one.kind == "ignored"] if schema else []
        declared = schema is not None and all(one.reason == DECLARED for one in schema.features)
        extra = [*self._wanted, *ignored, *filter(None, [options.tenant_column])]
        request = Request(options, self._labelled, target, features, extra, declared)
        self._sources.append(Source(path))
        return Sheet(Opening(self._sources[-1], request, self.problems))

    def _plan(self, planner: Planner) -> Plan:
        return planner.plan(self.schema, self._extra, labelled=self._labelled)

    def _deciding_late(self, sheet: Sheet, converter: Converter) -> Iterator[Grid]:
        """A slow pipe's grids. Its look was short, so an empty column gets a kind when it fills."""
        for grid in sheet.grids():
            if converter.newly_filled(grid):
                planner = Planner(
                    sheet, self.options, self.problems, Grid.joined([sheet.look, grid])
                )
                self.schema = planner.completed(self.schema)
                converter.follow(self._plan(planner))
            yield grid
