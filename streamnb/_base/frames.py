"""Frames, arrays and matrices as the core's rows, and results in the caller's own type."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._core.batch import loops
from .._core.batch.rows import Columns, Rows, Sparse, WholeRows

_NUMERIC = "iuf"  # numpy's dtype kinds
_FEW_LABELS = 64
_ARRAY_TYPES: dict[type, str] = {bool: "b", int: "i", float: "f"}
_COLUMN_TYPES = (str, bytes, datetime.date, datetime.datetime)  # those too fit polars and Arrow


Batch = tuple[Rows, Sequence[Any] | None]  # the rows, and their columns' names if they have any


def to_rows(X: Any, model: Any) -> Batch:
    """Any batch as the core takes it, read by the model's schema."""
    bags = model.tags.reads_bags
    sparse = sys.modules.get("scipy.sparse")  # Nobody has a matrix without having imported it.
    if sparse and sparse.issparse(X):
        if X.dtype.kind == "b" and not bags:  # Booleans are levels, and so is every False.
            return _from_array(X.toarray(), model)
        names: Any = None if bags else range(X.shape[-1])
        return _from_sparse(X, names), names
    if nw.dependencies.is_pandas_dataframe(X) and X.shape[1] and _has_sparse_zeros(X):
        names = list(X.columns)
        if model.tags.sparse_is_absent and all(isinstance(name, str) for name in names):
            return _from_rows(_stored_values(X.sparse.to_coo(), names), model)
        return _from_sparse(X.sparse.to_coo(), names), names
    if isinstance(X, np.ndarray):
        return _from_array(X, model)
    native = _wrapped(X)
    if isinstance(native, nw.DataFrame):
        columns = {
            name: _column(series, _is_level(model, name))
            for name, series in zip(native.columns, native.iter_columns(), strict=True)
        }
        return _from_columns(columns, len(native), model)
    if isinstance(native, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect it first")
    rows = _to_list(X, "X")
    if not bags and rows and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        if len(set(map(len, rows))) > 1:
            raise ValueError("the rows of X differ in length")
        rows = [dict(enumerate(row)) for row in rows]
        return _from_rows(rows, model)[0], list(rows[0])
    return _from_rows(rows, model)


def core_rows(names: Sequence[Any] | None, columns: Sequence[Any], size: int) -> Rows:
    """Named columns or, with no names, a single list of whole rows."""
    return WholeRows(columns[0]) if names is None else Columns(names, columns, size)


def coded_columns(X: Any, model: Any) -> dict[Any, str]:
    """A frame's categorical columns whose levels would be taken for numbers, as schema kinds."""
    if not (model.tags.takes("kinds") and nw.dependencies.is_pandas_dataframe(X)):
        return {}
    return {
        name: "categorical"
        for name, dtype in X.dtypes.items()
        if dtype.name == "category"
        and dtype.categories.inferred_type not in ("string", "boolean")
        and _role(model, name) is None
    }


def _role(model: Any, name: Any) -> Any:
    return model._gate.role(name) if model._schema else model._kind(name)


def _is_level(model: Any, name: Any) -> bool:
    """Whether a column's integers must not turn into floats."""
    return "categorical" in (_role(model, name), model._kind(name))


def _from_rows(rows: list[Any], model: Any) -> Batch:
    if model._gate is None:
        return WholeRows(rows), None
    read = []
    for number, row in enumerate(rows):
        try:
            read.append(model._gate.row(row))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"row {number}: {error}") from None
    return WholeRows(read), None


def _from_columns(columns: dict[Any, Any], size: int, model: Any) -> Batch:
    reader = model._gate
    if reader is not None and model.tags.reads_bags:
        lists = [cells if type(cells) is list else cells.tolist() for cells in columns.values()]
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
        return _from_rows(rows, model)
    if reader is not None:
        given, columns = columns, {}
        for name, cells in given.items():
            columns |= (reader.column if type(cells) is list else reader.numbers)(name, cells)
    return Columns(list(columns), list(columns.values()), size), list(columns)


def _stored_values(matrix: Any, names: list[str]) -> list[dict[str, float]]:
    rows = matrix.tocsr()
    rows.eliminate_zeros()
    pairs = list(
        zip(map(names.__getitem__, rows.indices.tolist()), rows.data.tolist(), strict=True)
    )
    return [dict(pairs[start:stop]) for start, stop in pairwise(rows.indptr.tolist())]


def _has_sparse_zeros(frame: Any) -> bool:
    return all(
        type(dtype).__name__ == "SparseDtype" and dtype.fill_value == 0 and dtype.kind in _NUMERIC
        for dtype in frame.dtypes
    ) and bool(frame.columns.is_unique)


def _from_sparse(matrix: Any, names: Any) -> Rows:
    if matrix.ndim != 2 or matrix.dtype.kind not in "b" + _NUMERIC or matrix.shape[1] >= 2**31:
        raise TypeError(f"X must be a matrix of real numbers, got {matrix!r}")
    rows = matrix.tocsr()
    arrays = (
        np.asarray(rows.data, np.float64),
        np.asarray(rows.indices, np.int32),
        np.asarray(rows.indptr, np.int64),
        rows.shape[1],
    )
    return Sparse(names, arrays, rows.shape[0])


