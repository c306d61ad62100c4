from .likelihood cimport NumberLikelihood
from .moments cimport Moments
from .wide cimport Wide


cdef struct Bell:
    Wide mean
    double half_precision  # 1 / (2 variance)
    double log_peak        # the log-density at the mean


cdef class Gaussian(NumberLikelihood):
    cdef Moments* moments  # by class
    cdef Py_ssize_t n_moments
    # The bells are derived from the moments when a prediction needs them.
    cdef Bell* bells
    cdef Py_ssize_t n_bells  # 0 when they are out of date
    cdef double fitted_smoothing
    cdef bint constant

    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int fit(self) except -1
