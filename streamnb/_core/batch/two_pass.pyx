"""The moments of a block of rows, by the corrected two-pass algorithm (Chan, Golub and LeVeque).

It is as precise as Welford's update, but has no division for the next row to wait on.
"""
from libc.math cimport NAN
from libc.string cimport memset

from ..likelihoods.moments cimport clear_moments
from ..support.double_double cimport (
    DoubleDouble, accumulated, double_double, exact_sum, minus, over, plus, times)
from ..support.simd cimport widely_vectorised

cdef enum:
    WEIGHT, DEVIATION, SQUARE


cdef void sum_block(const Block* block, Sums* by_class, Py_ssize_t n_classes) noexcept nogil:
    _sum_block(block, by_class, n_classes)


cdef Moments moments_of(const Sums* sums, Py_ssize_t lane) noexcept nogil:
    cdef Moments m
    cdef DoubleDouble offset, deviation = _get(sums, DEVIATION, lane)
    clear_moments(&m)
    m.weight = _get(sums, WEIGHT, lane)
    if m.weight.high > 0:
        offset = over(deviation, m.weight)
        m.mean = plus(double_double(sums.centre[lane], 0), offset)
        m.m2 = minus(_get(sums, SQUARE, lane), times(deviation, offset))
        if m.m2.high < 0:
            m.m2 = double_double(0, 0)
    return m


cdef widely_vectorised _sum_block(const Block* block, Sums* by_class,
                                  Py_ssize_t n_classes) noexcept nogil:
    if block.weights == NULL:  # Each branch is compiled by itself.
        _find_centres(block, by_class, n_classes, False)
        _sum_deviations(block, by_class, False)
    else:
        _find_centres(block, by_class, n_classes, True)
        _sum_deviations(block, by_class, True)


cdef inline void _find_centres(const Block* block, Sums* by_class, Py_ssize_t n_classes,
                               bint weighted) noexcept nogil:
    """Rough means. They are taken from each class's first value, so a constant's is exact."""
    cdef Py_ssize_t i, c, lane
    cdef Sums* sums
    cdef const double* row
    cdef double x, w, first
    memset(by_class, 0, n_classes * sizeof(Sums))
    for c in range(n_classes):
        for lane in range(LANES):
            by_class[c].centre[lane] = NAN
    for i in range(block.size):
        sums, w = &by_class[block.classes[i]], block.weights[i] if weighted else 1
        row = block.x + i * LANES
        for lane in range(LANES):
            x, first = row[lane], sums.centre[lane]
            sums.centre[lane] = first = first if first == first else x
            sums.high[WEIGHT][lane] += w if x == x else 0
            sums.high[DEVIATION][lane] += w * (x - first) if x == x else 0
    for c in range(n_classes):
        sums = &by_class[c]
        for lane in range(LANES):
            sums.centre[lane] += sums.high[DEVIATION][lane] / sums.high[WEIGHT][lane]
            sums.high[DEVIATION][lane] = 0
            if weighted:  # Only a count is exact already.
                sums.high[WEIGHT][lane] = 0


cdef inline void _sum_deviations(const Block* block, Sums* by_class, bint weighted) noexcept nogil:
    cdef Py_ssize_t i, lane
    cdef Sums* sums
    cdef const double* row
    cdef double x, w
    cdef DoubleDouble gap, share
    for i in range(block.size):
        sums, w = &by_class[block.classes[i]], block.weights[i] if weighted else 1
        row = block.x + i * LANES
        for lane in range(LANES):
            x = row[lane]
            gap = exact_sum(x, -sums.centre[lane])
            if x != x:
                gap = double_double(0, 0)
            share = gap
            if weighted:
                _add(sums, WEIGHT, lane, double_double(w if x == x else 0, 0))
                share = times(gap, double_double(w, 0))
            _add(sums, DEVIATION, lane, share)
            _add(sums, SQUARE, lane, times(share, gap))


cdef inline DoubleDouble _get(const Sums* sums, int part, Py_ssize_t lane) noexcept nogil:
    return exact_sum(sums.high[part][lane], sums.low[part][lane])


cdef inline void _add(Sums* sums, int part, Py_ssize_t lane, DoubleDouble term) noexcept nogil:
    cdef DoubleDouble total = accumulated(
        double_double(sums.high[part][lane], sums.low[part][lane]), term)
    sums.high[part][lane], sums.low[part][lane] = total.high, total.low
