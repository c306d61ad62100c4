cimport cython
from libc.stdint cimport int32_t, int64_t

from .base cimport Base
from .familiarity cimport Familiarity
from .row cimport Row
from .sample cimport Sample


@cython.final
cdef class Rehearsal:
    cdef Base base
    cdef Familiarity familiarity
    cdef Sample sample
    cdef public double[::1] surprises  # by class: the nats by which its latest rows are a run
    cdef public double balance         # below zero, too few rows have come mixed of late
    cdef public int64_t turn

    # Of the rows that can be rehearsed, by class, as counted when the sample's time was `counted`.
    cdef public double[::1] masses, counts
    cdef public int64_t counted
    cdef Row row  # scratch

    cdef bint observe(self, int32_t c) noexcept
    cdef int rehearse(self, Py_ssize_t turns) except -1
