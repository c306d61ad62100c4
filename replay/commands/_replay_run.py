"""One run of `streamnb replay` or `evaluate`, from an opened table to its summary."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from .. import _interrupts
from .._inputs import spellings
from .._messages import note
from ..evaluation.batch import Batch
from ..evaluation.chunks import PartitionStarter, read_batches
from ..evaluation.curves import DriftPoints
from ..evaluation.exhibits import Exhibits
from ..evaluation.loop import Loop
from ..evaluation.order import gathered, paced, shuffled
from ..evaluation.own_models import OwnModel
from ..evaluation.passes import Passes
from ..evaluation.results import Results
from ..evaluation.verdict import score_warnings
from ..output import wording
from ..output.events import write_events
from ..output.files import text_output
from ..output.progress import progress_bar
from ..output.tables import CurveFile, PredictionsFile
from ..reading import Table
from ._lineup import rival_contenders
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
        if kind in ("text", "datetime", "vector"):
            note(f"Column {name!r} is {kind}: give the consumer --{kind} {name!r}")
    batches: Iterable[Batch] = read_batches(table, settings.timing())
    if settings.shuffle is not None:
        batches = _in_memory(batches, settings)
    write_events(_paced(batches, settings), settings.arrivals())


@dataclass
class Run:
    """An evaluation of `entries`. `loaded_labels` are those that a loaded model came with.

    A `frozen` run learns nothing.
    """

    table: Table
    settings: Settings
    entries: list[OwnModel]
    loaded_labels: list[Hashable]
    frozen: bool = False
    results: Results = field(init=False)
    exhibits: Exhibits | None = None

    def in_order(self, rivals: dict[str, Any]) -> dict[str, Any]:
        settings, arrivals = self.settings, self.settings.arrivals()
        first, counts = self.entries[0], {}
        if self.frozen:
            first.freeze(in_place=not settings.save)  # What is saved must be able to learn.
            counts = {label: round(weight) for label, weight in first.model.class_counts.items()}
        loop = Loop(
            [*self.entries, *rival_contenders(rivals, self.table.layout.kinds, first)],
            window=settings.window_rows,
            warm_up=settings.warm_up or 0,
            arrivals=arrivals,
            label_counts=counts,
        )
        models = len(loop.results.records)
        drift = DriftPoints(models) if settings.drift or settings.report else None
        self.exhibits = Exhibits(models) if settings.report else None
        with contextlib.ExitStack() as files:
            predictions = curve = None
            if settings.predictions:
                predictions = PredictionsFile(
                    files.enter_context(text_output(settings.predictions))
                )
            if settings.curve:
                every = settings.every or settings.window_rows
                curve = CurveFile(files.enter_context(text_output(settings.curve)), every)
            loop.observers += filter(None, [drift, self.exhibits, predictions, curve])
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

    def _drive(self, loop: Loop) -> tuple[Passes, bool]:
        """Feed the loop every row. Also return whether Ctrl-C cut that short."""
        settings, table = self.settings, self.table
        batches: Iterable[Batch] = read_batches(
            table, settings.timing(), spellings(self.loaded_labels)
        )
        if self.loaded_labels:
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
                    passes.stream(_paced(batches, settings), train=not self.frozen)
            except KeyboardInterrupt:
                interrupted = True
        with _interrupts.uninterrupted():
            loop.finish()
        if not (passes.rows_learned or loop.results.rows or interrupted):
            done = "scored" if self.frozen else "learned"
            raise ValueError(f"no row could be {done}: all {table.skipped:,} were skipped")
        return passes, interrupted

    def _summary(self, results: Results, warm_up: int, interrupted: bool) -> dict[str, Any]:
        table, self.results = self.table, results
        return {
            "rows": results.rows,
            "skipped": table.skipped + table.unlabelled,
            "unlabelled": table.unlabelled,
            "warm_up": warm_up,
            "interrupted": interrupted,
            "frozen": self.frozen,
            "threshold": self.entries[0].threshold,
            "target": table.layout.target,
            "columns": table.layout.kinds,
            **results.summary(as_text=True),
        }

    def _judged(self, summary: dict[str, Any]) -> dict[str, Any]:
        settings, results, warn = self.settings, self.results, self.table.warn
        if settings.warm_up and not summary["rows"]:
            warn("no row was scored: all were within --warm-up")
        summary["unseen_labels"] = self._unseen_labels(summary)
        for message in new_label_warnings(self.loaded_labels, results.labels.values):
            if rows := sum(summary["unseen_labels"].values()):
                message += f". {wording.counted(rows, 'row')} with a new label scored as wrong"
            warn(message)
        at_once = not (self.frozen or settings.holdout or settings.delay or settings.delay_column)
        prompt = [name for each in self.entries if each.follows_labels for name in each.names]
        for message in score_warnings(summary, prompt if at_once else ()):
            warn(message)
        if settings.goal:
            for model, record in zip(summary["models"], results.records, strict=True):
                model["chosen"] = settings.goal.choose(record.overall.ranking.cuts())
                if doubt := wording.choice_warning(summary["positive"], model):
                    warn(doubt)
        return summary | {"warnings": self.table.warnings}

    def _unseen_labels(self, summary: dict[str, Any]) -> dict[str, int]:
        """The rows of each label that a frozen model cannot predict."""
        known = set(map(str, self.loaded_labels))
        classes = summary["models"][0]["per_class"] if self.frozen else {}
        return {label: scores["rows"] for label, scores in classes.items() if label not in known}