def _from_array(array: Any, model: Any) -> Batch:
    masked = type(array).__name__ == "MaskedArray"  # Its `tolist` turns masked cells into None.
    array = array if masked else np.asarray(array)
    if array.dtype.names and array.ndim == 1:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.dtype.kind in "OUT" and (
        array.ndim == 1 or (model.tags.reads_bags and array.ndim == 2)
    ):
        return _from_rows(array.tolist(), model)
    elif array.ndim == 2:
        columns = dict(enumerate(array.T))
    else:
        raise ValueError(f"X must have two dimensions, rows by features; got shape {array.shape}")
    cells = {
        name: np.require(column, np.float64, "A")
        if column.dtype.kind in _NUMERIC
        and column.ndim == 1
        and not (masked or _is_level(model, name))
        else _to_list(column, "X")
        for name, column in columns.items()
    }
    return _from_columns(cells, len(array), model)


def _column(series: Any, is_level: bool) -> Any:
    if (series.dtype.is_float() or series.dtype.is_integer()) and not is_level:
        if series.dtype == nw.Int128:  # numpy has no such type.
            series = series.cast(nw.Float64)
        return np.require(series.to_numpy(), np.float64, "A")
    if series.implementation.is_pyarrow():
        return _to_list(series.to_native(), "X")
    return series.to_list()


def _to_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must hold one item per row, got {type(values).__name__}")
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return list(values)  # `tolist` would turn some times into plain integers.
    if hasattr(values, "to_pylist") and type(getattr(values, "type", None)).__name__ == "MapType":
        return [pairs and dict(pairs) for pairs in values.to_pylist()]
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            items = getattr(values, method)()
            return items if type(items) is list else list(items)
    return list(values)


def to_labels(y: Any, reader: Any = None) -> tuple[list[Any], Any]:
    """The labels, and each row's place among them."""
    if len(getattr(y, "shape", ())) > 1:
        raise ValueError(f"y must have one dimension, got shape {y.shape}")
    if reader is None or reader.partial:
        return _small_integers(y) or _encoded(_to_list(y, "y"))
    labels, codes = _encoded(_to_list(y, "y"))
    labels, places = _encoded(list(map(reader.label, labels)))  # Two spellings may be one label.
    return labels, places[codes]


def _encoded(values: list[Any]) -> tuple[list[Any], Any]:
    codes = np.empty(len(values), np.int32)
    return loops.encode(values, codes), codes


def _small_integers(y: Any) -> tuple[list[Any], Any] | None:
    """Labels that are their own codes. Classes still join in the order of the rows."""
    if type(y) is not np.ndarray or y.dtype.kind not in "iu" or y.size < _FEW_LABELS:
        return None
    least, most = int(y.min()), int(y.max())
    if least < 0 or most >= _FEW_LABELS:
        return None
    return list(range(most + 1)), y.astype(np.int32)


def to_weights(w: Any, size: int) -> Any:
    if w is None:
        return None
    weights = np.asarray(w)
    if weights.dtype.kind == "O":
        weights = np.asarray(weights.tolist())
    if weights.dtype.kind not in "b" + _NUMERIC or weights.ndim > 1:
        raise TypeError("the weight w must be a number, or one number per row")
    weights = np.require(weights, np.float64, "A")
    return weights if weights.ndim else np.broadcast_to(weights, size)


def label_column(X: Any, labels: list[Any], best: Any) -> Any:
    """`labels[best]` as a series if X is a frame or series, else as an array. -1 gives None."""
    plain = [
        label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
        for label in labels
    ]
    kinds = set(map(type, plain))
    kind = kinds.pop() if len(kinds) == 1 else object
    choices = np.fromiter([*labels, None], object)
    if kind in _ARRAY_TYPES and np.array(plain).dtype.kind == _ARRAY_TYPES[kind]:
        choices = np.array(plain)
    frame = _as_frame(X)
    if frame is None:
        return choices[best]
    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).Series(choices[best], index=X.index)
    values = choices[best].tolist()
    if labels and choices.dtype == object and kind not in _COLUMN_TYPES:
        values = [str(label) for label in values]
    return nw.new_series("label", values, backend=frame.implementation).to_native()


def probability_table(X: Any, labels: list[Any], probabilities: Any) -> Any:
    frame = _as_frame(X)
    if frame is None:
        return probabilities
    if frame.implementation.is_pandas_like():
        library = nw.get_native_namespace(frame)
        columns = library.Index(labels, tupleize_cols=False)
        return library.DataFrame(probabilities, index=X.index, columns=columns, copy=False)
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        names = [repr(label) for label in labels]
    table = dict(zip(names, np.ascontiguousarray(probabilities.T), strict=True))
    return nw.from_dict(table, backend=frame.implementation).to_native()


def _wrapped(X: Any) -> Any:
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(X, arrow.RecordBatch):
        X = arrow.Table.from_batches([X])
    return nw.from_native(X, allow_series=True, pass_through=True)


def _as_frame(X: Any) -> Any:
    native = _wrapped(X)
    return native if isinstance(native, nw.DataFrame | nw.Series) else None
