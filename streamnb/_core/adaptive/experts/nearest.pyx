from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ...support.simd cimport vectorised
from ..constants cimport NEAREST

cdef enum:
    COLUMNS = 32  # at least NEAREST, and a divisor of PROTOTYPES
    LANES = 16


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
    cdef float[MOST_PLACES + LANES] keys, chosen
    cdef int32_t[MOST_PLACES + 1] places
    cdef float[COLUMNS] minima
    cdef int32_t[NEAREST] tied
    cdef float bound = 0
    cdef Py_ssize_t i, k, rank, count = 0
    for k in range(n):
        keys[k] = <float>(distances[k] + 1e-9)
    for k in range(COLUMNS):
        minima[k] = keys[k]
    for i in range(1, n // COLUMNS):
        for k in range(COLUMNS):
            minima[k] = min(minima[k], keys[i * COLUMNS + k])
    for k in range(COLUMNS):  # NEAREST of these minima are within the bound, and few others.
        bound = max(bound, minima[k] if _count_below(minima, COLUMNS, minima[k]) < NEAREST else 0)
    bound = min(bound, <float>1e38)
    for k in range(n):
        places[count] = k
        count += keys[k] <= bound
    for k in range(LANES):
        chosen[count + k] = INFINITY
    for i in range(count):
        chosen[i] = keys[places[i]]
    for k in range(NEAREST):
        tied[k] = 0
    for i in range(count):
        rank = _count_below(chosen, (count + LANES - 1) // LANES * LANES, chosen[i])
        if rank < NEAREST and rank + tied[rank] < NEAREST:
            near[rank + tied[rank]] = places[i]
            tied[rank] += 1
    found[0] = min(count, NEAREST)


cdef inline int32_t _count_below(const float* values, Py_ssize_t n, float bound) noexcept:
    cdef Py_ssize_t k
    cdef int32_t below = 0
    for k in range(n):
        below += values[k] < bound
    return below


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
