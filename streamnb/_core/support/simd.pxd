# For loops that the compiler can run on several doubles at once.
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
    #if __GNUC__ >= 12
    #define bytewise for_targets("arch=x86-64-v4", "avx2") void
    #else
    #define bytewise vectorised
    #endif
    """
    # As the return type of a private function: compile it for each width of vector, and choose
    # at import. No sum is reordered and no product fused, so every width gives the same bits.
    ctypedef void vectorised
    # AVX-512 lowers the clock of some processors. It pays only for dense arithmetic.
    ctypedef void widely_vectorised
    # Likewise for loops over bytes, which need more of AVX-512 than its foundation.
    ctypedef void bytewise


cdef inline uint64_t to_bits(double x) noexcept nogil:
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
