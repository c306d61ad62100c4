"""The vote of the rows that are nearest by the sum of the differences of their positions.

A feature counts by how much the forest has gained from it, so that noise drops out.
"""
cimport cython
from libc.string cimport memchr, memcpy, memset

from ..support.simd cimport bytewise
from .constants cimport CODES, LANES, MISSING
from .floats cimport exp_of, least, log_of, sqrtf

import numpy as np

from .arrays import Field, allocate

cdef extern from *:
    const int ENTRIES "8192"
    const int NEAREST "24"
    const double SHARPNESS "3.5"    # of the wide kernel; the narrow one has 4 times it
    const float FREE_VOTE "0.01f"   # what every class gets for nothing
    const double RELEVANCE "0.4"    # the power of its gain by which a feature counts,
    const double GAIN_PRIOR "20.0"  # after this is added

cdef enum:
    TILE = 256     # entries
    MOST_NEAREST = 128
    FARTHEST = 63  # along one column, so that four fit in a byte
    NOWHERE = 0xFFFF
    NO_MODE = 0xFF
    TIED = 1       # marks, against the farthest of the nearest
    NEARER = 2

cdef struct Axis:
    const uint8_t* positions
    uint8_t own, gap  # the row's position; and for a level, the distance to any other

cdef struct Gaps:  # columns that wait to be measured together
    Axis axes[4]
    Py_ssize_t size


