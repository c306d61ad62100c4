cimport cython
from libc.stdint cimport int32_t, int64_t

from .base cimport Base
from .correction cimport Correction
from .familiarity cimport Familiarity
from .rehearsal cimport Rehearsal
from .row cimport Places, Row
from .selector cimport Selector
from .statistics cimport Statistics

cdef enum:
    AUTO, TIME, NONE


@cython.final
cdef class Learner:
    cdef readonly Places places
    cdef readonly Statistics statistics
    cdef readonly Base base
    cdef readonly Correction correction
    cdef readonly Familiarity familiarity
    cdef readonly Rehearsal rehearsal
    cdef readonly Selector selector
    cdef public int order
    cdef public bint finalized  # until the next lesson

    # The weights' restore point.
    cdef public int64_t saved_at   # the sample's time
    cdef public bint upset         # whether the base was surprised since
    cdef public int64_t retracted  # rows of since then that were unlearned

    # A row is usually learned straight after it was predicted, and its terms are then reused.
    cdef Row row
    cdef bint scored, corrected

    cdef bint is_correcting(self) noexcept
    cdef Py_ssize_t gap(self) noexcept
    cdef const double* score(self) except NULL
    cdef int train(self, int32_t c, double w) except -1
    cdef int learn(self, int32_t c) except -1
    cdef int unlearn(self, int32_t c, double w, double age, Py_ssize_t slot) except -1
    cdef double weight
    cdef bint mixed, trying
