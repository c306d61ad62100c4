cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from .constants cimport LANES
from .row cimport Row
from .sample cimport Sample


@cython.final
cdef class Codebook:
    # By place.
    cdef public uint8_t[::1] is_level
    cdef public int32_t[::1] sizes      # codes in use
    cdef public double[:, ::1] edges    # ascending: the top of each bin, or the common levels
    cdef public double[:, ::1] centres  # a value that stands for each code
    cdef public double[::1] origins     # a number's mean, without its outliers
    cdef public double[::1] scales      # 1 / its spread likewise; 0 until it has varied
    cdef public int64_t[::1] seen       # values
    cdef public int64_t[::1] reviewed   # `seen` at the last review
    cdef public int64_t[::1] moved      # and when its range last moved
    cdef public int64_t[::1] strays     # values since then that were far beyond all bins
    cdef public int64_t[::1] due        # `seen` at the next check

    cdef inline bint has_numbers(self, Py_ssize_t block) noexcept nogil:
        """That have varied."""
        cdef Py_ssize_t place
        for place in range(block * LANES, (block + 1) * LANES):
            if self.scales[place]:
                return True
        return False

    cdef uint8_t code(self, Py_ssize_t place, double value) noexcept
    cdef void encode_column(self, Py_ssize_t place, Sample sample) noexcept
    cdef void encode(self, Row row) noexcept nogil
    cdef bint needs_review(self, Py_ssize_t place, double value, Sample sample,
                           const int32_t* slots, Py_ssize_t n_slots) noexcept
    cdef int review(self, Py_ssize_t place, double[::1] values, const double* counts) except -1
