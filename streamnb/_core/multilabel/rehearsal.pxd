cimport cython
from libc.stdint cimport int64_t

from .scorer cimport Scorer


@cython.final
cdef class Rehearsal:
    cdef Scorer scorer
    cdef object sample
    cdef int64_t turn     # of the random draws
    cdef int64_t unfitted  # rows learned, unlearned or merged since `finalize`

    cdef int keep(self, tuple labels, double w) except -1
    cdef int forget(self, tuple labels) except -1
    cdef int step(self) except -1
    cdef int finalize(self) except -1
    cdef int hold(self, dict values) except -1
