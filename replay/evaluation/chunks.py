"""The reader's chunks as the loop's batches."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._refusals import Refused
from ..reading import Chunk, Table
from .batch import Batch
from .loop import Loop
from .own_models import OwnModel
from .timing import Timing


def batch_of(chunk: Chunk) -> Batch:
    sources = np.broadcast_to(np.array(chunk.source, object), len(chunk))
    return Batch(chunk.names, chunk.columns, chunk.labels, chunk.codes, sources, chunk.lines)


def read_batches(
    table: Table, timing: Timing | None, own_labels: Mapping[str, Hashable] | None = None
) -> Iterator[Batch]:
    """`own_labels` gives a loaded model's label for each text."""
    latest = -np.inf
    for chunk in table.chunks():
        batch = batch_of(chunk)
        if own_labels:
            batch = replace(batch, labels=[own_labels[text] for text in chunk.labels])
        if timing:
            batch = _timed(batch, chunk, timing, table)
        if not len(batch):
            continue
        if batch.times is not None and latest < np.inf:
            if (backwards := np.flatnonzero(np.diff(batch.times, prepend=latest) < 0)).size:
                table.warn(
                    f"{batch.place(backwards[0])}: the time goes backwards, so some labels will "
                    "come later than the delay says; sort the rows by time"
                )
            latest = np.inf if backwards.size else batch.times[-1]
        yield batch


def _timed(batch: Batch, chunk: Chunk, timing: Timing, table: Table) -> Batch:
    """Add each row's time and delay, and leave out the rows in which they cannot be read."""
    times, waits = np.zeros((2, len(batch)))
    kept = []
    for row in range(len(batch)):
        try:
            if timing.time_column:
                times[row] = timing.time(chunk.extra[timing.time_column][row])
            if timing.delay_column:
                waits[row] = timing.wait(chunk.extra[timing.delay_column][row], times[row])
        except ValueError as error:
            table.refuse(chunk, row, error)
        else:
            kept.append(row)
    timing.check_unit(times.max())
    batch = replace(
        batch,
        times=times if timing.time_column else None,
        waits=waits if timing.delay_column else None,
    )
    return batch if len(kept) == len(batch) else batch[np.array(kept, np.intp)].relabelled()


@dataclass(frozen=True)
class PartitionStarter:
    """Begins the loop over one partition of a parallel replay. It travels to the workers."""

    kinds: Mapping[str, str]
    alphas: Sequence[Sequence[float]]  # For each model.
    window: int
    warm_up: int

    def __call__(
        self, models: Sequence[Any], label_counts: Mapping[Hashable, int], last: Hashable
    ) -> PartitionLoop:
        contenders = [
            OwnModel(model.tags.name, model, self.kinds, alphas=alphas)
            for model, alphas in zip(models, self.alphas, strict=True)
        ]
        loop = Loop(
            contenders,
            window=self.window,
            warm_up=self.warm_up,
            label_counts=label_counts,
            last=last,
        )
        return PartitionLoop(loop)


class PartitionLoop:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self.results = loop.results

    def feed(self, chunk: Chunk) -> Refused:
        return self._loop.feed(batch_of(chunk))
