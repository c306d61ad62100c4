# For loops that the compiler can run on several doubles at once.
from libc.math cimport M_LN2
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define for_targets(...) __attribute__((flatten, target_clones(__VA_ARGS__, "default")))
    #else
    #define for_targets(...)
    #endif
    #define vectorised for_targets("avx2") void
    #define widely_vectorised for_targets("avx512f", "avx2") void
    """
    # As the return type of a private function: compile it for each width of vector, and choose
    # at import. No sum is reordered and no product fused, so every width gives the same bits.
    ctypedef void vectorised
    # AVX-512 lowers the clock of some processors. It pays only for dense arithmetic.
    ctypedef void widely_vectorised


cdef inline uint64_t to_bits(double x) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline uint64_t _biased_exponent(double x) noexcept:
    return (to_bits(x) + 0x00095F619980C433ULL) >> 52


cdef inline double mantissa_of(double x) noexcept:
    """A positive x is mantissa * 2**exponent, with the mantissa between sqrt(1/2) and sqrt(2)."""
    return from_bits(to_bits(x) - ((_biased_exponent(x) - 1023) << 52))


cdef inline double exponent_of(double x) noexcept:
    return from_bits(_biased_exponent(x) | 0x4330000000000000ULL) - (2.0**52 + 1023)


cdef inline double quick_log(double x) noexcept:
    """The log of a positive number to 1e-9. Unlike libc's, it has no call or branch in it."""
    cdef double mantissa = mantissa_of(x)
    cdef double s = (mantissa - 1) / (mantissa + 1), s2 = s * s
    return (exponent_of(x) * M_LN2 + s * (2 + s2 * (2 / 3.0))) + (s * (s2 * s2)) * (
        (2 / 5.0 + s2 * (2 / 7.0)) + (s2 * s2) * (2 / 9.0))


cdef inline double quick_exp(double x) noexcept:
    """Likewise exp, to 1e-11 of itself. x must be below 700, and counts as at least -700."""
    x = x if x > -700 else -700
    cdef double shifted = x * (1 / M_LN2) + 1.5 * 2.0**52  # Its low bits are the whole part.
    cdef double r = x - (shifted - 1.5 * 2.0**52) * M_LN2, r2 = r * r
    cdef double even = 1 + r2 * (1 / 2.0 + r2 * (1 / 24.0 + r2 * (1 / 720.0 + r2 * (1 / 40320.0))))
    cdef double odd = 1 + r2 * (
        1 / 6.0 + r2 * (1 / 120.0 + r2 * (1 / 5040.0 + r2 * (1 / 362880.0))))
    return from_bits(to_bits(even + r * odd) + (to_bits(shifted) << 52))
