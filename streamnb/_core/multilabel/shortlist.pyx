"""The few labels that are scored for a row: the commonest, and those that its values vote for."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport sqrt

from ..support.memory cimport extended, resized


cdef struct Best:
    Py_ssize_t size, room
    int32_t[NOMINEES] classes  # the best first; of equals, the class first seen
    double[NOMINEES] values


cdef inline bint _beats(const Best* best, Py_ssize_t at, int32_t c, double value) noexcept:
    return value > best.values[at] or value == best.values[at] and c < best.classes[at]


cdef inline void _offer(Best* best, int32_t c, double value) noexcept:
    cdef Py_ssize_t at = min(best.size, best.room - 1)
    if best.size < best.room or _beats(best, at, c, value):
        while at and _beats(best, at - 1, c, value):
            best.classes[at], best.values[at] = best.classes[at - 1], best.values[at - 1]
            at -= 1
        best.classes[at], best.values[at] = c, value
        best.size = min(best.size + 1, best.room)


cdef inline bint _is_open(Shortlist self, int32_t c) noexcept:
    """A label that only the row left out has is as unknown as it once was."""
    return self.entries[c].place == 0 and self.labels.weights[c] > 1.000001 * self.entries[c].own


cdef inline void _add(Shortlist self, int32_t c) noexcept:
    if _is_open(self, c):
        self.classes[self.size] = c
        self.rarity[self.size] = 2 / (1 + sqrt(self.rows_of(c) / 50)) - 1
        self.size += 1
        self.entries[c].place = self.size


@cython.final
cdef class Shortlist:
    def __cinit__(self, Classes labels not None):
        self.labels = labels

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.voted)

    cdef int cover(self) except -1:
        cdef Py_ssize_t n = self.labels.context.n_classes
        if n > self.capacity:
            self.voted = <int32_t*>resized(self.voted, 2 * n, sizeof(int32_t))
            self.entries = <Entry*>extended(self.entries, self.capacity, 2 * n, sizeof(Entry))
            self.capacity = 2 * n
        return 0

    cdef bint begin(self) except -1:
        """Start a row. False if there are so few labels that all are on the list."""
        cdef Py_ssize_t k, n = self.labels.context.n_classes
        self.cover()
        self.unit = self.labels.context.clock.scale
        for k in range(self.size):
            self.entries[self.classes[k]].place = 0
        self.size = 0
        if n <= 1 + COMMONEST + NOMINEES:
            for k in range(1, n):
                _add(self, k)
            return False
        for k in range(self.n_commonest):
            _add(self, self.commonest[k])
        return True

    cdef void elect(self) noexcept:
        """Add the labels with the most votes, and clear the votes. At most twice a row."""
        cdef Py_ssize_t i
        cdef int32_t c
        cdef Best best
        best.size, best.room = 0, NOMINEES
        for i in range(self.n_voted):
            c = self.voted[i]
            if _is_open(self, c):
                _offer(&best, c, self.entries[c].votes)
            self.entries[c].votes = 0
        self.n_voted = 0
        for i in range(best.size):
            _add(self, best.classes[i])

    cdef int count(self, list classes) except -1:
        """Only these classes have grown, so no other can have joined the commonest."""
        cdef Py_ssize_t k
        cdef Best best
        best.size, best.room = 0, COMMONEST
        for c in {*classes, *[self.commonest[k] for k in range(self.n_commonest)]}:
            if c:
                _offer(&best, c, self.labels.weights[<int32_t>c])
        for k in range(best.size):
            self.commonest[k] = best.classes[k]
        self.n_commonest = best.size
        return 0

    cdef int recount(self) except -1:
        self.n_commonest = 0
        return self.count(list(range(self.labels.context.n_classes)))
