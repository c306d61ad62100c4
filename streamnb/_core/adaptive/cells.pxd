cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from .grid cimport Grid
from .terms cimport Setting


cdef class Tally:
    # Row 0 has the totals and row 1 + i cell i. A row holds `depth` memories for each class.
    cdef Grid counts
    cdef Py_ssize_t depth

    cdef void lean(self, Py_ssize_t cell, const Setting* setting, double* terms) noexcept
    cdef void write_presence(self, const Setting* setting, double* terms) noexcept
    cdef void add(self, Py_ssize_t cell, int32_t c, const double* weights) noexcept
    cdef void remove(self, Py_ssize_t cell, int32_t c, const double* weights) noexcept
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef void drop_class(self, int32_t c) noexcept
    cdef void rescale(self, int memory, double factor) noexcept
    cdef Grid translated(self, Tally other, const int32_t* classes, const double* factors)
    cdef int load_counts(self, object data, Py_ssize_t cells) except -1


@cython.final
cdef class Bins(Tally):
    cdef Grid edges      # ascending; each is the largest value of a bin, and the last bin has none
    cdef Grid sample     # the latest values, as a ring
    cdef int64_t seen
    cdef int64_t due     # `seen` at the next review
    cdef double centre   # of the sample, without its outliers
    cdef double spread   # its standard deviation; 0 until the values have varied

    cdef Py_ssize_t find(self, double x) noexcept
    cdef int learn(self, double x, int32_t c, const double* weights) except -1
    cdef int merge(self, Bins other, const int32_t* classes, const double* factors) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


@cython.final
cdef class Levels(Tally):
    cdef Grid keys           # by cell
    cdef uint8_t slots[256]  # a hash table of 1 + cell

    cdef Py_ssize_t find(self, double key) noexcept
    cdef int learn(self, double key, int32_t c, const double* weights) except -1
    cdef int clear(self) except -1
    cdef int merge(self, Levels other, const int32_t* classes, const double* factors) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1
