from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.stdint cimport int64_t

from .likelihood cimport NumberLikelihood
from .moments cimport Moments, deviation, is_constant, variance
from ..support.double_double cimport DoubleDouble


cdef struct Normal:
    DoubleDouble mean
    double half_precision  # 1 / (2 variance)
    double log_peak        # the log-density at the mean


cdef inline bint says_nothing(const Moments* overall, double faded) noexcept:
    return is_constant(overall) | (overall.weight.high <= faded)


cdef inline double spread_of(const Moments* moments, double overall, double smoothing) noexcept:
    """A class's variance with its share of the overall one: positive and finite."""
    cdef double spread = variance(moments) + smoothing * overall
    return min(max(spread or DBL_EPSILON * overall, DBL_MIN), 1e300)


cdef inline double log_density(const Normal* normal, double x) noexcept:
    cdef double distance = deviation(x, normal.mean)
    return normal.log_peak - distance * distance * normal.half_precision


cdef class Gaussian(NumberLikelihood):
    cdef Moments* moments  # by class
    cdef Py_ssize_t n_moments
    # The normals are derived from the moments when a prediction needs them.
    cdef Normal* normals
    cdef Py_ssize_t n_normals  # 0 when they are out of date
    cdef double fitted_smoothing
    cdef int64_t fitted_rows
    cdef bint constant
    cdef size_t lane  # 1 + the SIMD lane that has a copy of the moments; 0 if none has

    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int fit(self) except -1
    cdef bint has_normals(self) except -1
