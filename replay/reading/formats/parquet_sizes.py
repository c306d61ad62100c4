"""How many rows of Parquet can be unpacked at once. A few bytes may stand for gigabytes."""

from __future__ import annotations

from typing import Any

from ..options import MAX_CELL
from ..problems import ReadError

_BATCH = 1 << 26  # bytes, at the worst
_USUAL = 1 << 21  # bytes, on average
_MOST_PACKED = 100  # times; what is packed tighter than this is not taken to be spread evenly
_LONGEST = 4 * MAX_CELL  # bytes


def batch_rows(name: str, file: Any, path: str, group: int, most: int) -> int:
    """The rows to read at a time from a row group, judged before any of them is unpacked."""
    about = file.metadata.row_group(group)
    rows, usual, worst = max(1, about.num_rows), 1.0, 1.0  # bytes a row
    for position in range(about.num_columns):
        chunk, column = about.column(position), file.schema.column(position)
        size, values = chunk.total_uncompressed_size, chunk.num_values / rows
        longest = max(8, column.length or 0)
        if column.physical_type == "BYTE_ARRAY" and size * values * most > _USUAL:
            longest = max(longest, _longest_repeated(file, path, group, chunk))
            if max(size / max(1, chunk.num_values), _is_known(chunk) * longest) > _LONGEST:
                raise ReadError(
                    f"{name}: a cell of {column.path!r} is over the limit of "
                    f"{MAX_CELL:,} characters"
                )
        if values > MAX_CELL or (values > 1 and values * min(longest, _LONGEST) > 4 * _BATCH):
            raise ReadError(
                f"{name}: the lists in {column.path!r} would unpack to cells over the limit of "
                f"{MAX_CELL:,} characters"
            )
        usual += size / rows + 8 * values
        worst += values * longest
        if size > max(_BATCH, _MOST_PACKED * chunk.total_compressed_size):
            worst += _LONGEST
    return max(1, int(min(most, _USUAL / usual, _BATCH / worst)))


def _is_known(chunk: Any) -> bool:
    """Whether `_longest_repeated` is exact, and not only a bound."""
    return "DELTA_BYTE_ARRAY" not in chunk.encodings


def _longest_repeated(file: Any, path: str, group: int, chunk: Any) -> int:
    """The longest text that a column may store once and use in many rows."""
    import pyarrow as pa

    if not _is_known(chunk):  # Each text may repeat the start of the one before it.
        return int(chunk.total_uncompressed_size)
    if not chunk.has_dictionary_page:
        return 0
    column = chunk.path_in_schema
    with pa.parquet.ParquetFile(path, metadata=file.metadata, read_dictionary=[column]) as coded:
        # The first value brings the whole dictionary with it.
        for batch in coded.iter_batches(64, [group], [column], use_threads=False):
            values = batch.column(0)
            while pa.types.is_nested(values.type):
                is_struct = pa.types.is_struct(values.type)
                values = values.field(-1 + values.type.num_fields) if is_struct else values.values
            if not pa.types.is_dictionary(values.type):
                break
            if len(values.dictionary):
                return int(pa.compute.max(pa.compute.binary_length(values.dictionary)).as_py())
    return 0
