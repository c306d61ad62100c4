cimport cython
from libc.stdint cimport int64_t

from .base cimport Base
from .row cimport Row

cdef enum:
    RING = 1024

cdef enum:
    ODDS, WORDS, PAIRS, PIECES, ANGLE, DISTANCE, NEARNESS, RANGE, LEVELS, SIGNS


@cython.final
cdef class Familiarity:
    cdef public float[:, ::1] noted  # a ring of rows' signs
    cdef public int64_t count        # of the rows that were ever noted,
    cdef public int64_t first        # and of those that no longer count
    cdef Base base
    cdef float[SIGNS] signs          # scratch: of the row last measured

    # Derived, when `count + first` was `calibrated`.
    cdef double[SIGNS] centres, weights
    cdef double[RING] totals         # of the `size` rows that count
    cdef int64_t size, calibrated

    cdef int offer(self, Row row, Py_ssize_t slot) except -1
    cdef int note(self, Row row, Py_ssize_t slot) except -1
    cdef double rank(self, Row row) except -1
