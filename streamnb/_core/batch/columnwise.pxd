from libc.stdint cimport int32_t

from ..engine.features cimport Features
from .rows cimport Array, Rows


cdef struct Targets:  # Their weights are positive, or None for all 1.
    const int32_t* codes     # by row
    Py_ssize_t n_codes
    const int32_t* class_of  # by code, once the model has the classes; -1 if no row has it


cdef class Columnwise:
    cdef Features features

    # Learning has two steps. The first changes nothing, and is False if it cannot take a value.
    cdef bint summarise(self, const Targets* targets, Array weights) except -1
    cdef int learn(self, const Targets* targets, Array weights) except -1
    # Adds the log-likelihoods of the rows from `start` to `stop`, row after row.
    # False if it cannot take one of their values.
    cdef bint score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1


cdef Columnwise find_columnwise(Features features, Rows rows, Py_ssize_t n_classes, bint learning)
