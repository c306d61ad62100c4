# A quick hash that, unlike a key's, is the same in every process. Every random draw comes from it.
from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t stir(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 29


cdef inline double fingerprint_of_bits(uint64_t state) noexcept:
    """A whole number of 52 bits, which a double holds exactly."""
    return <int64_t>(state >> 12)


cdef inline double uniform(uint64_t purpose, uint64_t turn) noexcept:
    """Strictly between 0 and 1."""
    return (fingerprint_of_bits(stir(stir(stir(1, purpose), turn), 1)) + 0.5) / 2.0**52
