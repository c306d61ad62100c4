cimport cython
from libc.stdint cimport int32_t, int64_t

from .codebook cimport Codebook
from .counts cimport Counts, LeftOut
from .forest cimport Forest
from .history cimport History
from .neighbours cimport Neighbours
from .row cimport Row
from .sample cimport Sample


@cython.final
cdef class Statistics:
    cdef readonly dict sizes         # of the arrays' axes, with room to spare
    cdef readonly Py_ssize_t n_classes
    cdef readonly double half_life   # 0 for none
    cdef double sample_bytes         # that `max_bytes` leaves for the sample
    cdef readonly Codebook book
    cdef readonly Sample sample
    cdef readonly Counts lasting
    cdef public History history
    cdef public list fading              # the correction's Counts
    cdef readonly Forest forest          # None while there is no number or category
    cdef readonly Neighbours neighbours  # likewise

    cdef public double[::1] shares   # each class's weight in the prior
    cdef public double[::1] rested   # how much more than its due the engine has aged each class
    cdef public double owed          # the part of the next tree that is due
    cdef Codebook former             # scratch: a feature's codes before a review

    cdef int learn(self, Row row, object remainder, int32_t c, double w, bint all_age,
                   bint hold_out) except -1
    cdef int64_t unlearn(self, Row row, Py_ssize_t slot, int32_t c, double w) except? -1
    cdef int tend(self, Row row) except -1
    cdef int grow_forest(self, double pace) except -1
    cdef LeftOut left_out(self, Py_ssize_t slot) noexcept nogil
