cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood


@cython.final
cdef class Row:
    # By place. A level's value is its fingerprint.
    cdef readonly double[::1] values    # NaN if there is none
    cdef uint8_t[::1] codes
    cdef uint8_t[::1] is_held  # whether the engine's feature holds the same level
    cdef int32_t[::1] places   # that have a value, ascending
    cdef int32_t[::1] blocks   # of LANES places, likewise
    cdef Py_ssize_t size, n_blocks
    cdef list bags             # the places of its bags, ascending
    cdef uint64_t fingerprint

    cdef void clear(self) noexcept
    cdef void clear_codes(self) noexcept nogil
    cdef void put(self, Py_ssize_t place, double value) noexcept nogil
    cdef void close(self) noexcept nogil


cdef struct Held:
    PyObject* feature  # NULL if it has no place
    int32_t place
    bint is_level
    uint64_t salt
    double value


@cython.final
cdef class Places:
    cdef Features features
    cdef size_t generation
    cdef readonly list dense  # the numbers and categories
    cdef readonly list bags   # the texts, counts, sets and vectors
    cdef dict by_feature      # a place in `dense`, or -1 minus one in `bags`
    cdef dict salts       # of their names, in a row's fingerprint
    cdef Held* last       # the features of the rows before, which tend to come again in turn
    cdef Py_ssize_t n_held

    cdef bint gather(self, Row row) except -1
    cdef list newcomers(self)
    cdef object remainder(self, Row row)
    cdef int restore(self, Row row, list remainder) except -1


cdef object value_of(Likelihood feature)
