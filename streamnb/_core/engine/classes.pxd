cimport cython
from libc.stdint cimport int32_t

from .context cimport Context


@cython.final
cdef class Classes:
    cdef Context context   # holds their number
    cdef list labels       # in the order first seen; a class's index is its place here
    cdef dict indexes
    cdef double* weights   # in stored units
    cdef double* given     # each class's entry in `priors`
    cdef Py_ssize_t capacity
    cdef object priors     # None (learned), "uniform", a dict, or False for no prior at all
    cdef dict allowed      # the `classes` option as keys, or None
    cdef object positive   # the label that `threshold` applies to, or None if there is none
    cdef double threshold

    cdef int32_t find(self, object label) except -2
    cdef int check_new(self, object label, Py_ssize_t others) except -1
    cdef int check_allowed(self, object label, Py_ssize_t others) except -1
    cdef int32_t add(self, object label) except -1
    cdef int drop(self, int32_t c) except -1
    cdef int set_allowed(self, object labels) except -1
    cdef int set_priors(self, object priors) except -1
    cdef void log_priors(self, double* scores) noexcept
