"""Consecutive rows, held by column. Files, frames and lists of rows all become these."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.batch import loops
from .._core.batch.rows import Columns, Rows, Sparse, WholeRows
from .._schema.schema import Schema

Refused = list[tuple[int, Exception]]  # rows by their position, each with its error


@dataclass(slots=True)
class Batch:
    """A column is an array of doubles, in which NaN is missing, or a list, in which None is.

    With `names` None, `columns` holds one list of whole rows.
    """

    names: list[Any] | None
    columns: list[Any]
    labels: Sequence[Hashable] = ()
    codes: Any = None  # each row's position in `labels`, as int32
    sources: Any = None  # For rows from files, an array of each row's file name,
    lines: Any = None  # and one of its line. Other rows have their number there.
    times: Any = None  # when each row occurs; by default, its position in the stream
    waits: Any = None  # how long each label takes, where that differs by row
    weights: Any = None
    tenants: Any = None  # For rows from files, an array of each row's tenant.
    matrix: Any = None  # a CSR matrix, in place of the columns
    schema: Schema | None = None  # that has read the cells; None if they are as they came
    extra: dict[str, list[str]] = field(default_factory=dict)  # cells that are no features

    def __len__(self) -> int:
        return len(self.codes if self.lines is None else self.lines)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Batch:
        def pick(column: Any) -> Any:
            if isinstance(column, list) and not isinstance(rows, slice):
                return [column[row] for row in rows.tolist()]
            return None if column is None else column[rows]

        by_row = ("codes", "sources", "lines", "times", "waits", "weights", "tenants", "matrix")
        return replace(
            self,
            columns=[pick(column) for column in self.columns],
            extra={name: pick(cells) for name, cells in self.extra.items()},
            **{name: pick(getattr(self, name)) for name in by_row},
        )

    def place(self, position: int) -> str:
        if self.sources is None:
            return f"row {self.lines[position]}"
        return f"{self.sources[position]}, line {self.lines[position]}"

    def rows(self) -> Rows:
        """As the core takes them."""
        if (matrix := self.matrix) is not None:
            arrays = (
                np.asarray(matrix.data, np.float64),
                np.asarray(matrix.indices, np.int32),
                np.asarray(matrix.indptr, np.int64),
                matrix.shape[1],
            )
            return Sparse(self.names, arrays, len(self))
        if self.names is None:
            return WholeRows(self.columns[0])
        return Columns(self.names, self.columns, len(self))

    def respelled(self, own: Callable[[Any], Hashable]) -> Batch:
        """The same rows under other labels. Two spellings may become one label."""
        labels, places = encoded(list(map(own, self.labels)))
        return replace(self, labels=labels, codes=places[self.codes])

    def single_labels(self) -> Iterator[Hashable]:
        """Where each of `labels` is a set, as a tuple: their members, with repeats."""
        sets: Any = self.labels
        return chain.from_iterable(sets)

    def relabelled(self) -> Batch:
        """The same rows, with only the labels that occur, in the order first seen."""
        present, codes = encoded(self.codes.tolist())
        return replace(self, labels=[self.labels[code] for code in present], codes=codes)


def encoded(values: list[Any]) -> tuple[list[Any], Any]:
    """The distinct labels, and each row's place among them."""
    codes = np.empty(len(values), np.int32)
    return loops.encode(values, codes), codes
