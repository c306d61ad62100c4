"""The weight of the rows that have both of two labels, which a merge must count only once."""
cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t

from ..support.values cimport require

from array import array
from heapq import nlargest

cdef Py_ssize_t PAIR_BYTES = 100


cdef inline int64_t _key(int64_t first, int64_t second) noexcept:
    return min(first, second) << 32 | max(first, second)


@cython.final
cdef class Pairs:
    """Labels are indexes from 1, since 0 stands for all rows."""

    def __cinit__(self):
        self.counts = {}

    cdef int add(self, Py_ssize_t first, Py_ssize_t second, double w) except -1:
        """A negative weight takes a row back."""
        if first > 0 < second != first:
            key = _key(first, second)
            count = <double>self.counts.get(key, 0.0) + w
            if count > 1e-9 * fabs(w):
                self.counts[key] = count
            else:
                self.counts.pop(key, None)
        return 0

    cdef int add_row(self, list labels, double w) except -1:
        cdef Py_ssize_t i, j
        for i in range(len(labels) if len(labels) <= MOST_LABELS else 0):
            for j in range(i):
                self.add(labels[i], labels[j], w)
        return 0

    cdef int bound(self, Py_ssize_t most_bytes) except -1:
        """Once there are too many, keep the heavier half."""
        if PAIR_BYTES * len(self.counts) > most_bytes:
            kept = nlargest(most_bytes // PAIR_BYTES // 2, zip(self.counts.values(), self.counts))
            self.counts = {key: count for count, key in kept}
        return 0

    cdef Overlap separate(self, Py_ssize_t first, Py_ssize_t second, list weights) except *:
        """Take from `first` the rows that `second` has too. `weights` are those of all classes."""
        cdef Py_ssize_t c
        cdef double ours = weights[first], theirs = weights[second]
        cdef double both = self.counts.pop(_key(first, second), 0.0)
        cdef Overlap overlap = Overlap(both / max(ours, both, 1e-300),
                                       both / max(theirs, both, 1e-300))
        for c in range(1, len(weights)):
            self.add(first, c, -in_both(overlap, self.counts.get(_key(first, c), 0.0),
                                        self.counts.get(_key(second, c), 0.0), weights[c]))
        return overlap

    cdef Pairs merge(self, Pairs other, object indexes, double factor):
        """Add the other's counts times `factor`. Its label c is `indexes[c]`, or with -1 none."""
        cdef int64_t key
        for key, count in other.counts.items():
            self.add(indexes[key >> 32], indexes[<int>key], factor * count)
        return self

    cdef list dump(self):
        keys = sorted(self.counts)
        return [array("q", keys).tobytes(), array("d", map(self.counts.get, keys)).tobytes()]

    cdef Pairs load(self, object state, Py_ssize_t n_classes):
        cdef int64_t key
        keys, counts = state
        for key, count in zip(array("q", <bytes?>keys), array("d", <bytes?>counts), strict=True):
            require(0 < key >> 32 < <int>key < n_classes and 0 < count < 1e90,
                    "a pair of labels is out of range")
            self.counts[key] = count
        return self
