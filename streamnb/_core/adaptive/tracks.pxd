cimport cython
from libc.stdint cimport int32_t

from .cells cimport Bins, Levels
from .grid cimport Grid
from .terms cimport Setting


cdef class Track:
    cdef double spread(self) noexcept
    cdef void write_terms(self, double x, const Setting* setting, double* block) noexcept
    cdef int learn(self, double x, int32_t c, const double* weights) except -1
    cdef void unlearn(self, double x, int32_t c, const double* weights) noexcept
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef void drop_class(self, int32_t c) noexcept
    cdef void rescale(self, int memory, double factor) noexcept
    cdef int merge(self, Track other, const int32_t* classes, const double* factors) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


@cython.final
cdef class LevelTrack(Track):
    cdef Levels levels


@cython.final
cdef class NumberTrack(Track):
    cdef Bins bins
    cdef Levels repeats
    cdef Grid moments  # a row is one class's Moments at the fast memory
