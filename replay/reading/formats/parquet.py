"""Parquet to rows, through the same text as every other format, so the results are the same."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..grid import Grid
from ..options import MAX_CELL, MAX_COLUMNS
from ..problems import ReadError
from ..source import Source, size_of
from .json_lines import cell_text


def is_parquet(source: Source) -> bool:
    if source.is_pipe:
        return False
    with open(source.path, "rb") as file:
        return file.read(5) == b"PAR1\x15"


def parquet_names(path: str) -> list[str]:
    with _opened(path) as file:
        names: list[str] = file.schema_arrow.names
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"{path} has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}")
    return ["" if name.startswith("__index_level_") else name for name in names]


def row_group_sizes(path: str) -> list[int]:
    with _opened(path) as file:
        return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def parquet_grids(source: Source, groups: range | None = None, row: int = 1) -> Iterator[Grid]:
    """The rows of some row groups. A row's number stands in for its line."""
    size = size_of(source.path) or 0
    with _opened(source.path) as file:
        rows = max(1, min(8192, 200_000 // len(file.schema_arrow)))
        for group in range(file.num_row_groups) if groups is None else groups:
            for batch in file.iter_batches(rows, row_groups=[group], use_threads=False):
                grid = _grid(batch, row)
                if (grid.spans[..., 1] - grid.spans[..., 0]).max(initial=0) > 4 * MAX_CELL:
                    raise ReadError(
                        f"{source.name}: a cell is over the limit of {MAX_CELL:,} characters"
                    )
                row += len(grid)
                source.bytes_read = size * (row - 1) // file.metadata.num_rows
                yield grid


def _grid(batch: Any, row: int) -> Grid:
    import pyarrow as pa

    buffers, spans, start = [], [], 0
    for column in batch.columns:
        try:
            text = column.cast(pa.string())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structs and raw bytes.
            text = pa.array(map(cell_text, column.to_pylist()), pa.string())
        text = pa.compute.ascii_trim_whitespace(text.fill_null(""))
        _, offsets, data = text.buffers()
        edges = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1] + start
        spans.append(np.stack([edges[:-1], edges[1:]], axis=1))
        buffers.append(b"" if data is None else data.to_pybytes())
        start += len(buffers[-1])
    return Grid(b"".join(buffers), np.stack(spans, axis=1), np.arange(row, row + len(batch)))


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
