cimport cython

from .features cimport Features


cdef class Rows:
    cdef readonly Py_ssize_t size

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1
    cdef int restart(self) except -1


@cython.final
cdef class Array:
    cdef Py_buffer view
    cdef Py_ssize_t size

    cdef inline void* at(self, Py_ssize_t i) noexcept:
        return <char*>self.view.buf + i * self.view.strides[0]
