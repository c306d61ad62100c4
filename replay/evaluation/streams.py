"""What is evaluated on: the rows of files, of a frame, or of any iterable."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from streamnb._base.batch import Batch, encoded
from streamnb._core.multilabel.sets import label_set
from streamnb._schema.spellings import is_absent

from ..reading import Table
from ..reading.problems import Problems
from .candidate import Candidate
from .timing import Timing

_FRAME_ROWS = 1 << 14


@dataclass
class Stream:
    """Labelled batches. `share_read` tells how much of the whole they have been, if it can."""

    batches: Iterable[Batch]
    problems: Problems
    share_read: Callable[[], float | None]
    target: Hashable
    kinds: Mapping[Any, str]
    from_files: bool = False


def of_table(table: Table, timing: Timing | None = None) -> Stream:
    batches = table.batches() if timing is None else timing.timed(table.batches(), table.problems)
    schema = table.schema
    return Stream(batches, table.problems, table.share_read, schema.target, schema.kinds, True)


def of_pairs(pairs: Any, multilabel: bool, total: int | None = None) -> Stream:
    """Pairs of features and label."""
    total = len(pairs) if isinstance(pairs, Sized) else getattr(pairs, "n_samples", total)

    def parts() -> Iterator[tuple[Batch, list[Any]]]:
        # A source may reuse one dict for every row.
        copies = ((dict(x) if isinstance(x, Mapping) else x, y) for x, y in pairs)
        size = Candidate.most_rows
        while part := list(islice(copies, size)):
            yield Batch(None, [[x for x, _ in part]]), [y for _, y in part]
            if isinstance(pairs, Sequence):  # Any other source may be slow.
                size = min(2 * size, _FRAME_ROWS)

    return _labelled(parts(), multilabel, total)


def of_frame(frame: Any, target: Hashable, models: Sequence[Any], multilabel: bool) -> Stream:
    """A narwhals frame, by column for these streamnb `models`; with none, as whole rows."""
    from streamnb._base.frames import from_frame

    def pairs() -> Iterator[tuple[Any, Any]]:
        for row in frame.iter_rows(named=True):
            label = row.pop(target)
            yield {name: value for name, value in row.items() if not is_absent(value)}, label

    parts = (frame[start : start + _FRAME_ROWS] for start in range(0, len(frame), _FRAME_ROWS))
    columns = (
        (from_frame(part.drop([target]), *models), part.get_column(target).to_list())
        for part in parts
    )
    if not models:
        return of_pairs(pairs(), multilabel, len(frame))
    return _labelled(columns, multilabel, len(frame))


def _labelled(
    parts: Iterable[tuple[Batch, list[Any]]], multilabel: bool, total: int | None
) -> Stream:
    """Number the rows, give them their labels, and count those that have none."""
    problems, done = Problems(strict=True), 0

    def batches() -> Iterator[Batch]:
        nonlocal done
        for rows, truths in parts:
            if multilabel:
                truths = [None if is_absent(y) else label_set(y) for y in truths]
            labels, codes = encoded(truths)
            start, done = done, done + len(truths)
            batch = replace(rows, labels=labels, codes=codes, lines=np.arange(start, done))
            kept = np.flatnonzero(~np.array([is_absent(label) for label in labels])[codes])
            problems.unlabelled += len(batch) - len(kept)
            if len(kept):
                yield batch if len(kept) == len(batch) else batch[kept].relabelled()

    return Stream(batches(), problems, lambda: done / total if total else None, None, {})
