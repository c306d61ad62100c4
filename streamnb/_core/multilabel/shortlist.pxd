cimport cython
from libc.stdint cimport int32_t

from ..engine.classes cimport Classes

cdef enum:
    COMMONEST = 8  # labels that are always scored
    NOMINEES = 32  # that tokens may add, and as many for numbers
    LONGEST = COMMONEST + 2 * NOMINEES


cdef struct Entry:
    int32_t place  # 1 + the class's place on the list; 0 if it is not there
    double votes
    double own     # the weight of the row that is left out, if that has the label


@cython.final
cdef class Shortlist:
    cdef Classes labels
    cdef Entry* entries  # by class
    cdef int32_t* voted  # the classes with votes
    cdef Py_ssize_t capacity, n_voted
    cdef int32_t[COMMONEST] commonest
    cdef Py_ssize_t n_commonest

    cdef int32_t[LONGEST] classes
    cdef double[LONGEST] rarity  # 1 for a label without rows, and nearly -1 for one with many
    cdef Py_ssize_t size
    cdef double unit  # a new row's stored weight

    cdef inline void vote(self, int32_t c, double votes) noexcept:
        """`votes` is positive."""
        if self.entries[c].votes == 0:
            self.voted[self.n_voted] = c
            self.n_voted += 1
        self.entries[c].votes += votes

    cdef inline double rows(self, int32_t c, double count) noexcept:
        """A class's stored count as a number of rows, less the row that is left out."""
        return max(count - self.entries[c].own, 0) / self.unit

    cdef inline double rows_of(self, int32_t c) noexcept:
        return self.rows(c, self.labels.weights[c])

    cdef inline double share_of(self, int32_t c) noexcept:
        """Of the rows, smoothed so as to be neither 0 nor 1."""
        return min(max((self.rows_of(c) + 0.5) / (self.rows_of(0) + 1), 1e-12), 1 - 1e-12)

    cdef int cover(self) except -1
    cdef bint begin(self) except -1
    cdef void elect(self) noexcept
    cdef int count(self, list classes) except -1
    cdef int recount(self) except -1
