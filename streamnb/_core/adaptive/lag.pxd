cimport cython
from libc.stdint cimport int32_t

from .ensemble cimport Ensemble
from .grid cimport Grid


@cython.final
cdef class Lag:
    cdef Ensemble ensemble
    cdef object waiting  # (row, class, weight) that it has yet to learn, oldest first

    cdef int push(self, Grid row, int32_t c, double w) except -1
    cdef int catch_up(self, Py_ssize_t delay) except -1
    cdef dict dump(self)


cdef Ensemble lagging_copy(Ensemble live, dict state)
