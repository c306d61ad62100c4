cimport cython
from libc.stdint cimport int32_t

from ..likelihoods.likelihood cimport Likelihood
from .expert cimport Expert, Scale, Setting
from .mixer cimport Family, Weights, whole_chunks


@cython.final
cdef class Committee:
    cdef str family
    cdef Likelihood feature  # None if it is about the whole row
    cdef bint diluted
    cdef bint has_axis       # whether its feature is a number or a category
    cdef bint is_level
    cdef Scale scale
    cdef Weights weights
    cdef bint owns_weights   # or else they are the live committee's
    cdef dict by_name        # all its experts
    cdef tuple experts       # the same, in the order of their terms
    cdef int firsts[16]      # the place of each one's first term
    cdef dict own            # those that it has not borrowed, and so must keep up to date
    cdef tuple learners      # the same
    cdef double* block       # its terms for the row last weighed, in the ensemble's memory
    cdef Py_ssize_t width    # of that block

    cdef inline Py_ssize_t next_width(self) noexcept:
        cdef Py_ssize_t last = len(self.experts) - 1
        return whole_chunks(self.firsts[last] + (<Expert>self.experts[last]).n_terms)

    cdef int write_terms(self, double x) except -1
    cdef tuple explain(self, dict row, Py_ssize_t n_classes)
    cdef int learn(self, double x, int32_t c) except -1
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef dict dump(self, dict names)
    cdef int load(self, dict state, Py_ssize_t n_features) except -1


cdef enum Role:
    LIVE, LAGGING, STEADY, ORDER_FREE


cdef Family new_family(str name, Role role)
cdef Committee new_committee(str family, Likelihood feature, Setting setting, Weights weights,
                             Role role, Committee live)
