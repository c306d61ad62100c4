"""Frames, arrays and matrices as batches, and results in the caller's own type."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .batch import Batch, encoded

_NUMERIC = "iuf"  # numpy's dtype kinds
_FEW_LABELS = 64
_ARRAY_TYPES: dict[type, str] = {bool: "b", int: "i", float: "f"}
_COLUMN_TYPES = (str, bytes, datetime.date, datetime.datetime)  # those too fit polars and Arrow


def to_batch(X: Any, model: Any, y: Any = None, w: Any = None) -> Batch:
    """Any rows from Python, in the shape that suits the model."""
    batch = _features(X, model)
    if y is None:
        return batch
    if len(getattr(y, "shape", ())) > 1:
        raise ValueError(f"y must have one dimension, got shape {y.shape}")
    labels, codes = _small_integers(y) or encoded(to_list(y, "y"))
    batch.labels, batch.codes, batch.weights = labels, codes, _to_weights(w, len(batch))
    return batch


def _features(X: Any, model: Any) -> Batch:
    bags = model.tags.reads_bags
    sparse = sys.modules.get("scipy.sparse")  # Nobody has a matrix without having imported it.
    if sparse and sparse.issparse(X):
        if X.dtype.kind == "b" and not bags:  # Booleans are levels, and so is every False.
            return _from_array(X.toarray(), model)
        return _from_sparse(X, None if bags else list(range(X.shape[-1])))
    if nw.dependencies.is_pandas_dataframe(X) and X.shape[1] and _has_sparse_zeros(X):
        names = list(X.columns)
        if model.tags.sparse_is_absent and all(isinstance(name, str) for name in names):
            return _from_rows(_stored_values(X.sparse.to_coo(), names))
        return _from_sparse(X.sparse.to_coo(), names)
    if isinstance(X, np.ndarray):
        return _from_array(X, model)
    native = _wrapped(X)
    if isinstance(native, nw.DataFrame):
        return from_frame(native, model)
    if isinstance(native, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect it first")
    rows = to_list(X, "X")
    if not bags and rows and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        if len(set(map(len, rows))) > 1:
            raise ValueError("the rows of X differ in length")
        return _from_columns(dict(enumerate(map(list, zip(*rows, strict=True)))), len(rows))
    return _from_rows(rows)


def from_frame(frame: nw.DataFrame[Any], *models: Any) -> Batch:
    columns = {
        name: _column(series, any(_is_level(model, name) for model in models))
        for name, series in zip(frame.columns, frame.iter_columns(), strict=True)
    }
    return _from_columns(columns, len(frame))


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
        and name != model._option("tenant")
    }


def _role(model: Any, name: Any) -> Any:
    return model._gate.role(name) if model._schema else model._kind(name)


def _is_level(model: Any, name: Any) -> bool:
    """Whether a column's integers must not turn into floats."""
    is_tenant = name == model._option("tenant")
    return is_tenant or "categorical" in (_role(model, name), model._kind(name))


def _from_rows(rows: list[Any]) -> Batch:
    return Batch(None, [rows], lines=range(len(rows)))


def _from_columns(columns: dict[Any, Any], size: int) -> Batch:
    return Batch(list(columns), list(columns.values()), lines=range(size))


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


def _from_sparse(matrix: Any, names: Any) -> Batch:
    if matrix.ndim != 2 or matrix.dtype.kind not in "b" + _NUMERIC or matrix.shape[1] >= 2**31:
        raise TypeError(f"X must be a matrix of real numbers, got {matrix!r}")
    return Batch(names, [], lines=range(matrix.shape[0]), matrix=matrix.tocsr())


def _from_array(array: Any, model: Any) -> Batch:
    masked = type(array).__name__ == "MaskedArray"  # Its `tolist` turns masked cells into None.
    array = array if masked else np.asarray(array)
    if array.dtype.names and array.ndim == 1:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.dtype.kind in "OUT" and array.ndim in (1, 2 if model.tags.reads_bags else 1):
        return _from_rows(array.tolist())
    elif array.ndim == 2:
        columns = dict(enumerate(array.T))
    else:
        raise ValueError(f"X must have two dimensions, rows by features; got shape {array.shape}")
    cells = {
        name: np.require(column, np.float64, "A")
        if column.dtype.kind in _NUMERIC
        and column.ndim == 1
        and not (masked or _is_level(model, name))
        else to_list(column, "X")
        for name, column in columns.items()
    }
    return _from_columns(cells, len(array))


def _column(series: Any, is_level: bool) -> Any:
    if (series.dtype.is_float() or series.dtype.is_integer()) and not is_level:
        if series.dtype == nw.Int128:  # numpy has no such type.
            series = series.cast(nw.Float64)
        return np.require(series.to_numpy(), np.float64, "A")
    if series.implementation.is_pyarrow():
        return to_list(series.to_native(), "X")
    if series.implementation.is_pandas() and series.dtype == nw.String and _is_arrow(series):
        # Equal cells become one object, which is quicker to make and to look up.
        codes, distinct = series.to_native().factorize()
        return np.array([*distinct.tolist(), None], object).take(codes).tolist()
    return series.to_list()


def _is_arrow(series: Any) -> bool:
    return getattr(series.to_native().dtype, "storage", None) == "pyarrow"


def to_list(values: Any, name: str) -> list[Any]:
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


def _small_integers(y: Any) -> tuple[list[Any], Any] | None:
    """Labels that are their own codes. Classes still join in the order of the rows."""
    if type(y) is not np.ndarray or y.dtype.kind not in "iu" or y.size < _FEW_LABELS:
        return None
    least, most = int(y.min()), int(y.max())
    if least < 0 or most >= _FEW_LABELS:
        return None
    return list(range(most + 1)), y.astype(np.int32)


def _to_weights(w: Any, size: int) -> Any:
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
