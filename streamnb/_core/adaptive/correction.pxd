cimport cython
from libc.stdint cimport int32_t, int64_t

from .base cimport Base
from .row cimport Row
from .statistics cimport Statistics
from .weights cimport Terms, Weights

# The lanes of the terms on the whole row.
cdef enum:
    BASE, WIDE_VOTE, NARROW_VOTE, FAST_SHARE, RECENT_SHARE, SEQUENCE, BIAS


@cython.final
cdef class Correction:
    cdef Base base
    cdef Statistics statistics
    cdef Py_ssize_t delay
    cdef readonly Weights fading_weights, dense_weights, row_weights
    cdef public int32_t[::1] labels  # the latest, as a ring
    cdef public int64_t time
    cdef public object waiting       # rows that the lagging counts have yet to learn

    # Scratch, about the row last scored.
    cdef Terms fading, whole
    cdef double[::1] scores
    cdef int32_t[::1] counts
    cdef Row row

    cdef int score(self, Row row, bint lagging) except -1
    cdef int train(self, int32_t c, double w) except -1
    cdef int learn(self, Row row, int32_t c, double w) except -1
    cdef void unlearn(self, Row row, int32_t c, double w, double age) noexcept
