"""Parquet to rows, through the same text as every other format, so the results are the same."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from streamnb._schema.records import cell_text

from ..grid import Grid
from ..options import LOOK_ROWS, MAX_CELL, MAX_COLUMNS
from ..problems import Problems, ReadError
from ..records import Record, RecordGrid, record_grids, record_of
from ..source import Source, size_of


def is_parquet(source: Source) -> bool:
    if source.is_pipe:
        return False
    with open(source.path, "rb") as file:
        return file.read(5) == b"PAR1\x15"


def parquet_names(path: str) -> list[str]:
    with _opened(path) as file:
        names: list[str] = _names(file)
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"{path} has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}")
    return ["" if name.startswith("__index_level_") else name for name in names]


def row_group_sizes(path: str) -> list[int]:
    with _opened(path) as file:
        return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def parquet_grids(
    source: Source, groups: range | None = None, row: int = 1, problems: Problems | None = None
) -> Iterator[Grid]:
    """The rows of some row groups. A row's number stands in for its line."""
    size = size_of(source.path) or 0
    with _opened(source.path) as file:
        names, has_maps = _names(file), _has_maps(file)
        rows = max(1, min(8192, 200_000 // len(names)))
        for group in range(file.num_row_groups) if groups is None else groups:
            for batch in file.iter_batches(rows, row_groups=[group], use_threads=False):
                if has_maps:
                    records = enumerate(map(_record, _rows(batch)), row)
                    yield from record_grids(
                        source.name, records, names, problems or Problems(False)
                    )
                else:
                    grid = _grid(_flat(batch), row)
                    if (grid.spans[..., 1] - grid.spans[..., 0]).max(initial=0) > 4 * MAX_CELL:
                        raise ReadError(
                            f"{source.name}: a cell is over the limit of {MAX_CELL:,} characters"
                        )
                    yield grid
                row += len(batch)
                source.bytes_read = size * (row - 1) // file.metadata.num_rows


def _names(file: Any) -> list[str]:
    """A struct's fields are columns, and so are the keys that a map has in the first rows."""
    import pyarrow as pa

    fields = _flat(file.schema_arrow.empty_table()).schema
    names = [field.name for field in fields if not pa.types.is_map(field.type)]
    if not _has_maps(file):
        return names
    found: dict[str, str] = {}
    for batch in islice(file.iter_batches(LOOK_ROWS, use_threads=False), 1):
        for record in map(_record, _rows(batch)):
            found |= {} if isinstance(record, str) else record[0]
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


def _record(row: dict[str, Any]) -> Record | str:
    try:
        return record_of(row)
    except ValueError as error:
        return str(error)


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
        text = pa.compute.ascii_trim_whitespace(text.fill_null(""))
        _, offsets, data = text.buffers()
        edges = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1] + start
        spans.append(np.stack([edges[:-1], edges[1:]], axis=1))
        buffers.append(b"" if data is None else data.to_pybytes())
        start += len(buffers[-1])
    return RecordGrid(b"".join(buffers), np.stack(spans, axis=1), lines, lists=lists)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f'{path} is Parquet, which needs the parquet extra: pip install ".[parquet]"'
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        raise ReadError(f"{path} is not a readable Parquet file: {error}") from error
