"""What a value from outside means, and the refusal when it means nothing."""
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport isinf
from libc.string cimport memcpy

from .memory cimport resized

import reprlib
from collections.abc import Mapping, Set
from numbers import Number, Real

cdef object _brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60


cdef str shown(object value):
    if isinstance(value, int) and value.bit_length() > 1000:
        return "an enormous integer"
    return _brief.repr(value)


cdef bint is_missing_scalar(object value) except -1:
    if isinstance(value, (dict, list, set, tuple, int, str)):
        return False
    # By name, so that pandas and numpy need not be imported.
    name = type(value).__name__
    if name == "NAType" or name == "NaTType":
        return True
    if name == "Decimal":
        return value.is_nan()
    return (isinstance(value, Real) or name == "datetime64") and bool(value != value)


cdef bint is_boolean(object value) except -1:
    return value is True or value is False or type(value).__name__ == "bool"  # numpy's


cdef bint is_number(object value) except -1:
    if isinstance(value, (float, int)):
        return True
    if isinstance(value, str):
        return False
    return isinstance(value, Real) or is_boolean(value) or (
        isinstance(value, Number) and type(value).__name__ == "Decimal")


cdef double to_number(object value) except? -1:
    if not is_number(value):
        raise TypeError(f"expected a number, got {shown(value)} ({type(value).__name__})")
    try:
        return value
    except OverflowError:
        raise ValueError(f"{shown(value)} is too large for a float") from None


cdef int refuse_number(double x) except -1:
    if isinf(x):
        raise ValueError(f"the value is infinite ({x})")
    raise ValueError(f"{x} is beyond the limit of {MAX_NUMBER}")


cdef int check_count(double count) except -1:
    if not 0 <= count <= MAX_WEIGHT:
        _refuse_amount("count", count)
    return 0


cdef int check_weight(double weight) except -1:
    if not 0 <= weight <= MAX_WEIGHT:
        _refuse_amount("weight w", weight)
    return 0


cdef int _refuse_amount(str what, double amount) except -1:
    cause = "negative" if amount < 0 else "infinite" if isinf(amount) else "out of range"
    raise ValueError(f"the {what} is {cause} ({amount}); it must be from 0 to {MAX_WEIGHT}")


cdef double to_count(object value) except? -1:
    """A number that is not yet range-checked; a missing count is 0."""
    return 0 if is_missing(value) else to_number(value)


cdef double to_weight(object value) except? -1:
    if not (PyFloat_CheckExact(value) or is_number(value)):
        raise TypeError(f"the weight w must be a number, got {shown(value)}")
    cdef double weight = value if PyFloat_CheckExact(value) else to_number(value)
    check_weight(weight)
    return weight


cdef str infer_kind(object value):
    if isinstance(value, str) or is_boolean(value):
        return "categorical"
    if is_number(value):
        return "gaussian"
    if isinstance(value, (list, tuple, Mapping)) or (
            hasattr(value, "tolist") and getattr(value, "ndim", 1) == 1):
        return "counts"
    if isinstance(value, Set):
        return "bernoulli"
    raise TypeError(
        f"cannot tell the kind of {shown(value)} ({type(value).__name__}); "
        "convert it, or name its kind in `kinds`")


# Stored state comes from outside too: nothing is indexed by it before these checks.

cdef int require(bint condition, str problem) except -1:
    if not condition:
        raise ValueError(problem)
    return 0


cdef Py_ssize_t stored_length(object data, size_t item_size) except -1:
    require(type(data) is bytes and len(data) % item_size == 0, "an array is malformed")
    return len(data) // item_size


cdef void* stored_array(object data, Py_ssize_t count, size_t item_size) except NULL:
    """A copy of exactly `count` items, which the caller owns."""
    require(stored_length(data, item_size) == count, "an array has the wrong size")
    return memcpy(resized(NULL, count, item_size), PyBytes_AS_STRING(data), count * item_size)


cdef double* stored_weights(object data, Py_ssize_t count) except NULL:
    cdef Py_ssize_t i
    cdef double weight
    for i in range(stored_length(data, sizeof(double))):
        memcpy(&weight, PyBytes_AS_STRING(data) + i * sizeof(double), sizeof(double))
        require(0 <= weight <= 1e120, "a weight is negative or not finite")
    return <double*>stored_array(data, count, sizeof(double))


cdef bytes array_bytes(const void* items, Py_ssize_t count, size_t item_size):
    return PyBytes_FromStringAndSize(<const char*>items, count * item_size)
