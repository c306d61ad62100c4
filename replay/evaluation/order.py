"""Change the order or the pace in which batches come."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from streamnb._base.batch import Batch

from .labels import Labels

_TICKS_PER_SECOND = 20


def _gathered(parts: list[Batch]) -> Batch | None:
    if not parts:
        return None
    labels = Labels()
    codes = np.concatenate([labels.codes(part.labels).take(part.codes) for part in parts])
    last = parts[-1]  # On a slow pipe, a column that starts out empty joins later batches.
    tables = [(dict(zip(part.names or (), part.columns, strict=True)), len(part)) for part in parts]
    owners = [np.full(len(each), None) if each.tenants is None else each.tenants for each in parts]
    return Batch(
        last.names,
        [
            _joined(
                [table[name] if name in table else _blank(like, rows) for table, rows in tables]
            )
            for name, like in tables[-1][0].items()
        ],
        labels.values,
        codes,
        sources=_joined([part.sources for part in parts]),
        lines=_joined([part.lines for part in parts]),
        waits=_joined([part.waits for part in parts]),
        weights=_joined([part.weights for part in parts]),
        tenants=np.concatenate(owners) if any(part.tenants is not None for part in parts) else None,
        schema=last.schema,
    )


def in_memory(batches: Iterable[Batch], seed: int | None) -> list[Batch]:
    """All the rows in one batch, or in none if there are none; shuffled, if there is a seed."""
    rows = _gathered(list(batches))
    if rows is None or seed is None:
        return [] if rows is None else [rows]
    # Unlike numpy's newer generators, RandomState gives the same order in every release.
    return [rows[np.random.RandomState(seed).permutation(len(rows))].relabelled()]


def paced(batches: Iterable[Batch], rows_per_second: float | None) -> Iterator[Batch]:
    """The same rows, no faster than this. Time lost to a slow source is not made up."""
    if not rows_per_second:
        yield from batches
        return
    size = max(1, int(rows_per_second / _TICKS_PER_SECOND))
    due = time.monotonic()
    for batch in batches:
        for start in range(0, len(batch), size):
            piece = batch[start : start + size]
            time.sleep(max(0, due - time.monotonic()))
            due = max(due, time.monotonic() - 1 / _TICKS_PER_SECOND) + len(piece) / rows_per_second
            yield piece


def _joined(parts: Any) -> Any:
    if parts[0] is None:
        return None
    if isinstance(parts[0], list):
        return [value for part in parts for value in part]
    return np.concatenate(parts)


def _blank(like: Any, rows: int) -> Any:
    return [None] * rows if isinstance(like, list) else np.full(rows, np.nan)
