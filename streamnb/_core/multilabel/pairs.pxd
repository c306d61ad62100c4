cimport cython

cdef enum:
    MOST_LABELS = 64  # of a row whose pairs are counted: their number is its square


cdef struct Overlap:
    # The share of each of two labels' rows that have the other label too.
    double of_first
    double of_second


cdef inline double in_both(Overlap overlap, double first, double second, double total) noexcept:
    """Estimate how much of a count two labels share, from each one's and that of all rows.

    It is exact if no row has both, or if every row of one has the other.
    """
    cdef double likely = max(first * overlap.of_first, second * overlap.of_second)
    return min(max(likely, first + second - total), first, second)


@cython.final
cdef class Pairs:
    cdef dict counts  # by the two indexes, with the lower one in the upper bits

    cdef int add(self, Py_ssize_t first, Py_ssize_t second, double w) except -1
    cdef int add_row(self, list labels, double w) except -1
    cdef int bound(self, Py_ssize_t most_bytes) except -1
    cdef Overlap separate(self, Py_ssize_t first, Py_ssize_t second, list weights) except *
    cdef Pairs merge(self, Pairs other, object indexes, double factor)
    cdef list dump(self)
    cdef Pairs load(self, object state, Py_ssize_t n_classes)
