cimport cython
from libc.stdint cimport int32_t

from .ensemble cimport Ensemble
from .grid cimport Grid


@cython.final
cdef class Horizon:
    cdef Ensemble steady
    cdef Ensemble stale   # None until there is a copy
    cdef double age       # of that copy, in rows
    cdef double values    # in those rows
    cdef double probes
    cdef double fresh_loss, stale_loss, steady_loss  # moving averages over the probes
    cdef bint drifted     # at any time, since all older rows stay suspect

    cdef void compare(self, double older, double newer) noexcept
    cdef bint is_due(self) noexcept
    cdef int probe(self, Grid row, int32_t c, double w) except -1
    cdef int pass_row(self) except -1
    cdef void drop_copy(self) noexcept
    cdef int merge(self, Horizon other, Grid places, const int32_t* classes) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1
