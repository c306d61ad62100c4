from libc.stdint cimport int32_t

from ...support.simd cimport vectorised
from ..constants cimport NEAREST

cdef enum:
    COLUMNS = 32  # at least NEAREST, and a divisor of PROTOTYPES


cdef void add_gaps(double* distances, Py_ssize_t n, const Axis* axes, Py_ssize_t n_axes) noexcept:
    cdef Py_ssize_t i
    for i in range(n_axes // 4):
        _add_four(distances, n, axes + 4 * i)
    for i in range(n_axes // 4 * 4, n_axes):
        _add_one(distances, n, axes[i])


cdef vectorised _add_one(double* distances, Py_ssize_t n, Axis a) noexcept:
    cdef Py_ssize_t k
    for k in range(n // COLUMNS * COLUMNS):
        distances[k] += gap(&a, k)


cdef vectorised _add_four(double* distances, Py_ssize_t n, const Axis* axes) noexcept:
    cdef Axis a = axes[0], b = axes[1], c = axes[2], d = axes[3]
    cdef Py_ssize_t k
    for k in range(n // COLUMNS * COLUMNS):
        distances[k] = distances[k] + gap(&a, k) + gap(&b, k) + gap(&c, k) + gap(&d, k)


cdef Py_ssize_t find_nearest(const double* distances, Py_ssize_t n, Py_ssize_t* near) noexcept:
    """The places of up to NEAREST finite distances, nearest first, and their number.

    They are compared in single precision. Distances that differ only by rounding then tie, and a
    tie goes to the earlier place, in any units.
    """
    cdef Py_ssize_t found
    _find_nearest(distances, n // COLUMNS * COLUMNS, near, &found)
    return found


cdef vectorised _find_nearest(const double* distances, Py_ssize_t n, Py_ssize_t* near,
                              Py_ssize_t* found) noexcept:
    cdef float[MOST_PLACES] keys
    cdef float[MOST_PLACES + COLUMNS] chosen
    cdef int32_t[MOST_PLACES + 1] places
    cdef float[COLUMNS] minima
    cdef int32_t[COLUMNS] ranks
    cdef int32_t[NEAREST + 1] tied, ranked
    cdef float bound = 0
    cdef Py_ssize_t i, k, rank, count = 0
    for k in range(n):
        keys[k] = <float>(distances[k] + 1e-9)
    for k in range(COLUMNS):
        minima[k] = keys[k]
    for i in range(1, n // COLUMNS):
        for k in range(COLUMNS):
            minima[k] = min(minima[k], keys[i * COLUMNS + k])
    _rank(minima, minima, COLUMNS, ranks)
    for k in range(COLUMNS):  # NEAREST of these minima are within the bound, and few others.
        minima[k] = minima[k] if ranks[k] < NEAREST else 0
    for k in range(COLUMNS):
        bound = max(bound, minima[k])
    bound = min(bound, <float>1e38)
    for k in range(n):
        places[count] = k
        count += keys[k] <= bound
    for i in range(count):
        chosen[i] = keys[places[i]]
    for k in range(COLUMNS):
        chosen[count + k] = 0
    for k in range(NEAREST + 1):
        tied[k] = 0
    for i in range((count + COLUMNS - 1) // COLUMNS):
        _rank(chosen + i * COLUMNS, chosen, count, ranks)
        for k in range(min(count - i * COLUMNS, COLUMNS)):
            rank = min(ranks[k], NEAREST)
            ranked[min(rank + tied[rank], NEAREST)] = places[i * COLUMNS + k]
            tied[rank] += rank < NEAREST
    found[0] = min(count, NEAREST)
    for k in range(found[0]):
        near[k] = ranked[k]


cdef inline void _rank(const float* some, const float* values, Py_ssize_t n,
                       int32_t* ranks) noexcept:
    """For each of COLUMNS values, how many of `n` are below it."""
    cdef Py_ssize_t i, k
    for k in range(COLUMNS):
        ranks[k] = 0
    for i in range(n):
        for k in range(COLUMNS):
            ranks[k] += values[i] < some[k]


cdef Py_ssize_t find_least(const double* values) noexcept:
    """The first place of the least of PROTOTYPES values."""
    cdef double least
    cdef Py_ssize_t k = 0
    _find_least(values, &least)
    while values[k] != least:
        k += 1
    return k


cdef vectorised _find_least(const double* values, double* least) noexcept:
    cdef double[COLUMNS] minima
    cdef double found = values[0]
    cdef Py_ssize_t i, k
    for k in range(COLUMNS):
        minima[k] = values[k]
    for i in range(1, PROTOTYPES // COLUMNS):
        for k in range(COLUMNS):
            minima[k] = min(minima[k], values[i * COLUMNS + k])
    for k in range(COLUMNS):
        found = min(found, minima[k])
    least[0] = found
