"""A quick checksum of a lesson, the same in any process and after its row has been stored."""
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint64_t

from .values cimport is_boolean, is_number

from collections.abc import Mapping


def extend(bytearray checksums not None, row, label):
    """Add a byte that follows from the last one and this lesson, and return it."""
    cdef unsigned char last = checksums[len(checksums) - 1]
    last = (_sum_of(row, 2) % 251 + _sum_of(label, 1) % 251 + 5 * last) % 251
    checksums.append(last)
    return last


cdef uint64_t _sum_of(object value, int depth) except? 0:
    """Nothing depends on an order. A vector counts for nothing, be it a list or an array."""
    cdef uint64_t total = 0
    cdef const unsigned char* data
    cdef Py_ssize_t i
    if isinstance(value, str):
        data = <const unsigned char*>PyUnicode_DATA(value)
        for i in range(len(value) * PyUnicode_KIND(value)):
            total += data[i]
    elif type(value) in (float, int, bool) or value is None:
        return hash(value) if value is not None and value == value else 0
    elif isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            total += _sum_of(item, 0) if isinstance(item, str) else 0
    elif depth and (type(value) is dict or isinstance(value, Mapping)):
        for key, item in value.items():
            total += (_sum_of(item, depth - 1) % 251 + 1) * (len(key) if type(key) is str else 1)
    elif is_boolean(value) or is_number(value):
        return _sum_of(float(value), 0)
    return total
