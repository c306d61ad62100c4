cimport cython
from libc.stdint cimport int32_t

from .grid cimport Grid


@cython.final
cdef class LabelOrder:
    cdef Grid counts       # by class: its rows, and the same as they fade
    cdef double runs       # of one label, but for strays
    cdef double long_runs  # those that would be bursts in a shuffled stream
    cdef double record     # the greatest surprise of any that was nearly pure
    cdef double evidence   # that earlier labels predict the next, in nats; from finished runs
    cdef double doubt      # rows for which the live ensemble is still held to be misled

    # Of the current run.
    cdef int32_t running   # its class; -1 if there is none
    cdef double length
    cdef double strays     # rows of other classes in it
    cdef double surprise   # in nats
    cdef double patience   # the strays that it can still survive
    cdef double gain       # what it will add to the evidence

    cdef bint is_ordered(self) noexcept
    cdef bint is_trusted(self) noexcept
    cdef bint has_turned(self) noexcept
    cdef bint in_burst(self) noexcept
    cdef void observe(self, int32_t c) noexcept
    cdef void assume_shuffled(self, const double* weights, double unit) noexcept
    cdef void drop_class(self, int32_t c) noexcept
    cdef void merge(self, LabelOrder other, const int32_t* classes) noexcept
    cdef dict dump(self)
    cdef int load(self, dict state) except -1
