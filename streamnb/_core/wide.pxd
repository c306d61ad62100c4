# Double-double arithmetic (Dekker, Knuth): about 32 digits, as the sum of two doubles.

cdef struct Wide:
    double high
    double low


cdef inline Wide wide(double high, double low) noexcept nogil:
    cdef Wide result
    result.high = high
    result.low = low
    return result


cdef inline Wide _normalised(double large, double small) noexcept nogil:
    cdef double high = large + small
    return wide(high, small - (high - large))


cdef inline double _upper_half(double a) noexcept nogil:
    cdef double spread = 134217729.0 * a  # 2**27 + 1
    return spread - (spread - a)


cdef inline Wide _exact_product(double a, double b) noexcept nogil:
    cdef double product = a * b
    cdef double a1 = _upper_half(a), b1 = _upper_half(b)
    cdef double a2 = a - a1, b2 = b - b1
    return wide(product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2)


cdef inline Wide plus(Wide a, Wide b) noexcept nogil:
    cdef double total = a.high + b.high
    cdef double share = total - a.high
    return _normalised(total, ((a.high - (total - share)) + (b.high - share)) + (a.low + b.low))


cdef inline Wide minus(Wide a, Wide b) noexcept nogil:
    return plus(a, wide(-b.high, -b.low))


cdef inline Wide times(Wide a, Wide b) noexcept nogil:
    """Not normalised: `low` may be a few units in the last place of `high`."""
    cdef Wide product = _exact_product(a.high, b.high)
    return wide(product.high, product.low + (a.high * b.low + a.low * b.high))


cdef inline Wide over(Wide a, Wide b) noexcept nogil:
    cdef double quotient = a.high / b.high
    cdef Wide back = _exact_product(quotient, b.high)
    return wide(quotient, ((a.high - back.high) - back.low + a.low - quotient * b.low) / b.high)
