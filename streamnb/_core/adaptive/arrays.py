"""The state of the model's parts, as arrays with named axes.

A part declares its arrays and numbers in `STATE`. Making room for a class, dropping a feature,
storing and loading are then written once, here.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np


class Field(NamedTuple):
    """An array, or a number if it has no axes. An axis is a length or a name."""

    axes: tuple[int | str, ...] = ()
    dtype: str = "<f8"
    low: float = 0
    high: float | str = 1e200  # or the axis that the values are positions along
    fill: float = 0
    private: bool = False  # whether it must stay out of a model file


def counter(high: float = 2**61, private: bool = False) -> Field:
    return Field((), "<i8", 0, high, private=private)


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """Zeros that begin on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def _arrays(part: Any, axis: str) -> Iterator[tuple[str, Field, Any]]:
    for name, field in part.STATE.items():
        if axis in field.axes:
            yield name, field, np.asarray(getattr(part, name))


def _blank(field: Field, sizes: dict[str, int]) -> Any:
    shape = [sizes.get(axis, 0) if isinstance(axis, str) else axis for axis in field.axes]
    return np.full(shape, field.fill, field.dtype)


def allocate(part: Any, sizes: dict[str, int]) -> None:
    for name, field in part.STATE.items():
        if field.axes:
            setattr(part, name, _blank(field, sizes))


def grow(part: Any, axis: str, size: int) -> None:
    for name, field, old in _arrays(part, axis):
        shape = [size if each == axis else n for each, n in zip(field.axes, old.shape, strict=True)]
        new = np.full(shape, field.fill, field.dtype)
        new[tuple(map(slice, old.shape))] = old
        setattr(part, name, new)


def rearrange(part: Any, axis: str, sources: Sequence[int], old_size: int) -> None:
    """Give position i what `sources[i]` had. -1 is nothing, also for a value that pointed there."""
    index = np.array(sources, np.intp)
    kept = np.flatnonzero(index >= 0)
    for name, field, old in _arrays(part, axis):
        at = field.axes.index(axis)
        new = np.full((*old.shape[:at], len(index), *old.shape[at + 1 :]), field.fill, field.dtype)
        new[(slice(None),) * at + (kept,)] = old.take(index[kept], at)
        setattr(part, name, new)
    moved = np.full(old_size + 1, -1)
    moved[index[kept]] = kept
    for name, field in part.STATE.items():
        if field.high == axis:
            new = moved[np.asarray(getattr(part, name))].astype(field.dtype)
            setattr(part, name, new if field.axes else new.item())


def dump(part: Any) -> dict[str, Any]:
    state: dict[str, Any] = {}
    for name, field in part.STATE.items():
        array = np.asarray(getattr(part, name), field.dtype)
        state[name] = [list(array.shape), array.tobytes()] if field.axes else array.item()
    return state


def load(part: Any, state: dict[str, Any], sizes: dict[str, int]) -> None:
    """Axes must agree with `sizes`, which gains those that it lacks. Compiled code trusts this."""
    stored = [name for name, field in part.STATE.items() if name in state or not field.private]
    for name in stored:
        field, value = part.STATE[name], state[name]
        if field.axes:
            shape, data = value
            for axis, n in zip(field.axes, shape, strict=True):
                if n != (sizes.setdefault(axis, n) if isinstance(axis, str) else axis) or n < 0:
                    raise ValueError(f"the array {name!r} has the wrong shape")
            value = np.frombuffer(data, field.dtype).reshape(shape).copy()
        high = sizes[field.high] - 1 if isinstance(field.high, str) else field.high
        values = np.asarray(value)
        if math.isnan(field.fill):
            values = values[~np.isnan(values)]
        if values.size and not field.low <= values.min().item() <= values.max().item() <= high:
            raise ValueError(f"a value of {name!r} is out of range")
        setattr(part, name, value)
    for name, field in part.STATE.items():
        if field.axes and name not in stored:
            setattr(part, name, _blank(field, sizes))
