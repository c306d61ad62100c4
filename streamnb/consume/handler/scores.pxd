cimport cython
from libc.stdint cimport int64_t


cdef class Scores:
    cdef public int64_t count
    cdef public object predicted
    cdef int64_t _hits
    cdef double _loss
    cdef bytearray _window
    cdef list _guesses, _labels

    @cython.locals(turn=int64_t, place=Py_ssize_t, hit=int)
    cpdef int64_t add(self, dict probabilities, guess, label) except -1


cdef double _loss(double probability) except? -1
