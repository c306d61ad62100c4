cimport cython
from libc.stdint cimport int32_t

from .grid cimport Grid

cdef enum:
    COMPONENTS = 256
    NEAREST = 24
    COLUMNS = 32  # at least NEAREST, and a divisor of COMPONENTS
    MAX_AXES = 1024


# A row's value of one feature.
cdef struct Coordinate:
    Py_ssize_t axis
    double value
    double precision  # 1 / spread**2; 0 if distances cannot be measured yet
    bint is_level
    double relevance  # as the last search found it


@cython.final
cdef class Metric:
    cdef Grid axes  # a row per axis: the log of its relevance, and AdaGrad's squares

    cdef void merge(self, Metric other, const Py_ssize_t* axes) noexcept
    cdef int load(self, object data) except -1


@cython.final
cdef class Components:
    cdef Grid centres  # a row per axis and a column per component; NaN where it has no value
    cdef Grid masses   # one row, in the units of the recent memory; 0 for a vacant place
    cdef int32_t classes[COMPONENTS]

    # The last search.
    cdef Py_ssize_t n_near
    cdef Py_ssize_t near[NEAREST]  # nearest first
    cdef double distances[NEAREST]
    cdef double votes[NEAREST]     # under the wide kernel
    cdef double sharpness

    cdef void search(self, Coordinate* point, Py_ssize_t n, Metric metric,
                     int32_t only) noexcept
    cdef void write_terms(self, Py_ssize_t n_classes, double unit, double* block) noexcept
    cdef void train(self, const Coordinate* point, Py_ssize_t n, Metric metric, int32_t c,
                    double w) noexcept
    cdef void learn(self, const Coordinate* point, Py_ssize_t n, int32_t c, double w,
                    double unit) noexcept
    cdef void unlearn_nearest(self, double w) noexcept
    cdef int add_axis(self) except -1
    cdef void drop_class(self, int32_t c) noexcept
    cdef void rescale(self, double factor) noexcept
    cdef void merge(self, Components other, const Py_ssize_t* axes, const int32_t* classes,
                    double factor) noexcept
    cdef dict dump(self)
    cdef int load(self, dict state, Py_ssize_t n_classes) except -1
