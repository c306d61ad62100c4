"""Arrow's columns as the text of every other format, so that the results are the same."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb._schema.records import cell_text

from ..grid import Grid
from ..records import RecordGrid

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ArrowGrid(RecordGrid):
    """A column of numbers is only spelled out if something else than numbers is asked of it."""

    def __init__(self, source: str, columns: list[Any], row: int) -> None:
        import pyarrow as pa

        self.lines, self.faults, self.lists = np.arange(row, row + len(columns[0])), [], {}
        self._columns, self._texts = list(map(_plain, columns)), dict[int, Grid]()
        self._numeric = set()  # A float32 is left out, as it means its shortest decimal.
        for position, column in enumerate(self._columns):
            if pa.types.is_nested(column.type):
                self.lists[position] = _Lists(self.lines, column)
            if pa.types.is_integer(column.type) or pa.types.is_float64(column.type):
                self._numeric.add(position)
            else:
                self._text(position).check_cells(source)

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        return b"".join(self._text(at).data for at in range(len(self._columns)))

    @cached_property
    def spans(self) -> NDArray[np.int32]:  # type: ignore[override]
        texts = list(map(self._text, range(len(self._columns))))
        starts = np.cumsum([0, *(len(text.data) for text in texts[:-1])], dtype=np.int32)
        return np.hstack([text.spans for text in texts]) + starts[:, None]

    def sizes(self, column: int) -> NDArray[np.int32]:
        return self._text(column).sizes(0)

    def strings(self, column: int) -> list[str]:
        return self._text(column).strings(0)

    def levels(self, column: int) -> tuple[list[str], NDArray[np.int32]]:
        return self._text(column).levels(0)

    def numbers(self, column: int, decimal: str) -> tuple[NDArray[np.float64], list[int]]:
        if column in self._numeric and decimal == ".":
            cells = self._columns[column]
            values = cells.to_numpy(zero_copy_only=False).astype(np.float64)
            if np.count_nonzero(np.isfinite(values)) + cells.null_count == len(values):
                return values, []
        return self._text(column).numbers(0, decimal)

    def _text(self, position: int) -> Grid:
        if position not in self._texts:
            self._texts[position] = Grid(*_spelled(self._columns[position]), self.lines)
        return self._texts[position]


@dataclass
class _Lists:
    """A column's lists by line. They are made only if they are wanted."""

    lines: Any
    column: Any

    def __iter__(self) -> Iterator[tuple[int, list[Any]]]:
        pairs = zip(self.lines.tolist(), self.column.to_pylist(), strict=True)
        return ((line, items) for line, items in pairs if items is not None)


def _plain(column: Any) -> Any:
    """A tensor as a list, and a duration as seconds."""
    import pyarrow as pa

    if isinstance(column.type, pa.FixedShapeTensorType):
        return column.storage
    if pa.types.is_duration(column.type):
        counts = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pa.compute.divide(counts, _PER_SECOND[column.type.unit])
    return column


def _spelled(column: Any) -> tuple[bytes, NDArray[np.int32]]:
    import pyarrow as pa

    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists and raw bytes.
        text = pa.array(map(cell_text, column.to_pylist()), pa.string())
    text.validate(full=True)  # Damage may have left bytes that are not UTF-8.
    text = pa.compute.ascii_trim_whitespace(text.fill_null(""))
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1]
    spans = np.stack([edges[:-1], edges[1:]], axis=1)[:, None]
    return b"" if data is None else data.to_pybytes(), spans
