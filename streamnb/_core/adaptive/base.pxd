cimport cython
from libc.stdint cimport int32_t, int64_t

from .row cimport Places, Row
from .statistics cimport Statistics
from .tokens cimport Reading
from .weights cimport Terms, Weights

# The families of a block of numbers and categories.
cdef enum:
    CELLS, DENSITIES, SLOPES, HISTORIES, DENSE_FAMILIES

# The lanes of the last sum.
cdef enum:
    COUNTED, FOREST, WIDE_VOTE, NARROW_VOTE


@cython.final
cdef class Base:
    cdef Statistics statistics
    cdef Places places
    cdef double alpha
    cdef Py_ssize_t gap  # the latest rows, which are no neighbours yet
    cdef readonly Weights dense_weights, bag_weights, prior_weights, last_weights
    cdef public double[::1] overdue  # by class: the probability that it was given since it came
    cdef public double[::1] expected  # and that it was given of late
    cdef public double[::1] missed    # its rows that its share would have brought since it came
    cdef public double[::1] usual     # by bag: the share of a text's pieces that is known
    cdef public int64_t steps
    cdef public double losses  # of the neighbours, in nats
    cdef public int64_t rest   # steps until their next trial

    # Scratch, about the row last scored.
    cdef Terms dense, bags, prior, last, unvoted
    cdef double[::1] counted, scores, scales, shares, factors, pieces, scratch
    cdef float[::1] errors
    cdef Reading reading
    cdef Py_ssize_t known  # its numbers and levels,
    cdef float dilution    # and what each counts for
    cdef bint measured  # whether the neighbours have its distances
    cdef double distance

    cdef Py_ssize_t encode(self, Row row) except -1 nogil
    cdef int score(self, Row row, Py_ssize_t slot, bint whole) except -1 nogil
    cdef int train(self, int32_t c, double w, bint counted, bint last) except -1
    cdef void follow(self, int32_t c, double w) noexcept
    cdef double absent_share(self) noexcept
    cdef void remove_prior(self, double* scores) noexcept
    cdef double remoteness(self, Row row, Py_ssize_t slot) except -1
    cdef double forest_weight(self) noexcept
    cdef int write_bag(self, Py_ssize_t place, Py_ssize_t view, Py_ssize_t only,
                       Terms terms) except -1
