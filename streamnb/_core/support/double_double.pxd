# Double-double arithmetic (Dekker, Knuth): about 32 digits, as the sum of two doubles.
from libc.float cimport DBL_MIN
from libc.math cimport fabs


cdef struct DoubleDouble:
    double high
    double low


cdef inline DoubleDouble double_double(double high, double low) noexcept nogil:
    cdef DoubleDouble result
    result.high = high
    result.low = low
    return result


cdef inline DoubleDouble _normalised(double large, double small) noexcept nogil:
    cdef double high = large + small
    return double_double(high, small - (high - large))


cdef inline double _upper_half(double a) noexcept nogil:
    cdef double spread = 134217729.0 * a  # 2**27 + 1
    return spread - (spread - a)


cdef inline DoubleDouble _exact_product(double a, double b) noexcept nogil:
    cdef double product = a * b
    cdef double a1 = _upper_half(a), b1 = _upper_half(b)
    cdef double a2 = a - a1, b2 = b - b1
    return double_double(product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2)


cdef inline DoubleDouble exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b
    cdef double share = total - a
    return double_double(total, (a - (total - share)) + (b - share))


cdef inline DoubleDouble accumulated(DoubleDouble a, DoubleDouble b) noexcept nogil:
    """A sum that is not normalised: `low` gathers the rounding errors of all the terms."""
    cdef DoubleDouble total = exact_sum(a.high, b.high)
    return double_double(total.high, total.low + (a.low + b.low))


cdef inline DoubleDouble plus(DoubleDouble a, DoubleDouble b) noexcept nogil:
    cdef DoubleDouble total = accumulated(a, b)
    return _normalised(total.high, total.low)


cdef inline DoubleDouble minus(DoubleDouble a, DoubleDouble b) noexcept nogil:
    return plus(a, double_double(-b.high, -b.low))


cdef inline DoubleDouble times(DoubleDouble a, DoubleDouble b) noexcept nogil:
    """Not normalised: `low` may be a few units in the last place of `high`."""
    cdef DoubleDouble product = _exact_product(a.high, b.high)
    return double_double(product.high, product.low + (a.high * b.low + a.low * b.high))


cdef inline DoubleDouble over(DoubleDouble a, DoubleDouble b) noexcept nogil:
    cdef double quotient = a.high / b.high
    cdef DoubleDouble back = _exact_product(quotient, b.high)
    return double_double(
        quotient, ((a.high - back.high) - back.low + a.low - quotient * b.low) / b.high)


cdef inline double flush(double a) noexcept nogil:
    """Zero for a subnormal, which is slow and may never decay further."""
    return a if fabs(a) >= DBL_MIN else 0


cdef inline DoubleDouble flushed(DoubleDouble a) noexcept nogil:
    return double_double(flush(a.high), flush(a.low))


cdef inline bint is_sound(DoubleDouble a, double least, double most) noexcept nogil:
    """In range, and with a small `low`. Among subnormals, rounding is as large as the number."""
    return least <= a.high <= most and fabs(a.low) <= 1e-9 * fabs(a.high) + DBL_MIN
