cimport cython
from libc.stdint cimport int32_t, uint16_t

from .constants cimport CLASS_PRIOR
from .expert cimport Expert, Setting, Translation
from .grid cimport Grid


cdef class Tally:
    # Row 0 has the totals and row 1 + i cell i. A row holds `depth` memories for each class.
    cdef Grid counts
    cdef Setting setting
    cdef Py_ssize_t first, depth  # its memories
    cdef double prior             # imaginary rows in a cell

    cdef void write_terms(self, Py_ssize_t cell, double* terms, Py_ssize_t stride) noexcept
    cdef void add(self, Py_ssize_t cell, int32_t c) noexcept
    cdef void remove(self, Py_ssize_t cell, int32_t c) noexcept
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef void drop_class(self, int32_t c) noexcept
    cdef void rescale(self, int memory, double factor) noexcept
    cdef Grid translated(self, Tally other, const Translation* theirs)
    cdef int load_counts(self, object data, Py_ssize_t cells) except -1


@cython.final
cdef class KeyedTally(Tally):
    cdef Grid keys        # by cell
    cdef Py_ssize_t limit
    cdef uint16_t* slots  # a hash table of 1 + cell, at most half full
    cdef Py_ssize_t mask
    cdef double last_key  # A value is usually learned straight after it was predicted.
    cdef Py_ssize_t last_cell

    cdef Py_ssize_t find(self, double key) noexcept
    cdef Py_ssize_t cell_for(self, double key) except -1
    cdef int keep_first(self, Py_ssize_t count) except -1
    cdef int merge(self, KeyedTally other, const Translation* theirs) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


cdef class KeyedExpert(Expert):
    cdef KeyedTally tally


# `prior` imaginary rows in each cell, split among the classes as all rows are, make a thin cell say
# little instead of favouring rare classes.
cdef struct Smoother:
    double factor, extra


cdef inline Smoother new_smoother(double everything, double unit, double prior,
                                  Py_ssize_t n_classes) noexcept:
    cdef double extra = CLASS_PRIOR * unit
    return Smoother((everything + extra * n_classes) / (prior * unit), extra)


cdef inline double smoothed_likelihood(Smoother smoother, double count, double total) noexcept:
    """Up to a factor, that of a cell in which fell `count` of a class's `total` weight."""
    return 1 + count * smoother.factor / (total + smoother.extra)
