"""One run of `streamnb replay`, from an opened table to its summary and its files."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from streamnb._inner import Inner

from .. import _interrupts
from .._inputs import spellings
from .._messages import note, warn
from ..evaluation.batch import Batch
from ..evaluation.chunks import PartitionStarter, read_batches
from ..evaluation.curves import DriftPoints, LearningCurves
from ..evaluation.loop import Loop
from ..evaluation.order import gathered, paced, shuffled
from ..evaluation.own_models import OwnModel
from ..evaluation.passes import Passes
from ..evaluation.results import Results
from ..evaluation.verdict import baseline_warnings
from ..output.events import write_events
from ..output.files import text_output
from ..output.progress import progress_bar
from ..output.tables import CurveFile, PredictionsFile
from ..reading import Table
from ._lineup import rival_contenders, winner
from ._replay_flags import Settings
from ._saved import new_label_warnings, watching_levels


def _paced(batches: Iterable[Batch], settings: Settings) -> Iterable[Batch]:
    return paced(batches, settings.rate) if settings.rate else batches


def _in_memory(batches: Iterable[Batch], settings: Settings) -> list[Batch]:
    rows = gathered(batches)
    if rows is None:
        return []
    return [rows if settings.shuffle is None else shuffled(rows, settings.shuffle)]


def emit_events(table: Table, settings: Settings) -> None:
    for name, kind in table.layout.kinds.items():
        if kind == "text":
            note(f"Column {name!r} is text: give the consumer --text {name!r}")
    batches: Iterable[Batch] = read_batches(table, settings.timing())
    if settings.shuffle is not None:
        batches = _in_memory(batches, settings)
    write_events(_paced(batches, settings), settings.arrivals())


@dataclass
class Run:
    """An evaluation of `entries`. `loaded_labels` are those that a loaded model came with."""

    table: Table
    settings: Settings
    entries: list[OwnModel]
    loaded_labels: list[Hashable]
    curves: LearningCurves | None = None

    def in_order(self, rivals: dict[str, Any]) -> dict[str, Any]:
        settings, arrivals = self.settings, self.settings.arrivals()
        loop = Loop(
            [*self.entries, *rival_contenders(rivals, self.table.layout.kinds)],
            window=settings.window_rows,
            warm_up=settings.warm_up or 0,
            arrivals=arrivals,
        )
        models = len(loop.results.records)
        drift = DriftPoints(models) if settings.drift or settings.report else None
        self.curves = LearningCurves(models) if settings.report else None
        with contextlib.ExitStack() as files:
            predictions = curve = None
            if settings.predictions:
                predictions = PredictionsFile(
                    files.enter_context(text_output(settings.predictions))
                )
            if settings.curve:
                every = settings.every or settings.window_rows
                curve = CurveFile(files.enter_context(text_output(settings.curve)), every)
            loop.observers += filter(None, [drift, self.curves, predictions, curve])
            passes, interrupted = self._drive(loop)
            if curve:
                curve.finish(loop.results)
        for message in loop.refusal_warnings():
            self.table.warn(message)
        if arrivals and (doubt := arrivals.doubt()):
            self.table.warn(doubt)
        warm_up = (settings.warm_up or 0) - loop.warm_up_left if settings.holdout is None else 0
        summary = self._summary(loop.results, warm_up, interrupted)
        passes.add_training_scores(summary)
        for model, points in zip(summary["models"], drift.points if drift else (), strict=False):
            model["drift"] = list(points)
        return self._judged(summary)

    def in_parallel(self) -> dict[str, Any]:
        from ..parallel import replay_in_parallel

        settings, models = self.settings, [entry.model for entry in self.entries]
        if spellings(self.loaded_labels):
            raise ValueError("a parallel replay needs a model whose labels are all strings")
        alphas = [entry.alphas for entry in self.entries]
        warm_up = settings.warm_up or 0
        start = PartitionStarter(self.table.layout.kinds, alphas, settings.window_rows, warm_up)
        results, models = replay_in_parallel(
            self.table, models, start, workers=settings.workers, scheduler=settings.scheduler
        )
        for entry, model in zip(self.entries, models, strict=True):
            entry.model = model
        for message in results.refusal_warnings():
            self.table.warn(message)
        return self._judged(self._summary(results, warm_up, interrupted=False))

    def write_files(self, summary: dict[str, Any]) -> None:
        settings = self.settings
        name, model = winner(self.entries, summary)
        if settings.save and not model.classes_:
            warn(f"nothing was learned, so {settings.save} is not written")
        elif settings.save:
            Inner(model).metadata["layout"] = self.table.layout.to_data()
            model.save(settings.save)
            note(f"Saved {name} to {settings.save}")
        if settings.report and not summary["rows"]:
            warn(f"no row was scored, so {settings.report} is not written")
        elif settings.report and self.curves:
            from ..output.report import render_report

            evidence = {str(label): items for label, items in model.strongest_evidence().items()}
            curves = self.curves.curves(settings.window_rows)
            page = render_report(
                summary, self.table.paths, settings.described(), curves, (name, evidence)
            )
            with text_output(settings.report) as file:
                file.write(page)

    def _drive(self, loop: Loop) -> tuple[Passes, bool]:
        """Feed the loop every row. Also return whether Ctrl-C cut that short."""
        settings, table = self.settings, self.table
        batches: Iterable[Batch] = read_batches(
            table, settings.timing(), spellings(self.loaded_labels)
        )
        if settings.load:
            batches = watching_levels(self.entries[0].model, batches, table.warn)
        interrupted = False
        with progress_bar() as show:
            passes = Passes(loop, table, show)
            try:
                if settings.shuffle is not None or settings.holdout:
                    batches = _in_memory(batches, settings)
                    passes.rows_to_come = sum(map(len, batches))
                if settings.holdout:
                    for rows in batches:
                        passes.hold_out(rows, settings.holdout, lambda rows: _paced(rows, settings))
                else:
                    passes.stream(_paced(batches, settings))
            except KeyboardInterrupt:
                interrupted = True
        with _interrupts.uninterrupted():
            loop.finish()
        if not passes.rows_learned and not interrupted:
            raise ValueError(f"no row could be learned: all {table.skipped:,} were skipped")
        return passes, interrupted

    def _summary(self, results: Results, warm_up: int, interrupted: bool) -> dict[str, Any]:
        table = self.table
        for message in new_label_warnings(self.loaded_labels, results.labels.values):
            table.warn(message)
        return {
            "rows": results.rows,
            "skipped": table.skipped + table.unlabelled,
            "unlabelled": table.unlabelled,
            "warm_up": warm_up,
            "interrupted": interrupted,
            "target": table.layout.target,
            "columns": table.layout.kinds,
            **results.summary(as_text=True),
        }

    def _judged(self, summary: dict[str, Any]) -> dict[str, Any]:
        if self.settings.warm_up and not summary["rows"]:
            self.table.warn("no row was scored: all were within --warm-up")
        for message in baseline_warnings(summary):
            self.table.warn(message)
        return summary | {"warnings": self.table.warnings}
