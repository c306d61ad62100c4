# A quick hash that, unlike a key's, is the same in every process.
from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t stir(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 29


cdef inline double fingerprint_of_bits(uint64_t state) noexcept:
    """A whole number of 52 bits, which a double holds exactly."""
    return <int64_t>(state >> 12)


cdef inline double uniform_of(uint64_t state) noexcept:
    """Strictly between 0 and 1."""
    return (fingerprint_of_bits(state) + 0.5) / 2.0**52
