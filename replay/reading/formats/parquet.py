"""Parquet files and folders as rows."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from streamnb._schema.numerals import is_number

from ..grid import GRID_CELLS, Grid
from ..options import LOOK_ROWS, MAX_COLUMNS
from ..problems import Problems, ReadError
from ..records import record_grids, record_of
from ..source import PARQUET, Source
from .arrow_grid import ArrowGrid
from .base import Format, Opening
from .parquet_sizes import batch_rows

_BUFFER = 1 << 18  # bytes; without one, the library reads each column of a row group whole
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Parquet(Format):
    """A file, or a folder of them as one table. A row's number stands in for its line."""

    title = "Parquet"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        source = opening.source
        if not source.is_folder:
            source.file(self.title).close()
        self._root = source.path
        self._groups: list[tuple[str, int]] = []  # each one's file, and its number there
        self.group_rows: list[int] = []
        self.kinds = {}
        names: dict[str, None] = {}
        for name in source.files or [""]:
            path = _path(source.path, name)
            with _opened(path, _path(self.name, name)) as file:
                self.check_width(file.metadata.num_columns)
                every = range(file.num_row_groups)
                self._groups += [(name, group) for group in every]
                self.group_rows += [file.metadata.row_group(group).num_rows for group in every]
                names |= dict.fromkeys(_names(file, self._batches(path, file, every, LOOK_ROWS)))
                self.kinds = self.kinds or _kinds(file, self._batches(path, file, every, LOOK_ROWS))
            names |= dict.fromkeys(self._partition(name))
            self.check_width(len(names))
        self._names = list(names)
        self.header = ["" if name.startswith("__index_level_") else name for name in self._names]

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        source = opening.source
        some = (Source(_path(source.path, name)) for name in source.files[:20])
        return any(each.mark.startswith(PARQUET) for each in chain([source], some))

    def rows(self, opening: Opening) -> Iterator[Grid]:
        return self.groups(opening.source, range(len(self.group_rows)), opening.problems)

    def groups(self, source: Source, groups: range, problems: Problems) -> Iterator[Grid]:
        """The rows of some row groups."""
        row, total = 1 + sum(self.group_rows[: groups.start]), sum(self.group_rows)
        most = min(8192, GRID_CELLS // len(self._names))
        for name, own in groupby(self._groups[groups.start : groups.stop], itemgetter(0)):
            path, shared = _path(source.path, name), self._partition(name)
            with _opened(path, _path(self.name, name)) as file:
                has_maps = _has_maps(file)
                for batch in self._batches(path, file, [group for _, group in own], most):
                    if has_maps:
                        records = enumerate((record_of(shared | one) for one in _rows(batch)), row)
                        yield from record_grids(self.name, records, self._names, problems)
                    else:
                        yield ArrowGrid(self.name, _columns(_flat(batch), self._names, shared), row)
                    row += len(batch)
                    source.bytes_read = (source.size or 0) * (row - 1) // total

    def _batches(self, path: str, file: Any, groups: Iterable[int], most: int) -> Iterator[Any]:
        for group in groups:
            rows = batch_rows(self.name, file, path, group, most)
            yield from file.iter_batches(rows, row_groups=[group], use_threads=False)

    def _partition(self, name: str) -> dict[str, str]:
        """The columns in the folders just above a file, as in region=eu/part-0.parquet."""
        folders = reversed(PurePath(self._root, name).parts[:-1])
        pairs = [unquote(one).partition("=") for one in takewhile(lambda one: "=" in one, folders)]
        return {key: "" if value == _NO_PARTITION else value for key, _, value in pairs[::-1]}


def _path(root: str, name: str) -> str:
    return os.path.join(root, name) if name else root


def _kinds(file: Any, first: Iterator[Any]) -> dict[str, str]:
    """Tensors are vectors, and the numbers of a categorical column are levels."""
    import pyarrow as pa

    fields = _fields(file.schema_arrow)
    kinds = {one.name: "vector" for one in fields if isinstance(one.type, pa.FixedShapeTensorType)}
    try:
        columns = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
        coded = {one["field_name"] for one in columns if one["pandas_type"] == "categorical"}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise OSError(f"its pandas metadata is damaged: {error!r}") from error
    coded |= {field.name for field in fields if pa.types.is_dictionary(field.type)}
    for batch in islice(first, bool(coded)):
        for name in coded.intersection(batch.column_names):
            values = batch.column(batch.column_names.index(name)).drop_null()[:100].to_pylist()
            if all(is_number(str(value)) for value in values):
                kinds[name] = "categorical"
    return kinds


def _columns(table: Any, names: list[str], shared: dict[str, str]) -> list[Any]:
    """One for each name. What a file lacks comes from its folders, or is missing."""
    import pyarrow as pa

    own = dict(zip(table.column_names, table.columns, strict=True))
    if len(own) < table.num_columns:
        raise OSError("two of its columns have one name")
    return [
        own[name].combine_chunks() if name in own else pa.repeat(shared.get(name, ""), len(table))
        for name in names
    ]


def _names(file: Any, first: Iterator[Any]) -> list[str]:
    """A struct's fields are columns, and so are the keys that a map has in the first rows."""
    import pyarrow as pa

    fields = _fields(file.schema_arrow)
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

    return any(map(pa.types.is_map, (one.type for one in _fields(file.schema_arrow))))


def _fields(fields: Iterable[Any]) -> list[Any]:
    """Those that `_flat` gives."""
    import pyarrow as pa

    return [
        inner
        for field in fields
        for inner in (_fields(field.flatten()) if pa.types.is_struct(field.type) else [field])
    ]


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


@contextmanager
def _opened(path: str, name: str) -> Iterator[Any]:
    try:
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f'{name} is Parquet, which needs the parquet extra: pip install ".[parquet]"'
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(
            path,
            page_checksum_verification=True,
            buffer_size=_BUFFER,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # Nanoseconds wrap around after the year 2262.
        ) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise ReadError(f"{name} is not a readable Parquet file: {error}") from error
