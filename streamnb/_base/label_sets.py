"""The labels of many rows that have several each. In a `Batch`, a row's label is their tuple."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._core.multilabel.sets import label_set
from .frames import to_list


def label_sets(y: Any) -> list[tuple[Hashable, ...]]:
    """From one collection a row, or from an indicator matrix or frame with a column a label."""
    if isinstance(frame := nw.from_native(y, pass_through=True), nw.DataFrame):
        return _indicated(frame.to_numpy(), frame.columns)
    if len(getattr(y, "shape", ())) == 2:
        return _indicated(y, list(range(y.shape[1])))
    sets = []
    for row, labels in enumerate(to_list(y, "y")):
        try:
            sets.append(label_set(labels))
        except (TypeError, ValueError) as error:
            raise type(error)(f"row {row}: {error}") from None
    return sets


def _indicated(matrix: Any, labels: list[Any]) -> list[tuple[Hashable, ...]]:
    if hasattr(matrix, "tocsr"):
        matrix = matrix.tocsr().sorted_indices()
        values = matrix.data
    else:
        values = matrix = np.asarray(matrix)
    if not set(values.ravel().tolist() if values.dtype == object else np.unique(values)) <= {0, 1}:
        raise ValueError("a matrix or frame of labels must hold only 0 and 1, or true and false")
    rows, columns = matrix.nonzero()
    found = [labels[column] for column in columns.tolist()]
    starts = np.searchsorted(rows, np.arange(matrix.shape[0] + 1)).tolist()
    return [tuple(found[start:stop]) for start, stop in pairwise(starts)]
