cimport cython
from cpython.object cimport PyObject

from .context cimport Context
from ..likelihoods.likelihood cimport Likelihood


@cython.final
cdef class Features:
    cdef Context context
    cdef dict makers    # kind: likelihood class
    cdef dict kinds     # feature: the kind that the user named
    cdef object default  # the kind of every other feature, or None to infer it
    cdef Likelihood whole  # for models that read a whole row as one bag; otherwise None

    cdef list known     # in the order first seen
    cdef dict by_name
    cdef dict arrivals  # features met since `begin` that are not known yet
    cdef size_t generation  # changes when a likelihood that `find` returned may be obsolete

    # The likelihoods that hold a value of the current row, borrowed from the above.
    cdef PyObject** row
    cdef Py_ssize_t row_size
    cdef Py_ssize_t row_capacity

    cdef int begin(self) except -1
    cdef int read(self, object x, bint learning) except -1
    cdef Likelihood find(self, object name, object value, bint learning)
    cdef int hold(self, Likelihood feature) except -1
    cdef int accept_row(self) except -1
    cdef Likelihood make(self, object name, str kind)
    cdef int add(self, Likelihood feature) except -1
    cdef int drop_empty(self) except -1


cdef object about_feature(object name, object error)
