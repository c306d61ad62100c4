# Welford's running mean and variance, with its inverse and Chan's merge.
# The sums are double-doubles so that unlearning a huge outlier leaves the rest intact.
from libc.float cimport DBL_MIN
from libc.math cimport fabs
from libc.string cimport memset

from ..engine.removal cimport Removal, clearly_above, left_after
from ..support.double_double cimport (DoubleDouble, double_double, flush, flushed, is_sound, minus,
                                      over, plus, times)
from ..support.values cimport MAX_MEAN


cdef struct Moments:
    DoubleDouble weight
    DoubleDouble mean
    DoubleDouble m2       # weighted sum of squared deviations from the mean
    double noise  # bound on the error that unlearning has left in m2


cdef inline void _welford(Moments* m, DoubleDouble x, DoubleDouble w) noexcept nogil:
    cdef DoubleDouble total = plus(m.weight, w)
    cdef DoubleDouble delta = minus(x, m.mean)
    cdef DoubleDouble step = times(delta, over(w, total))
    m.m2 = plus(m.m2, times(times(m.weight, delta), step))
    m.mean = plus(m.mean, step)
    m.weight = total


cdef inline void add_value(Moments* m, double x, double w) noexcept nogil:
    """`w` must be positive."""
    _welford(m, double_double(x, 0), double_double(w, 0))


cdef inline void add_moments(Moments* m, const Moments* other) noexcept nogil:
    """Chan's formula: the other group is one heavy value at its mean, plus its own spread."""
    if m.weight.high == 0:  # A copy keeps a constant exactly constant.
        m[0] = other[0]
    elif other.weight.high > 0:
        _welford(m, other.mean, other.weight)
        m.m2 = plus(m.m2, other.m2)
        m.noise += other.noise


cdef inline bint remove_value(Moments* m, double x, const Removal* removal) noexcept:
    """Undo `add_value`. Never goes negative; false if `x` cannot have been added."""
    cdef double w = removal.weight, weight = m.weight.high, m2 = m.m2.high
    cdef double delta = fabs(x - m.mean.high)
    cdef bint possible
    if left_after(removal, weight, w) == 0:
        possible = not clearly_above(removal, w, weight) and (
            delta <= 1e-12 * fabs(x) or w * delta * delta <= m2 + m.noise)
        clear_moments(m)
        return possible
    m.noise += (removal.precision * m2 + 1e-28 * w * delta * fabs(m.mean.high)) * (
        weight / (weight - w))
    _welford(m, double_double(x, 0), double_double(-w, 0))
    possible = m.m2.high >= -m.noise - 1e-6 * m2
    if m.m2.high <= min(m.noise, 1e-4 * m2):
        m.m2 = double_double(0, 0)
    if fabs(m.mean.high) > MAX_MEAN:  # Only values that were never added can push it so far.
        clear_moments(m)
        return False
    return possible


cdef inline void scale_moments(Moments* m, double factor) noexcept nogil:
    """Multiply the weight of every value seen, and flush what has decayed to nothing."""
    m.weight = times(m.weight, double_double(factor, 0))
    m.mean = flushed(m.mean)
    m.m2 = flushed(times(m.m2, double_double(factor, 0)))
    m.noise = flush(m.noise * factor)


cdef inline void clear_moments(Moments* m) noexcept nogil:
    memset(m, 0, sizeof(Moments))


cdef inline double variance(const Moments* m) noexcept nogil:
    return m.m2.high / m.weight.high


cdef inline bint is_constant(const Moments* m) noexcept nogil:
    """Whether the spread is no more than what unlearning's error in the means can explain."""
    return m.m2.high <= 1e-13 * m.noise


cdef inline double deviation(double x, DoubleDouble mean) noexcept nogil:
    return (x - mean.high) - mean.low


cdef inline void pool(Moments* m, const Moments* other) noexcept nogil:
    """`add_moments` for reading only: it is cheap because its sums are plain doubles."""
    cdef double before = m.weight.high, total = before + other.weight.high
    cdef double delta = deviation(other.mean.high, m.mean) + other.mean.low
    cdef double step = delta * (other.weight.high / total)
    if before == 0:
        m[0] = other[0]
    elif other.weight.high > 0:
        m.weight.high = total
        m.mean.low += step
        m.m2.high += other.m2.high + before * delta * step
        m.noise += other.noise


cdef inline Moments pooled(const Moments* groups, Py_ssize_t count) noexcept nogil:
    cdef Moments result
    cdef Py_ssize_t i
    clear_moments(&result)
    for i in range(count):
        pool(&result, &groups[i])
    return result


cdef inline bint sound_moments(const Moments* m) noexcept nogil:
    """Whether stored moments are in the range that learning can reach."""
    return (is_sound(m.weight, 0, 1e90) and is_sound(m.mean, -MAX_MEAN, MAX_MEAN)
            and is_sound(m.m2, -DBL_MIN, 1e295) and 0 <= m.noise <= 1e305)
