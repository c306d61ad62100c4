from .forest cimport Forest


cdef int plant(Forest forest, Py_ssize_t n_classes) except -1
