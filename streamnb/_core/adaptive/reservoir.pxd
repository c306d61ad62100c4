cimport cython
from libc.stdint cimport int32_t, int64_t

from .grid cimport Grid


@cython.final
cdef class Example:
    cdef Grid row
    cdef tuple kept     # for each line of the row, what its source keeps; empty if none does
    cdef int32_t c
    cdef double weight  # the true weight that it was learned with
    cdef double born    # the number of rows learned by then
    cdef double key     # the smallest keys of a class stay
    cdef Py_ssize_t slot
    cdef Py_ssize_t size  # roughly, in bytes


@cython.final
cdef class Reservoir:
    cdef double half_life
    cdef Py_ssize_t capacity
    cdef list slots       # an Example, or None
    cdef list vacant      # a heap of slots
    cdef list heaps       # of examples, by class; the first to leave is on top
    cdef Grid offered     # by class: the number of rows
    cdef Py_ssize_t count, size

    cdef double next_key(self, int32_t c, double w, double now) noexcept
    cdef bint takes(self, int32_t c, double key) except -1
    cdef int add(self, Example example) except -1
    cdef Example surplus(self, int32_t c)
    cdef Example find(self, Grid row, tuple kept, int32_t c)
    cdef int remove(self, Example example) except -1
    cdef list examples(self)
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int drop_features(self, list places) except -1
    cdef int merge(self, Reservoir other, Grid places, const int32_t* classes,
                   double earlier) except -1
    cdef dict dump(self)
    cdef int load(self, dict state, Py_ssize_t n_features) except -1


cdef Example new_example(Grid row, tuple kept, int32_t c, double weight, double born, double key)