@cython.final
cdef class Neighbours:
    STATE = {
        "slots": Field(("entry",), "<i4", -1, "slot", -1),
        "weights": Field(("entry",), "<f4", 0, 1e31),
        "size": Field((), "<i8", 0, "entry"),
        "masses": Field(("class",)),
        "ruler": Field(("column", CODES), "u1", 0, FARTHEST),
        "reach": Field(("column",), "u1", 0, FARTHEST, FARTHEST),
    }

    def __init__(self, dict sizes, Sample sample not None, Codebook book not None):
        self.sample, self.book = sample, book
        allocate(self, sizes | {"entry": TILE})

    def derive(self):
        cdef Py_ssize_t place, room = self.slots.shape[0] // TILE * TILE + TILE
        self.positions = np.zeros((self.reach.shape[0], room), np.uint8)
        self.modes = np.full(self.reach.shape[0], NO_MODE, np.uint8)
        self.baseline = np.zeros(room, np.uint16)
        self.distances = np.zeros((3, room), np.uint16)
        self.votes = np.zeros((self.sample.offered.shape[0], 2), np.float32)
        for place in range(self.reach.shape[0]):
            _lay_out(self, place)

    def choose(self, gains):
        """Take the sample's best rows anew, with room for a quarter more."""
        cdef Py_ssize_t i, place
        slots = self.sample.ranked(ENTRIES)
        self.size, self.masses[:] = len(slots), 0
        self.slots = np.full(self.size + max(self.size // 4, 32), -1, np.int32)
        self.weights = np.zeros(self.slots.shape[0], np.float32)
        np.asarray(self.slots)[:self.size] = slots
        for i in range(self.size):
            self.weights[i] = min(self.sample.weight(self.slots[i]), 1e30)
            self.masses[self.sample.classes[self.slots[i]]] += self.weights[i]
        relevances = (np.asarray(gains) + GAIN_PRIOR) ** RELEVANCE
        self.reach = (FARTHEST * relevances / relevances.max() + 0.5).astype(np.uint8)
        for place in range(self.reach.shape[0]):
            _mark(self, place)
        self.derive()

    cdef int recode(self, Py_ssize_t place) except -1:
        _mark(self, place)
        _lay_out(self, place)
        return 0

    cdef void add(self, Py_ssize_t slot, double w) noexcept:
        """There is room for two more."""
        cdef Py_ssize_t place
        self.slots[self.size], self.weights[self.size] = slot, min(w, 1e30)
        for place in range(self.reach.shape[0]):
            self.positions[place, self.size] = self.ruler[place, self.sample.codes[place, slot]]
            if self.modes[place] != NO_MODE:
                self.baseline[self.size] += _gap(
                    _axis(self, place, self.modes[place]), self.size, self.book.is_level[place])
        self.masses[self.sample.classes[slot]] += self.weights[self.size]
        self.size += 1

    cdef void withdraw(self, Py_ssize_t slot, double w) noexcept:
        """After the sample has given up this weight."""
        cdef Py_ssize_t i
        cdef double taken
        for i in reversed(range(self.size)):
            if self.slots[i] == slot:
                taken = min(w, self.weights[i])
                self.weights[i], w = self.weights[i] - taken, w - taken
                if self.sample.classes[slot] < 0 or self.weights[i] <= 0:
                    self.slots[i], self.weights[i] = -1, 0

    cdef bint measure(self, Row row) noexcept nogil:
        """False if the row has nothing to measure by. Only the features that it has count.

        A column in which most rows agree is in the baseline, and costs only if this row differs.
        """
        cdef Gaps[2] added, taken
        cdef Py_ssize_t place, kind
        cdef uint8_t own
        cdef bint has_any = False
        for kind in range(2):
            added[kind].size = taken[kind].size = 0
        memcpy(&self.distances[0, 0], &self.baseline[0], self.size * sizeof(uint16_t))
        for place in range(self.reach.shape[0]):
            own = NO_MODE
            if row.codes[place] != MISSING and self.reach[place] and self.book.sizes[place] > 1:
                own, has_any = self.ruler[place, row.codes[place]], True
            if own != self.modes[place]:
                kind = self.book.is_level[place] != 0
                _queue(self, &added[kind], place, own, 1, &self.distances[0, 0])
                _queue(self, &taken[kind], place, self.modes[place], -1, &self.distances[0, 0])
        for kind in range(2):
            _flush(&added[kind], kind, 1, self.size, &self.distances[0, 0])
            _flush(&taken[kind], kind, -1, self.size, &self.distances[0, 0])
        return has_any

    cdef float vote(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t without, double fading,
                    const double* factors, Py_ssize_t n_classes, float* terms) noexcept nogil:
        """Write two lanes from a range of entries, of which the slot `without` is left out.

        The kernels' widths follow the distances found, so they suit dense and empty regions alike.
        Return a mean of those distances, in which the least lead; or 0 if there is none.
        """
        cdef int32_t[MOST_NEAREST + 1] nearest
        cdef float[MOST_NEAREST] squares
        cdef Py_ssize_t i, c, entry, n = 0
        cdef float vote, closeness, mean = 1, lowest = 1e30, total = 1e-30, crowding = 0
        if start < stop:
            n = _find_nearest(self, start, stop, without, nearest)
        if n == 0:
            return 0
        memset(&self.votes[0, 0], 0, 2 * n_classes * sizeof(float))
        for i in range(n):
            squares[i] = <float>self.distances[1, nearest[i]] * self.distances[1, nearest[i]]
            mean, lowest = mean + squares[i] / n, least(lowest, squares[i])
            total += self.weights[start + nearest[i]]
        for i in range(n):
            crowding += <float>1 / ((64 + squares[i]) * (64 + squares[i]))
            squares[i] = exp_of(<float>SHARPNESS / mean * (lowest - squares[i]))
        for i in range(n):
            entry, closeness = start + nearest[i], squares[i]
            c = max(self.sample.classes[self.slots[entry]], 0)
            vote = self.weights[entry] / total * n * closeness * (
                factors[c] if factors else exp_of(fading * (entry - stop)))
            self.votes[c, 0] += vote
            self.votes[c, 1] += vote * closeness * closeness * closeness
        for c in range(n_classes):
            for i in range(2):
                terms[c * LANES + i] = log_of(<float>1 + self.votes[c, i] / FREE_VOTE) if (
                    self.votes[c, i]) else 0
        return sqrtf(sqrtf(n / crowding))


cdef void _mark(Neighbours self, Py_ssize_t place) noexcept:
    """A bin's position is between its rank, which suits any shape, and its standard score."""
    cdef double[CODES] counts
    cdef double z, below = 0, total = 1e-9
    cdef Py_ssize_t i, code
    if self.book.is_level[place]:
        for code in range(CODES):
            self.ruler[place, code] = code
        return
    memset(counts, 0, sizeof(counts))
    cdef Py_ssize_t stride = 1 + self.sample.size // 1024
    for i in range(self.sample.size // stride):
        counts[self.sample.codes[place, i * stride]] += 1
    for code in range(MISSING):
        total += counts[code]
    for code in range(MISSING):
        z = (self.book.centres[place, code] - self.book.origins[place]) * self.book.scales[place]
        self.ruler[place, code] = <uint8_t>(0.5 + self.reach[place] / 2.0 * (
            (below + counts[code] / 2) / total + min(max(0.5 + z / 5, 0), 1)))
        below += counts[code]
    self.ruler[place, MISSING] = self.reach[place] // 2


cdef void _lay_out(Neighbours self, Py_ssize_t place) noexcept:
    """Any mode gives the same distances, so it need not be stored."""
    cdef const uint8_t* codes = &self.sample.codes[place, 0]
    cdef const uint8_t* ruler = &self.ruler[place, 0]
    cdef const int32_t* slots = &self.slots[0]
    cdef uint8_t* positions = &self.positions[place, 0]
    cdef uint8_t[CODES] counts
    cdef Py_ssize_t i
    _shift_baseline(self, place, -1)
    for i in range(self.size):
        positions[i] = ruler[codes[max(slots[i], 0)]]
    memset(counts, 0, CODES)
    self.modes[place] = NO_MODE
    for i in range(max(self.size - 128, 0), self.size):
        counts[positions[i]] += 1
        if counts[positions[i]] > 80:
            self.modes[place] = positions[i]
    _shift_baseline(self, place, 1)


cdef void _shift_baseline(Neighbours self, Py_ssize_t place, int sign) noexcept:
    cdef Gaps gaps
    gaps.size = 0
    _queue(self, &gaps, place, self.modes[place], sign, &self.baseline[0])
    _flush(&gaps, self.book.is_level[place] != 0, sign, self.size, &self.baseline[0])


cdef inline Axis _axis(Neighbours self, Py_ssize_t place, uint8_t own) noexcept nogil:
    return Axis(&self.positions[place, 0], own,
                (self.reach[place] + 1) // 2 if self.book.is_level[place] else FARTHEST)


cdef inline void _queue(Neighbours self, Gaps* gaps, Py_ssize_t place, uint8_t own, int sign,
                        uint16_t* distances) noexcept nogil:
    if own != NO_MODE:
        gaps.axes[gaps.size] = _axis(self, place, own)
        gaps.size += 1
    if gaps.size == 4:
        _flush(gaps, self.book.is_level[place] != 0, sign, self.size, distances)


cdef inline void _flush(Gaps* gaps, bint levels, int sign, Py_ssize_t n,
                        uint16_t* distances) noexcept nogil:
    cdef Py_ssize_t i
    if gaps.size:
        for i in range(gaps.size, 4):
            gaps.axes[i] = Axis(gaps.axes[0].positions, 0, 0)
        _add_gaps(gaps.axes, levels, sign, n, distances)
        gaps.size = 0


cdef inline uint8_t _gap(Axis axis, Py_ssize_t i, bint levels) noexcept nogil:
    cdef uint8_t other = axis.positions[i]
    if levels:
        return axis.gap if other != axis.own else 0
    cdef uint8_t gap = max(other, axis.own) - min(other, axis.own)
    return gap & axis.gap


cdef bytewise _add_gaps(const Axis* axes, bint levels, uint16_t sign, Py_ssize_t n,
                        uint16_t* distances) noexcept nogil:
    cdef Axis a = axes[0], b = axes[1], c = axes[2], d = axes[3]
    cdef Py_ssize_t i
    for i in range(n if levels else 0):
        distances[i] += sign * <uint8_t>(
            _gap(a, i, 1) + _gap(b, i, 1) + _gap(c, i, 1) + _gap(d, i, 1))
    for i in range(0 if levels else n):
        distances[i] += sign * <uint8_t>(
            _gap(a, i, 0) + _gap(b, i, 0) + _gap(c, i, 0) + _gap(d, i, 0))


cdef Py_ssize_t _find_nearest(Neighbours self, Py_ssize_t start, Py_ssize_t stop,
                              Py_ssize_t without, int32_t* nearest) noexcept nogil:
    """About NEAREST entries, counted from `start` and in no order, than which none is nearer."""
    cdef uint8_t* marks = <uint8_t*>&self.distances[2, 0]
    cdef Py_ssize_t tile, n = stop - start
    _screen(&self.distances[0, start], &self.slots[start], n, without, NEAREST,
            &self.distances[1, 0], marks)
    cdef Py_ssize_t count = _collect(marks, 0, n, NEARER, nearest, 0, MOST_NEAREST)
    for tile in reversed(range((n + TILE - 1) // TILE)):  # The latest of those that tie.
        count = _collect(marks, tile * TILE, min(n, (tile + 1) * TILE), TIED, nearest, count,
                         NEAREST)
    return count


cdef inline Py_ssize_t _collect(const uint8_t* marks, Py_ssize_t start, Py_ssize_t stop, int mark,
                                int32_t* found, Py_ssize_t count, Py_ssize_t most) noexcept nogil:
    cdef const uint8_t* at = marks + start
    while count < most:
        at = <const uint8_t*>memchr(at, mark, marks + stop - at)
        if at == NULL:
            break
        found[count], count, at = at - marks, count + 1, at + 1
    return count


cdef bytewise _screen(const uint16_t* measured, const int32_t* slots, Py_ssize_t n,
                      int32_t without, Py_ssize_t k, uint16_t* distances,
                      uint8_t* marks) noexcept nogil:
    """The k-th least of TILE interleaved minima bounds the k nearest, and few others pass it."""
    cdef uint16_t[TILE] lowest
    cdef uint16_t trial, below, found = 0
    cdef Py_ssize_t i, lane, bit
    for i in range(n):
        distances[i] = measured[i] | <uint16_t>-((slots[i] < 0) | (slots[i] == without))
    memset(distances + n, 0xFF, (TILE - 1 - (n - 1) % TILE) * sizeof(uint16_t))
    memset(lowest, 0xFF, sizeof(lowest))
    for i in range((n + TILE - 1) // TILE):
        for lane in range(TILE):
            lowest[lane] = min(lowest[lane], distances[i * TILE + lane])
    for bit in reversed(range(16)):
        trial, below = found | 1 << bit, 0
        for lane in range(TILE):
            below += lowest[lane] < trial
        found = trial if below < k else found
    found = min(found, NOWHERE - 1)
    for i in range(n):
        marks[i] = <uint8_t>(distances[i] < found) + <uint8_t>(distances[i] <= found)
