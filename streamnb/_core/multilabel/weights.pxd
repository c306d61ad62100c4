cimport cython
from libc.stdint cimport int32_t

from .shortlist cimport Shortlist

cdef enum:
    TILT = -1


@cython.final
cdef class Weights:
    # Each row has `width` weights, and then the sum of each one's squared gradients. A label's
    # weight is that of class 0, plus that of TILT times the label's rarity, plus its own.
    cdef double* rows
    cdef Py_ssize_t width, n_classes

    cdef inline double* of(self, int32_t c) noexcept:
        return self.rows + 2 * self.width * (c - TILT)

    cdef inline double weight(self, Shortlist shortlist, Py_ssize_t k, Py_ssize_t term) noexcept:
        return (self.of(0)[term] + self.of(TILT)[term] * shortlist.rarity[k]
                + self.of(shortlist.classes[k])[term])

    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef void add_scores(self, Shortlist shortlist, const double* terms, double* scores) noexcept
    cdef void train(self, Shortlist shortlist, const double* terms, const double* errors) noexcept
    cdef void drop_class(self, int32_t c) noexcept
    cdef void take(self, int32_t c, const double* theirs) noexcept
    cdef int merge(self, Weights other, const int32_t* classes, Py_ssize_t n_classes) except -1
    cdef bytes dump(self, Py_ssize_t n_classes)
    cdef int load(self, object data, Py_ssize_t n_classes) except -1
