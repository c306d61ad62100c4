"""A bounded sample of the rows: all of the latest of each class, and ever fewer of the earlier.

So it follows a change, and still knows the whole of a sorted file. Copies of a row share a slot.
"""
cimport cython
from libc.math cimport INFINITY, NAN, exp2, sqrt

from .constants cimport MISSING
from .fingerprint cimport uniform

import numpy as np

from .arrays import Field, counter

cdef extern from *:
    const int COPIES_PER_SLOT "32"  # so that a common row's earlier copies can leave

cdef enum:
    GENERATION = 1 << 16   # rows in the filter,
    TRACE_BYTES = 1 << 17  # of which it then takes under 1% for others


@cython.final
cdef class Sample:
    STATE = {
        "codes": Field(("column", "slot"), "u1", 0, MISSING, MISSING),
        "values": Field(("column", "slot"), "<f8", -1e100, 1e100, NAN, private=True),
        "offered": Field(("class",), "<i8", 0, 2**61),
        "clocks": Field(("class",)),
        "classes": Field(("slot",), "<i4", -1, "class", -1),
        "weights": Field(("slot",), high=1e40),
        "stamps": Field(("slot",), low=-1e200),
        "numbers": Field(("slot",), "<i8", -2**61, 2**61),
        "times": Field(("slot",), "<i8", -2**61, 2**61),
        "copies": Field(("slot",), "<i4", 0, 2**30),
        "held_out": Field(("slot",), "u1"),
        "complete": Field(("slot",), "u1"),
        "fingerprints": Field(("slot",), "<u8", private=True),
        "size": Field((), "<i8", 0, "slot"),
        "time": counter(),
        "has_disputes": Field((), "?", 0, 1, private=True),
        "traces": Field((2, "trace"), "u1", private=True),
        "departures": counter(private=True),
    }

    def derive(self):
        cdef Py_ssize_t slot
        self.count = self.first_vacant = self.remainder_bytes = self.indexed = 0
        self.remainders = (self.remainders or []) + [None] * self.classes.shape[0]
        del self.remainders[self.classes.shape[0]:]
        self.index = np.zeros(4 << len(self.remainders).bit_length(), np.int32)
        for slot in range(self.size):
            if self.classes[slot] >= 0:
                self.count += 1
                self.remainder_bytes += _bytes_in(self.remainders[slot])
                _enter(self, slot)

    def ranked(self, Py_ssize_t count):
        """Up to this many slots that have the best claim to stay, in the order of time.

        A row's chance falls with its age within its class, more slowly in a common class.
        """
        cdef double[::1] claims = np.full(self.size, INFINITY)
        cdef Py_ssize_t slot, c
        for slot in range(self.size):
            if (c := self.classes[slot]) >= 0:
                claims[slot] = (self.offered[c] - self.numbers[slot] + 1) * (
                    0.02 + uniform(1, self.times[slot])) / sqrt(self.offered[c] + 1)
        count = min(count, self.count)
        best = np.flatnonzero(claims <= np.partition(claims, count - 1)[count - 1] if count else [])
        ages = np.clip(np.asarray(self.times)[best] - self.time, -2**36, 2**36)
        return (np.sort(ages * 2**24 + best) % 2**24)[:count]

    def repeated(self, slots):
        """Each slot once for each copy, unless all have about as many, as after several passes."""
        copies = np.minimum(np.asarray(self.copies)[slots], COPIES_PER_SLOT)
        if len(slots) == 0 or 10 * np.count_nonzero(copies > copies.min() + 1) <= len(slots):
            return slots
        return np.repeat(slots, np.minimum(copies, max(4096 // len(slots), 1)))

    def keep(self, slots):
        cdef Py_ssize_t slot
        leaving = np.asarray(self.classes) >= 0
        leaving[slots] = False
        for slot in np.flatnonzero(leaving).tolist():
            _leave_trace(self, self.fingerprints[slot])
            self.remove(slot)

    cdef double weight(self, Py_ssize_t slot) noexcept nogil:
        """As aged by now."""
        if self.classes[slot] < 0:
            return 0
        cdef double age = self.clocks[self.classes[slot]] - self.stamps[slot]
        return self.weights[slot] * exp2(-age) if age > 0 else self.weights[slot]

    cdef Py_ssize_t find(self, uint64_t fingerprint, int32_t c) noexcept:
        """The slot with most copies of this row in class c, or in any if that is -1; or -1."""
        cdef Py_ssize_t slot, best = -1, mask = self.index.shape[0] - 1
        cdef Py_ssize_t at = fingerprint >> 32 & mask
        while (slot := self.index[at] - 1) >= 0:
            if self.fingerprints[slot] == fingerprint and c in (-1, self.classes[slot]) and (
                    best < 0 or self.copies[slot] > self.copies[best]):
                best = slot
            at = (at + 1) & mask
        return best

    cdef bint is_disputed(self, Py_ssize_t slot) noexcept:
        """Whether the slot's row is also in another class."""
        cdef Py_ssize_t other, mask = self.index.shape[0] - 1
        cdef Py_ssize_t at = self.fingerprints[slot] >> 32 & mask
        while self.fingerprints[slot] > 1 and self.index[at]:
            other, at = self.index[at] - 1, (at + 1) & mask
            if (self.fingerprints[other] == self.fingerprints[slot]
                    and self.classes[other] != self.classes[slot]):
                return True
        return False

    cdef bint is_repeat(self, uint64_t fingerprint) noexcept:
        """Whether the row came before, as in a second pass, and is not simply a common one."""
        cdef Py_ssize_t i, bit, slot = self.find(fingerprint, -1)
        cdef int found = 3 * (self.traces.shape[1] == TRACE_BYTES)
        if slot >= 0:
            return self.copies[slot] < COPIES_PER_SLOT
        for i in range(3 if found else 0):
            bit = fingerprint >> 20 * i & 8 * TRACE_BYTES - 1
            found &= (self.traces[0, bit // 8] >> bit % 8 & 1) + 2 * (
                self.traces[1, bit // 8] >> bit % 8 & 1)
        return found

    cdef Py_ssize_t add(self, Row row, object remainder, int32_t c, double w) except -1:
        """There is a vacant slot beyond `size`."""
        cdef Py_ssize_t i, place, slot = self.find(row.fingerprint, c)
        cdef int32_t copies = self.copies[slot] if slot >= 0 else 0
        if copies % COPIES_PER_SLOT:
            w = min(w + self.weight(slot), 1e40)
        else:
            if slot >= 0:
                self.fingerprints[slot] = 1  # It is no longer the slot of that row.
            while self.classes[self.first_vacant] >= 0 and self.first_vacant < self.size:
                self.first_vacant += 1
            slot = self.first_vacant
            for i in range(row.size):
                if (place := row.places[i]) < self.codes.shape[0]:
                    self.values[place, slot] = row.values[place]
                    self.codes[place, slot] = row.codes[place]
            self.classes[slot], self.remainders[slot], self.complete[slot] = c, remainder, True
            self.fingerprints[slot], self.held_out[slot] = row.fingerprint, False
            self.size, self.count = max(self.size, slot + 1), self.count + 1
            self.remainder_bytes += _bytes_in(remainder)
            _enter(self, slot)
        self.offered[c] += 1
        self.time += 1
        self.weights[slot], self.stamps[slot] = w, self.clocks[c]
        self.numbers[slot], self.times[slot] = self.offered[c], self.time
        self.copies[slot] = copies + 1 - COPIES_PER_SLOT * (copies == 2 * COPIES_PER_SLOT)
        if 2 * self.indexed > self.index.shape[0]:
            self.derive()
        return slot

    cdef double withdraw(self, Py_ssize_t slot, double w) except -1:
        """Take out a copy that weighs `w` by now. Return the weight that the slot had of it."""
        cdef double weight = self.weight(slot)
        if w > 0.999 * weight or self.copies[slot] == 1 and w > 0.5 * weight:
            self.remove(slot)
            return min(w, weight)
        self.weights[slot] *= 1 - w / weight
        self.copies[slot] = max(self.copies[slot] - 1, 1)
        return w

    cdef int remove(self, Py_ssize_t slot) except -1:
        """Nothing of the row stays."""
        cdef Py_ssize_t column
        for column in range(self.codes.shape[0]):
            self.values[column, slot], self.codes[column, slot] = NAN, MISSING
        self.remainder_bytes -= _bytes_in(self.remainders[slot])
        self.classes[slot], self.remainders[slot] = -1, None
        self.fingerprints[slot] = self.complete[slot] = self.held_out[slot] = self.weights[slot] = 0
        self.count, self.first_vacant = self.count - 1, min(self.first_vacant, slot)
        return 0

    cdef void read(self, Py_ssize_t slot, Row row) noexcept:
        """Begin a row with the values of a slot."""
        cdef Py_ssize_t column
        row.clear()
        for column in range(self.codes.shape[0]):
            if self.codes[column, slot] != MISSING:
                row.put(column, self.values[column, slot])


cdef void _enter(Sample sample, Py_ssize_t slot) noexcept:
    """An entry outlives its row, until the table is made anew."""
    cdef Py_ssize_t mask = sample.index.shape[0] - 1, at = sample.fingerprints[slot] >> 32 & mask
    if sample.fingerprints[slot] > 1:
        while sample.index[at]:
            at = (at + 1) & mask
        sample.index[at] = 1 + slot
        sample.indexed += 1


cdef int _leave_trace(Sample sample, uint64_t fingerprint) except -1:
    cdef Py_ssize_t i, bit, generation = sample.departures // GENERATION % 2
    if sample.traces.shape[1] != TRACE_BYTES:
        sample.traces = np.zeros((2, TRACE_BYTES), np.uint8)
    if sample.departures % GENERATION == 0:
        sample.traces[generation, :] = 0
    sample.departures += 1
    for i in range(3):
        bit = fingerprint >> 20 * i & 8 * TRACE_BYTES - 1
        sample.traces[generation, bit // 8] |= 1 << bit % 8
    return 0


cdef Py_ssize_t _bytes_in(object kept) except -1:
    """Roughly."""
    cdef Py_ssize_t size = 0
    if isinstance(kept, (list, tuple)):
        for value in kept:
            size += 32 + _bytes_in(value)
        return size
    if isinstance(kept, (str, bytes)):
        return len(kept)
    return 100 * len(kept) if isinstance(kept, dict) else 0
