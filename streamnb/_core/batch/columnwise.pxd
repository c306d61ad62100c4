from libc.stdint cimport int32_t

from ..engine.features cimport Features
from .rows cimport Array, Rows


cdef class Columnwise:
    cdef Features features

    # Row i has the class `classes[i]` and a positive weight; `weights` may be None for all 1.
    cdef int learn(self, const int32_t* classes, Array weights) except -1
    # Adds the log-likelihoods of the rows from `start` to `stop`, row after row.
    cdef int score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1


cdef Columnwise find_columnwise(Features features, Rows rows, Py_ssize_t n_classes, bint learning)
