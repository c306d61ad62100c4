"""How many rows of Parquet can be unpacked at once. A few bytes may stand for gigabytes."""

from __future__ import annotations

from typing import Any

from ..options import MAX_CELL
from ..problems import ReadError

_USUAL, _WORST = 1 << 21, 1 << 24  # bytes in a batch
_LONGEST = 4 * MAX_CELL  # bytes in a cell
_CAREFUL = 64  # rows in a batch, where nothing bounds the size of each
_MOST_PACKED = 100  # times; a large column packed tighter than this may hide its bulk anywhere


def batch_rows(name: str, file: Any, path: str, group: int, most: int) -> int:
    """The rows to read at a time from a row group, judged before they are unpacked."""
    # Reading no rows checks the metadata. `column` would abort the process if they were damaged.
    next(file.reader.iter_batches(0, [group], use_threads=False), None)
    about = file.metadata.row_group(group)
    rows, usual, worst = max(1, about.num_rows), 1.0, 1.0  # bytes a row
    for position in range(about.num_columns):
        chunk, column = about.column(position), file.schema.column(position)
        size, values = chunk.total_uncompressed_size, chunk.num_values / rows
        longest = max(8, column.length or 0, size // max(1, chunk.num_values))
        # No text is longer than its whole column, so a small one needs no look.
        if column.physical_type == "BYTE_ARRAY" and size * values * min(rows, most) > _USUAL:
            longest = max(longest, _longest_repeated(file, path, group, chunk))
            if _shares_starts(chunk) or size > max(
                _WORST, _MOST_PACKED * chunk.total_compressed_size
            ):
                most = min(most, _CAREFUL)
        if longest > _LONGEST or values > MAX_CELL or values * longest > 4 * _WORST:
            raise ReadError(
                f"{name}: {column.path!r} would unpack to a cell over the limit of "
                f"{MAX_CELL:,} characters"
            )
        usual += size / rows + 8 * values
        worst += values * longest
    return max(1, int(min(most, _USUAL / usual, _WORST / worst)))


def _shares_starts(chunk: Any) -> bool:
    """Whether each text is stored as its difference from the one before."""
    return "DELTA_BYTE_ARRAY" in chunk.encodings


def _longest_repeated(file: Any, path: str, group: int, chunk: Any) -> int:
    """The longest text in a column's dictionary or, if texts share their starts, its first text."""
    import pyarrow as pa

    columns, is_coded = [chunk.path_in_schema], not _shares_starts(chunk)
    if is_coded and not chunk.has_dictionary_page:
        return 0
    coded = columns if is_coded else None
    with pa.parquet.ParquetFile(
        path, metadata=file.metadata, read_dictionary=coded, buffer_size=1 << 16, pre_buffer=False
    ) as again:
        # The first value brings the whole dictionary with it.
        for batch in again.iter_batches(_CAREFUL if is_coded else 1, [group], columns, False):
            values = batch.column(0)
            while pa.types.is_nested(values.type):
                is_struct = pa.types.is_struct(values.type)
                values = values.field(values.type.num_fields - 1) if is_struct else values.values
            values = values.dictionary if pa.types.is_dictionary(values.type) else values
            try:
                longest = pa.compute.max(pa.compute.binary_length(values)).as_py()
            except pa.ArrowNotImplementedError:  # Such as a decimal, which is short.
                return 0
            if longest is not None or not is_coded:
                return int(longest or 0)
    return 0
