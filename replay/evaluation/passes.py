"""Take a loop through a table: as a stream, or as a training part and a held-out part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from .._interrupts import uninterrupted
from .._refusals import check_classes
from ..reading import Table
from .batch import Batch
from .loop import Loop
from .results import Results


class Passes:
    """Reports what the models refuse to the table, and lets Ctrl-C in only between steps."""

    def __init__(self, loop: Loop, table: Table, show: Callable[[float | None, str], None]) -> None:
        self.rows_learned = 0
        self.rows_to_come: int | None = None  # Known if the table was read into memory.
        self._rows_seen = 0
        self._bytes = (0, 0)  # Read before the current batch, and with it.
        self._loop = loop
        self._table = table
        self._layout = table.layout
        self._show = show
        self._training: Results | None = None

    def stream(self, batches: Iterable[Batch], *, train: bool = True) -> list[int]:
        """Test, then train. Return the positions of the last batch's rows that were left out."""
        left_out: list[int] = []
        for batch in batches:
            self._follow_layout()
            self._bytes = self._bytes[1], self._table.bytes_read
            left_out = self._run(self._loop, batch, train=train)
        return left_out

    def hold_out(
        self, rows: Batch, fraction: float, pace: Callable[[list[Batch]], Iterable[Batch]]
    ) -> None:
        """Train on the first rows, and score the finished models on the rest and then on those."""
        split = len(rows) - round(fraction * len(rows))
        if not 0 < split < len(rows):
            raise ValueError(f"{len(rows)} rows are too few to hold out a share of {fraction}")
        loop = self._loop
        self.rows_to_come = len(rows) + split
        self._training = Results(
            [record.name for record in loop.results.records], loop.results.labels, 1
        )
        loop.warm_up_left = split
        left_out = self.stream([rows[:split]])
        loop.warm_up_left = 0
        for contender in loop.contenders:
            contender.freeze()
        for batch in pace([rows[split:]]):
            self._run(loop, batch, train=False)
        learned = rows[np.delete(np.arange(split), left_out)]
        counts: Counter[Hashable] = Counter(rows.labels[code] for code in learned.codes.tolist())
        again = Loop(loop.contenders, label_counts=counts)
        self._training = again.results
        self._run(again, learned, train=False)

    def add_training_scores(self, summary: dict[str, Any]) -> None:
        if self._training:
            training = self._training.summary()
            summary["training"] = {"rows": self.rows_learned, "baselines": training["baselines"]}
            for model, scores in zip(summary["models"], training["models"], strict=True):
                model["kappa_temporal"] = model["window"]["kappa_temporal"] = None
                model["training"] = {name: scores[name] for name in ("accuracy", "log_loss")}

    def _run(self, loop: Loop, batch: Batch, *, train: bool) -> list[int]:
        left_out = []
        for start, piece in loop.pieces(batch):
            check_classes(loop.contenders[0].model, len(piece.labels))
            with uninterrupted():
                refused = loop.step(piece, train=train)
                self.rows_learned += (len(piece) - len(refused)) * train
                for row, error in refused:
                    self._table.problems.skip(piece.sources[row], int(piece.lines[row]), str(error))
                    left_out.append(start + row)
            if self._table.options.strict:
                for message in loop.refusal_warnings():
                    raise ValueError(message)
            self._rows_seen += len(piece)
            self._show_progress((start + len(piece)) / len(batch))
        return left_out

    def _show_progress(self, share_of_batch: float) -> None:
        share = None
        if self.rows_to_come:
            share = self._rows_seen / self.rows_to_come
        elif self._table.total_bytes:
            before, after = self._bytes
            share = (before + share_of_batch * (after - before)) / self._table.total_bytes
        self._show(share, self._loop.results.status(self._rows_seen))

    def _follow_layout(self) -> None:
        """On a slow pipe, a column that began empty gets its kind after the models are built."""
        if self._table.layout is self._layout:
            return
        before, self._layout = self._layout.kinds, self._table.layout
        for contender in self._loop.contenders:
            contender.use_columns(self._layout.kinds)
        for name, kind in self._layout.kinds.items():
            if kind == "text" and before.get(name) != "text":
                self._table.warn(
                    f"column {name!r} was empty at first and holds text: name it in --text, or "
                    "the mixed and adaptive models take each text as one level"
                )
