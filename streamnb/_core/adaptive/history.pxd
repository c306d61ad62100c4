cimport cython
from libc.stdint cimport int32_t, uint32_t

from .codebook cimport Codebook
from .row cimport Row


@cython.final
cdef class History:
    cdef public uint32_t[::1] hashes   # of a feature and its value; 0 for a vacant entry
    cdef public int32_t[:, ::1] labels  # the latest first; -1 for none
    cdef public Py_ssize_t filled
    cdef Codebook book

    cdef const int32_t* recall(self, Row row, Py_ssize_t place) noexcept nogil
    cdef int learn(self, Row row, int32_t c) except -1
    cdef void unlearn(self, Row row, int32_t c) noexcept

cdef enum:
    DEPTH = 5  # labels
