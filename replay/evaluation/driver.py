"""The one evaluation: take candidates through a stream, and judge the results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from streamnb._base.batch import Batch
from streamnb._base.refusals import check_classes
from streamnb._schema.wording import option

from .._interrupts import uninterrupted
from .arrivals import Arrivals
from .candidate import SHARED_ONLY, Candidate
from .curves import DriftPoints
from .goals import Goal
from .loop import Loop, Observer
from .novelty import new_label_warnings, watching_levels
from .order import in_memory, paced
from .own_models import OwnModel
from .report_data import ReportData
from .results import DEFAULT_WINDOW, Results
from .streams import Stream
from .verdict import choice_warning, main_scores, score_warnings

Show = Callable[[float | None, str], None]  # It takes the share done, if known, and a status.


@dataclass(frozen=True)
class Protocol:
    """How to evaluate."""

    window: int = DEFAULT_WINDOW
    warm_up: int = 0
    arrivals: Arrivals | None = None  # of late labels
    shuffle: int | None = None  # a seed
    holdout: float | None = None  # the share of the rows that finished models are tested on
    rate: float | None = None  # rows a second
    frozen: bool = False  # whether nothing is learned
    goal: Goal | None = None  # to choose a threshold for
    drift: bool = False  # whether to find where the error rate changes
    for_report: bool = False  # whether to gather what a report shows
    interruptible: bool = False  # whether Ctrl-C ends the run with the results so far
    ask: float | None = None  # the share of the labels that each candidate may choose to learn


class Run:
    """One evaluation. `results`, `report_data` and `summary` hold its outcome."""

    results: Results
    summary: dict[str, Any]

    def __init__(self, stream: Stream, candidates: Sequence[Candidate], protocol: Protocol) -> None:
        self.stream, self.candidates, self.protocol = stream, candidates, protocol
        models = sum(len(each.names) for each in candidates)
        for each in candidates:
            each.ask = protocol.ask
        self.report_data = ReportData(models) if protocol.for_report else None
        self._drift = DriftPoints(models) if protocol.drift else None
        self._known_labels = candidates[0].known_labels
        self._own = candidates[0].model if isinstance(candidates[0], OwnModel) else None
        self._kinds = stream.kinds
        self._held = uninterrupted if protocol.interruptible else nullcontext
        self._rows_learned = self._rows_seen = 0
        self._rows_to_come: int | None = None  # known if the stream was read into memory
        self._shares: tuple[Any, Any] = 0, 0  # read before the current batch, and with it
        self._training: Results | None = None

    def run(self, show: Show, observers: Iterable[Observer] = ()) -> None:
        """Predict, score and then learn each row, in this process."""
        protocol, problems, self._show = self.protocol, self.stream.problems, show
        model = self.candidates[0].model
        counts = model.class_counts if protocol.frozen else {}
        loop = Loop(
            self.candidates,
            window=protocol.window,
            warm_up=protocol.warm_up,
            arrivals=protocol.arrivals,
            observers=[*filter(None, [self._drift, self.report_data]), *observers],
            label_counts={label: round(weight) for label, weight in counts.items()},
            rows_before=model._total_weight() if protocol.frozen else 0,
        )
        interrupted = False
        try:
            self._feed(loop)
        except KeyboardInterrupt:
            if not (interrupted := protocol.interruptible):
                raise
        with self._held():
            loop.finish()
        if problems.skipped and not (self._rows_learned or loop.results.rows or interrupted):
            done = "scored" if protocol.frozen else "learned"
            raise ValueError(f"no row could be {done}: all {problems.skipped:,} were skipped")
        for message in loop.late_refusals():
            if problems.strict and not self.stream.from_files:
                raise ValueError(message)
            problems.warn(message)
        warm_up = 0 if protocol.holdout else protocol.warm_up - loop.warm_up_left
        self.conclude(loop.results, warm_up, interrupted)

    def conclude(self, results: Results, warm_up: int, interrupted: bool = False) -> None:
        """Summarise and judge these results, which workers may have found."""
        stream, problems, self.results = self.stream, self.stream.problems, results
        self.summary = summary = {
            "rows": results.rows,
            "skipped": problems.skipped + problems.unlabelled,
            "unlabelled": problems.unlabelled,
            "warm_up": warm_up,
            "before_first_label": results.before_first_label,
            "interrupted": interrupted,
            "frozen": self.protocol.frozen,
            "threshold": self.candidates[0].threshold,
            "target": stream.target,
            "columns": self._kinds,
            **results.summary(as_text=stream.from_files),
        }
        if self._training:
            training = self._training.summary()
            summary["training"] = {"rows": self._rows_learned, "baselines": training["baselines"]}
            for model, scores in zip(summary["models"], training["models"], strict=True):
                if not results.multilabel:
                    model["kappa_temporal"] = model["window"]["kappa_temporal"] = None
                model["training"] = {name: scores[name] for name in main_scores(scores)}
        asked = [each.asked for each in self.candidates for _ in each.names]
        for place, model in enumerate(summary["models"]):
            if str(model["name"]).endswith(SHARED_ONLY):
                model["shared_only"] = True
            if self.protocol.ask:
                model["asked"] = asked[place]
            if self._drift:
                model["drift"] = list(self._drift.points[place])
            if goal := self.protocol.goal:
                model["chosen"] = goal.choose(results.records[place].overall.ranking.cuts())
        known = set(map(str, self._known_labels))
        classes = summary["models"][0]["per_class"] if self.protocol.frozen else {}
        summary["unseen_labels"] = {
            key: classes[key]["rows"] for key in classes if key not in known
        }
        for message in filter(None, self._doubts()):
            problems.warn(message)
        summary["warnings"] = problems.warnings

    def _doubts(self) -> Iterator[str | None]:
        protocol, summary = self.protocol, self.summary
        yield from self.results.refusal_warnings()
        yield protocol.arrivals.doubt() if protocol.arrivals else None
        if summary["before_first_label"] and not summary["rows"]:
            yield "no row was scored: all came before the first label"
        elif protocol.warm_up and not summary["rows"]:
            yield f"no row was scored: all were within {option('warm_up')}"
        rows = sum(summary["unseen_labels"].values())
        wrong = f". {rows:,} row{'s' * (rows > 1)} with a new label scored as wrong" * bool(rows)
        wrong *= not self.results.multilabel
        for message in new_label_warnings(self._known_labels, self.results.labels.values):
            yield message + wrong
        at_once = not (protocol.frozen or protocol.holdout or protocol.arrivals or protocol.ask)
        following = (each for each in self.candidates if at_once and each.follows_labels)
        prompt = [str(name) for each in following for name in each.names]
        yield from score_warnings(summary, prompt, tells_of_order=not self.stream.from_files)
        for model in summary["models"] if protocol.goal else ():
            yield choice_warning(summary["positive"], model)

    def _feed(self, loop: Loop) -> None:
        protocol, batches = self.protocol, self._batches()
        if protocol.shuffle is not None or protocol.holdout:
            batches = iter(gathered := in_memory(batches, protocol.shuffle))
            self._rows_to_come = sum(map(len, gathered))
        for batch in batches if protocol.holdout else paced(batches, protocol.rate):
            if protocol.holdout:
                self._hold_out(loop, batch, protocol.holdout)
            else:
                self._shares = self._shares[1], self.stream.share_read()
                self._step_through(loop, batch, train=not protocol.frozen)

    def _batches(self) -> Iterator[Batch]:
        own, warn, batches = self._own, self.stream.problems.warn, self.stream.batches
        if self._known_labels and self.stream.from_files:
            batches = watching_levels(own, batches, warn)
        schema = None
        for batch in batches:
            if batch.schema is not schema and (schema := batch.schema):
                # On a slow pipe, a column that began empty gets its kind after models are built.
                for name, kind in schema.kinds.items():
                    if kind == "text" and self._kinds.get(name) != "text":
                        warn(
                            f"column {name!r} was empty at first and holds text: name it in "
                            f"{option('text')}, or the mixed and adaptive models take each text as "
                            "one level"
                        )
                self._kinds = schema.kinds
            yield batch if own is None else own._own_labels(batch)

    def _hold_out(self, loop: Loop, rows: Batch, fraction: float) -> None:
        """Train on the first rows, and score the finished models on the rest and then on those."""
        split = len(rows) - round(fraction * len(rows))
        if not 0 < split < len(rows):
            raise ValueError(f"{len(rows)} rows are too few to hold out a share of {fraction}")
        self._rows_to_come = len(rows) + split
        self._training = Loop(self.candidates).results  # should Ctrl-C come first
        loop.warm_up_left = split
        left_out = self._step_through(loop, rows[:split], train=True)
        loop.warm_up_left = 0
        for candidate in self.candidates:
            candidate.freeze()
        for batch in paced([rows[split:]], self.protocol.rate):
            self._step_through(loop, batch, train=False)
        learned = rows[np.delete(np.arange(split), left_out)]
        truths: Any = (rows.labels[code] for code in learned.codes.tolist())
        counts = Counter(chain.from_iterable(truths) if loop.results.multilabel else truths)
        again = Loop(self.candidates, label_counts=counts, rows_before=len(learned))
        self._training = again.results
        self._step_through(again, learned, train=False)

    def _step_through(self, loop: Loop, batch: Batch, *, train: bool) -> list[int]:
        """Return the positions of the rows left out. Ctrl-C gets in only between steps."""
        problems, left_out = self.stream.problems, []
        for start, piece in loop.pieces(batch):
            if self._own is not None:
                check_classes(self._own, len(loop.results.labels))
            with self._held():
                refused = loop.step(piece, train=train)
                self._rows_learned += (len(piece) - len(refused)) * train
                problems.refuse(piece, refused)
            left_out += [start + row for row, _ in refused]
            if problems.strict:
                for message in (*loop.results.refusal_warnings(), *loop.late_refusals()):
                    raise ValueError(message)
            self._rows_seen += len(piece)
            before, share = self._shares
            if self._rows_to_come:
                share = self._rows_seen / self._rows_to_come
            elif share is not None:
                share = before + (share - before) * (start + len(piece)) / len(batch)
            self._show(share, loop.results.status(self._rows_seen))
        return left_out
