"""Consecutive labelled rows, held by column."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .labels import Codes, Floats


@dataclass(frozen=True)
class Batch:
    """With `names` None, `columns` holds one list of whole rows."""

    names: list[str] | None
    columns: list[Any]
    labels: Sequence[Hashable]
    codes: Codes  # Positions in `labels`.
    sources: Any = None  # For rows from files, an array of each row's file name,
    lines: Any = None  # and one of its line.
    times: Floats | None = None  # When each row occurs; by default, its position in the stream.
    waits: Floats | None = None  # How long each label takes, where that differs by row.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Batch:
        def pick(column: Any) -> Any:
            if isinstance(column, list) and not isinstance(rows, slice):
                return [column[row] for row in rows.tolist()]
            return None if column is None else column[rows]

        return replace(
            self,
            columns=[pick(column) for column in self.columns],
            codes=pick(self.codes),
            sources=pick(self.sources),
            lines=pick(self.lines),
            times=pick(self.times),
            waits=pick(self.waits),
        )

    def place(self, position: int) -> str:
        return f"{self.sources[position]}, line {self.lines[position]}"

    def relabelled(self) -> Batch:
        """The same rows, with only the labels that occur, in the order first seen."""
        present, firsts = np.unique(self.codes, return_index=True)
        in_order = present[np.argsort(firsts)]
        new_codes = np.zeros(len(self.labels), np.int32)
        new_codes[in_order] = np.arange(len(in_order))
        labels = [self.labels[code] for code in in_order.tolist()]
        return replace(self, labels=labels, codes=new_codes[self.codes])
