cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t

from ..engine.context cimport Context
from ..engine.features cimport Features
from .lanes cimport LANES, Lanes


cdef struct Group:
    Lanes overall  # all classes pooled
    double overall_variance[LANES]
    double x[LANES]
    PyObject* features[LANES]  # not owned: beyond the current row, only compared


@cython.final
cdef class GaussianLanes:
    cdef Group* groups
    cdef Py_ssize_t capacity   # in groups
    cdef void* memory
    cdef Lanes* moments        # by group, then class; in `memory`, at the start of a cache line
    cdef Py_ssize_t n_groups   # that `moments` has room for
    cdef Py_ssize_t n_classes
    cdef Py_ssize_t size       # the lanes that the current row takes
    cdef Py_ssize_t copied     # the lanes that `moments` is up to date for; -1 if any is not

    cdef int score(self, Features features, double* scores) except -1
    cdef int learn(self, Features features, int32_t c, double w) except -1

    cdef int grow(self) except -1
    cdef int copy_moments(self, Context context) except -1
