"""Parquet to rows, through the same text as every other format, so the results are the same."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from streamnb._schema.records import cell_text

from ..grid import GRID_CELLS, Grid
from ..options import LOOK_ROWS, MAX_COLUMNS
from ..problems import Problems, ReadError
from ..records import RecordGrid, record_grids, record_of
from ..source import PARQUET, Source
from .base import Format, Opening
from .parquet_sizes import batch_rows

_BUFFER = 1 << 18  # bytes; without one, the library reads each column of a row group whole


class Parquet(Format):
    """A row's number stands in for its line."""

    title = "Parquet"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        opening.source.file(self.title).close()
        with _opened(opening.source) as file:
            self.check_width(file.metadata.num_columns)
            every = range(file.num_row_groups)
            self.group_rows = [file.metadata.row_group(group).num_rows for group in every]
            self._has_maps = _has_maps(file)
            self._names = _names(file, self._batches(opening.source, file, every, LOOK_ROWS))
        self.check_width(len(self._names))
        self.header = ["" if name.startswith("__index_level_") else name for name in self._names]

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        return opening.source.mark.startswith(PARQUET)

    def rows(self, opening: Opening) -> Iterator[Grid]:
        return self.groups(opening.source, range(len(self.group_rows)), opening.problems)

    def groups(self, source: Source, groups: range, problems: Problems) -> Iterator[Grid]:
        """The rows of some row groups."""
        row, total = 1 + sum(self.group_rows[: groups.start]), sum(self.group_rows)
        most = min(8192, GRID_CELLS // len(self._names))
        with _opened(source) as file:
            for batch in self._batches(source, file, groups, most):
                if self._has_maps:
                    records = enumerate(map(record_of, _rows(batch)), row)
                    yield from record_grids(self.name, records, self._names, problems)
                else:
                    grid = _grid(_flat(batch), row)
                    grid.check_cells(self.name)
                    yield grid
                row += len(batch)
                source.bytes_read = (source.size or 0) * (row - 1) // total

    def _batches(self, source: Source, file: Any, groups: range, most: int) -> Iterator[Any]:
        for group in groups:
            rows = batch_rows(self.name, file, source.path, group, most)
            yield from file.iter_batches(rows, row_groups=[group], use_threads=False)


def _names(file: Any, first: Iterator[Any]) -> list[str]:
    """A struct's fields are columns, and so are the keys that a map has in the first rows."""
    import pyarrow as pa

    fields = _flat(file.schema_arrow.empty_table()).schema
    names = [field.name for field in fields if not pa.types.is_map(field.type)]
    if not _has_maps(file):
        return names
    found: dict[str, str] = {}
    for row in islice((row for batch in first for row in _rows(batch)), LOOK_ROWS):
        if not isinstance(record := record_of(row), str) and len(found) <= MAX_COLUMNS:
            found |= record[0]
    nested = {field.name for field in fields}.difference(names)  # A null map is no column.
    return [name for name in found | dict.fromkeys(names) if name not in nested]


def _has_maps(file: Any) -> bool:
    import pyarrow as pa

    return any(map(pa.types.is_map, _flat(file.schema_arrow.empty_table()).schema.types))


def _flat(rows: Any) -> Any:
    """A batch or table as a table in which each struct's fields are columns: outer.inner."""
    import pyarrow as pa

    table = pa.table(rows)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _rows(batch: Any) -> list[dict[str, Any]]:
    try:
        rows: list[dict[str, Any]] = batch.to_pylist(maps_as_pydicts="strict")
    except KeyError as error:
        raise OSError(f"a map repeats a key: {error}") from error
    return rows


def _grid(table: Any, row: int) -> Grid:
    import pyarrow as pa

    buffers, spans, start = [], [], 0
    lines = np.arange(row, row + len(table))
    lists = {}
    for position, chunks in enumerate(table.columns):
        column = chunks.combine_chunks()
        if pa.types.is_nested(column.type):
            sizes = pa.compute.list_value_length(column).fill_null(0).to_numpy()
            lists[position] = lines[sizes > 1].tolist()
        try:
            text = column.cast(pa.string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists and raw bytes.
            text = pa.array(map(cell_text, column.to_pylist()), pa.string())
        text.validate(full=True)  # Damage may have left bytes that are not UTF-8.
        text = pa.compute.ascii_trim_whitespace(text.fill_null(""))
        _, offsets, data = text.buffers()
        edges = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1] + start
        spans.append(np.stack([edges[:-1], edges[1:]], axis=1))
        buffers.append(b"" if data is None else data.to_pybytes())
        start += len(buffers[-1])
    return RecordGrid(b"".join(buffers), np.stack(spans, axis=1), lines, lists=lists)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f'{source.name} is Parquet, which needs the parquet extra: pip install ".[parquet]"'
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(
            source.path, page_checksum_verification=True, buffer_size=_BUFFER, pre_buffer=False
        ) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise ReadError(f"{source.name} is not a readable Parquet file: {error}") from error
