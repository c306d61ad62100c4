# Distances from a row to many points, and the choice of the nearest.
from ..constants cimport PROTOTYPES, RESERVOIR_ROWS

cdef enum:
    MOST_PLACES = RESERVOIR_ROWS + PROTOTYPES  # Their number is a multiple of PROTOTYPES.


# What one feature adds to the distances.
cdef struct Axis:
    const double* centres  # by place
    double value, precision, cap


cdef inline double gap(const Axis* axis, Py_ssize_t k) noexcept:
    """One axis's part of a squared distance. A centre of NaN is as far as can be."""
    cdef double offset = axis.centres[k] - axis.value
    cdef double squared = offset * offset * axis.precision
    return squared if squared < axis.cap else axis.cap


cdef void add_gaps(double* distances, Py_ssize_t n, const Axis* axes, Py_ssize_t n_axes) noexcept
cdef Py_ssize_t find_nearest(const double* distances, Py_ssize_t n, Py_ssize_t* near) noexcept
cdef Py_ssize_t find_least(const double* values) noexcept
