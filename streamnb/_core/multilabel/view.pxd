from .shortlist cimport Shortlist
from .weights cimport Weights

cdef enum:
    MOST_TERMS = 6


cdef class View:
    cdef Weights weights
    cdef bint is_dense  # whether its vote looks at every label

    # All are about the value that the view's likelihood holds.
    cdef int write(self, Shortlist shortlist, double* terms) except -1
    cdef int vote(self, Shortlist shortlist) except -1
    cdef list explain(self, Shortlist shortlist, object value)
    cdef int learn(self, list classes, double w) except -1
    cdef list evidence(self, Shortlist shortlist, Py_ssize_t n)
    cdef bint is_blank(self) noexcept
    cdef object pack(self)
    cdef int unpack(self, object packed) except -1
    cdef void reset(self) noexcept
