# Sorting for short arrays without NaN. libc's qsort is several times slower.
from libc.math cimport INFINITY, nextafter


cdef inline Py_ssize_t _move_below(double* values, Py_ssize_t n, double bound) noexcept:
    """Move the values below `bound` to the front, with no branch to mispredict; count them."""
    cdef Py_ssize_t i, below = 0
    cdef double value
    for i in range(n):
        value = values[i]
        values[i] = values[below]
        values[below] = value
        below += value < bound
    return below


cdef inline void sort_smallest(double* values, Py_ssize_t n, Py_ssize_t count) noexcept:
    """Put the `count` smallest of `n` finite values first, in order."""
    cdef Py_ssize_t below
    cdef double a, b, pivot
    while n > 1 and count > 0:
        a, b = values[0], values[n - 1]
        pivot = max(min(a, b), min(max(a, b), values[n // 2]))
        below = _move_below(values, n, pivot)
        if below:
            sort_smallest(values, below, count)
        else:  # The pivot is the minimum, so its copies need no sorting.
            below = _move_below(values, n, nextafter(pivot, INFINITY))
        values += below
        n -= below
        count -= below
