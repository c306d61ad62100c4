"""The latest labels of each value that recurs but has no code of its own.

Those are rare levels, and whole numbers that share a bin: a terminal, a customer or a tariff. The
table is bounded, and a value that has come only once is the first to leave.
"""
cimport cython
from libc.math cimport floor

from ..support.simd cimport to_bits
from .constants cimport MISSING, RARE
from .fingerprint cimport stir

import numpy as np

from .arrays import Field, allocate, counter

cdef enum:
    WAYS = 4  # entries that a value may be in
    MOST_ENTRIES = 1 << 16
    WIDEST = 4096  # a spread, beyond which whole numbers are amounts that seldom recur


@cython.final
cdef class History:
    STATE = {
        "hashes": Field(("value",), "<u4"),
        "labels": Field(("value", DEPTH), "<i4", -1, "class", -1),
        "filled": counter(),
    }

    def __init__(self, Codebook book not None):
        self.book = book
        allocate(self, {})

    def recurring(self):
        """A copy without the values that came once, which have no say, and may be anyone's id."""
        cdef History twin = History(self.book)
        recurs = np.asarray(self.labels)[:, 1] >= 0
        twin.hashes, twin.filled = np.multiply(self.hashes, recurs), recurs.sum()
        twin.labels = np.where(recurs[:, None], self.labels, -1)
        return twin

    cdef const int32_t* recall(self, Row row, Py_ssize_t place) noexcept nogil:
        """NULL unless the row's value has come twice."""
        cdef Py_ssize_t entry = _find(self, _hash(self, row, place))
        return &self.labels[entry, 0] if entry >= 0 and self.labels[entry, 1] >= 0 else NULL

    cdef int learn(self, Row row, int32_t c) except -1:
        cdef Py_ssize_t i, k, entry
        cdef uint32_t hash
        for i in range(row.size):
            if hash := _hash(self, row, row.places[i]):
                if (entry := _find(self, hash)) < 0:
                    if self.filled >= self.hashes.shape[0] // 2 < MOST_ENTRIES // 2:
                        _double(self)
                    entry = _admit(self, hash)
                for k in reversed(range(1, DEPTH)):
                    self.labels[entry, k] = self.labels[entry, k - 1]
                self.labels[entry, 0] = c
        return 0

    cdef void unlearn(self, Row row, int32_t c) noexcept:
        cdef Py_ssize_t i, k, entry
        cdef bint found
        for i in range(row.size):
            if (entry := _find(self, _hash(self, row, row.places[i]))) >= 0:
                found = False
                for k in range(DEPTH):
                    found |= self.labels[entry, k] == c
                    if found:
                        self.labels[entry, k] = self.labels[entry, k + 1] if k + 1 < DEPTH else -1
                self.hashes[entry] *= self.labels[entry, 0] >= 0


cdef inline uint32_t _hash(History self, Row row, Py_ssize_t place) noexcept nogil:
    """0 for a value that is not followed."""
    cdef double value = row.values[place]
    cdef Py_ssize_t code = row.codes[place]
    if code == MISSING or (code != RARE if self.book.is_level[place] else (
            self.book.sizes[place] < MISSING // 2 or self.book.scales[place] * WIDEST < 1
            or value != floor(value) or value == self.book.centres[place, code])):
        return 0
    return stir(stir(stir(1, place), to_bits(value + 0.0)), 1) >> 32 | 0x80000000U


cdef inline Py_ssize_t _first_way(History self, uint32_t hash) noexcept nogil:
    return (hash & self.hashes.shape[0] // WAYS - 1) * WAYS


cdef inline Py_ssize_t _find(History self, uint32_t hash) noexcept nogil:
    cdef Py_ssize_t entry, first = _first_way(self, hash)
    for entry in range(first, first + WAYS * (hash != 0 and self.hashes.shape[0] >= WAYS)):
        if self.hashes[entry] == hash:
            return entry
    return -1


cdef Py_ssize_t _admit(History self, uint32_t hash) noexcept:
    """In the place of a value with the fewest labels; which of several depends on the newcomer."""
    cdef Py_ssize_t way, k, entry, depth, least = DEPTH + 1, best = 0
    for way in range(WAYS):
        entry, depth = _first_way(self, hash) + (way + (hash >> 24)) % WAYS, 0
        for k in range(DEPTH):
            depth += self.labels[entry, k] >= 0
        if depth < least:
            least, best = depth, entry
    self.filled += self.hashes[best] == 0
    self.hashes[best] = hash
    for k in range(DEPTH):
        self.labels[best, k] = -1
    return best


cdef int _double(History self) except -1:
    cdef uint32_t[::1] hashes = self.hashes
    cdef int32_t[:, ::1] labels = self.labels
    cdef Py_ssize_t k, old, new
    allocate(self, {"value": max(2 * hashes.shape[0], 256)})
    self.filled = 0
    for old in range(hashes.shape[0]):
        if hashes[old]:
            new = _admit(self, hashes[old])
            for k in range(DEPTH):
                self.labels[new, k] = labels[old, k]
    return 0
