"""The vote of the rows that are nearest by the sum of the differences of their positions.

A feature counts by how much the forest has gained from it, so that noise drops out.
"""
cimport cython
from libc.string cimport memchr, memset

from ..support.simd cimport bytewise
from .constants cimport CODES, LANES, MISSING
from .floats cimport exp_of, least, log_of, sqrtf

import numpy as np

from .arrays import Field, aligned, allocate

cdef extern from *:
    const int ENTRIES "8192"
    const double SHARPNESS "3.5"    # of the wide kernel; the narrow one has 4 times it
    const float FREE_VOTE "0.01f"   # what every class gets for nothing
    const double RELEVANCE "0.4"    # the power of its gain by which a feature counts,
    const double GAIN_PRIOR "20.0"  # after this is added

cdef enum:
    TILE = 256     # entries
    NEAREST = 24
    FARTHEST = 63  # along one column, so that four fit in a byte
    NOWHERE = 0xFFFF
    NO_MODE = 0xFF
    ADDED = 0      # kinds of axes: each of these is of numbers, and the next of levels
    TAKEN = 2
    KINDS = 4

cdef struct Axis:
    int32_t start     # of its positions, in a tile
    uint8_t own, gap  # the row's position; and for a level, the distance to any other

cdef struct Nearest:
    Py_ssize_t size
    int32_t entries[NEAREST]
    float squares[NEAREST]  # of their distances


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
        self.positions = aligned((room // TILE, self.reach.shape[0], TILE), np.uint8)
        self.modes = np.full(self.reach.shape[0], NO_MODE, np.uint8)
        self.baseline = aligned((room,), np.uint16)
        self.axes = np.zeros((KINDS, self.reach.shape[0] * sizeof(Axis)), np.uint8)
        self.has_vacancies = np.any(np.asarray(self.slots)[:self.size] < 0)
        self.votes = np.zeros((self.sample.offered.shape[0], 2), np.float32)
        for place in range(self.reach.shape[0]):
            _lay_out(self, place)

    def choose(self, gains):
        """Take the sample's best rows anew, with room for more."""
        cdef Py_ssize_t i, place
        slots = self.sample.ranked(ENTRIES)
        self.size, self.masses[:] = len(slots), 0
        self.slots = np.full(self.size + min(max(self.size // 2, 32), ENTRIES // 4), -1, np.int32)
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
        cdef uint8_t* positions = &self.positions[self.size // TILE, 0, self.size % TILE]
        cdef uint8_t position
        self.slots[self.size], self.weights[self.size] = slot, min(w, 1e30)
        for place in range(self.reach.shape[0]):
            positions[place * TILE] = position = self.ruler[place, self.sample.codes[place, slot]]
            if self.modes[place] != NO_MODE:
                self.baseline[self.size] += _gap(
                    _axis(self, place, self.modes[place]), position, self.book.is_level[place])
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
                    self.slots[i], self.weights[i], self.has_vacancies = -1, 0, True

    cdef bint measure(self, Row row) noexcept nogil:
        """Take the row to vote on. False if it has nothing to measure by.

        Only the features that it has count. A column in which most rows agree is in the baseline,
        and costs only if this row differs.
        """
        cdef Py_ssize_t place, kind
        cdef uint8_t own
        cdef bint has_any = False
        for kind in range(KINDS):
            self.n_axes[kind] = 0
        for place in range(self.reach.shape[0]):
            own = NO_MODE
            if row.codes[place] != MISSING and _is_used(self, place):
                own, has_any = self.ruler[place, row.codes[place]], True
            if own != self.modes[place]:
                _list_axis(self, place, own, ADDED)
                _list_axis(self, place, self.modes[place], TAKEN)
        return has_any

    cdef float vote(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t without, double fading,
                    const double* factors, Py_ssize_t n_classes, float* terms) noexcept nogil:
        """Write two lanes from a range of entries, of which the slot `without` is left out.

        The kernels' widths follow the distances found, so they suit dense and empty regions alike.
        Return a mean of those distances, in which the least lead; or 0 if there is none.
        """
        cdef Nearest nearest
        cdef float[NEAREST] closenesses, weights
        cdef float* votes = &self.votes[0, 0]
        cdef Py_ssize_t i, c, n
        cdef float vote, mean = 0, lowest = 1e30, total = 1e-30, crowding = 0
        _find_nearest(self, start, stop, without, &nearest)
        if (n := nearest.size) == 0:
            return 0
        memset(votes, 0, 2 * n_classes * sizeof(float))
        for i in range(n):
            mean, lowest = mean + nearest.squares[i], least(lowest, nearest.squares[i])
            weights[i] = self.weights[nearest.entries[i]]
            total += weights[i]
        mean = <float>SHARPNESS / (1 + mean / n)
        for i in range(n):
            closenesses[i] = exp_of(mean * (lowest - nearest.squares[i]))
            weights[i] *= n / total * closenesses[i] * exp_of(
                <float>fading * <int32_t>(nearest.entries[i] - stop))
            nearest.squares[i] = <float>1 / ((64 + nearest.squares[i]) * (64 + nearest.squares[i]))
        for i in range(n):
            c = max(self.sample.classes[self.slots[nearest.entries[i]]], 0)
            vote = weights[i] * factors[c] if factors else weights[i]
            votes[2 * c] += vote
            votes[2 * c + 1] += vote * closenesses[i] * closenesses[i] * closenesses[i]
            crowding += nearest.squares[i]
        for i in range(2 * n_classes):
            votes[i] = log_of(<float>1 + votes[i] / FREE_VOTE)
        for c in range(n_classes):
            terms[c * LANES], terms[c * LANES + 1] = votes[2 * c], votes[2 * c + 1]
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
    cdef Py_ssize_t stride = 1 + self.sample.size // 512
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
    cdef uint8_t* positions
    cdef uint8_t[CODES] counts
    cdef uint8_t position
    cdef Py_ssize_t i, tile
    _shift_baseline(self, place, -1)
    for tile in range(self.size // TILE + 1):
        positions = &self.positions[tile, place, 0]
        for i in range(min(self.size - tile * TILE, TILE)):
            positions[i] = ruler[codes[max(slots[tile * TILE + i], 0)]]
    memset(counts, 0, CODES)
    self.modes[place] = NO_MODE
    for i in range(max(self.size - 128, 0), self.size * _is_used(self, place)):
        position = self.positions[i // TILE, place, i % TILE]
        counts[position] += codes[max(slots[i], 0)] != MISSING
        if counts[position] > 80:
            self.modes[place] = position
    _shift_baseline(self, place, 1)


cdef bytewise _shift_baseline(Neighbours self, Py_ssize_t place, uint16_t sign) noexcept:
    cdef Axis axis = _axis(self, place, self.modes[place])
    cdef const uint8_t* positions
    cdef uint16_t* baseline
    cdef bint is_level = self.book.is_level[place]
    cdef Py_ssize_t i, tile
    for tile in range(self.size // TILE + 1 if axis.own != NO_MODE else 0):
        positions, baseline = &self.positions[tile, place, 0], &self.baseline[tile * TILE]
        for i in range(min(self.size - tile * TILE, TILE)):
            baseline[i] += sign * _gap(axis, positions[i], is_level)


cdef inline bint _is_used(Neighbours self, Py_ssize_t place) noexcept nogil:
    return self.reach[place] > 0 and self.book.sizes[place] > 1


cdef inline Axis _axis(Neighbours self, Py_ssize_t place, uint8_t own) noexcept nogil:
    return Axis(place * TILE, own, (self.reach[place] + 1) // 2)


cdef inline void _list_axis(Neighbours self, Py_ssize_t place, uint8_t own,
                            Py_ssize_t kind) noexcept nogil:
    if own != NO_MODE:
        kind += self.book.is_level[place] != 0
        (<Axis*>&self.axes[kind, 0])[self.n_axes[kind]] = _axis(self, place, own)
        self.n_axes[kind] += 1


cdef inline uint8_t _gap(Axis axis, uint8_t other, bint levels) noexcept nogil:
    if levels:
        return axis.gap if other != axis.own else 0
    return max(other, axis.own) - min(other, axis.own)


cdef inline void _add_gaps(Neighbours self, int kind, const uint8_t* positions,
                           uint16_t* distances) noexcept nogil:
    """To a tile. It is inlined with `kind` as a constant."""
    cdef const Axis* axes = <Axis*>&self.axes[kind, 0]
    cdef uint8_t[TILE] gaps
    cdef Axis axis
    cdef Py_ssize_t i, k, group, n = self.n_axes[kind]
    for group in range((n + 3) // 4):
        axis = axes[4 * group]
        for i in range(TILE):
            gaps[i] = _gap(axis, (positions + axis.start)[i], kind & 1)
        for k in range(4 * group + 1, min(4 * group + 4, n)):
            axis = axes[k]
            for i in range(TILE):
                gaps[i] += _gap(axis, (positions + axis.start)[i], kind & 1)
        for i in range(TILE):
            distances[i] += gaps[i] if kind < TAKEN else -gaps[i]


cdef bytewise _find_nearest(Neighbours self, Py_ssize_t start, Py_ssize_t stop, int32_t without,
                            Nearest* nearest) noexcept nogil:
    """Nearly so: only the nearest of the entries that share a lane of the tiles can be chosen."""
    cdef uint16_t[TILE] distances, lowest, tiles
    cdef uint16_t tile
    cdef const int32_t* slots = &self.slots[0]
    cdef const uint8_t* positions
    cdef Py_ssize_t i, first
    for i in range(TILE):
        lowest[i], tiles[i] = NOWHERE, 0
    for tile in range(start // TILE, (stop + TILE - 1) // TILE if start < stop else 0):
        first, positions = tile * TILE, &self.positions[tile, 0, 0]
        for i in range(TILE):
            distances[i] = (&self.baseline[first])[i]
        _add_gaps(self, ADDED, positions, distances)
        _add_gaps(self, ADDED + 1, positions, distances)
        _add_gaps(self, TAKEN, positions, distances)
        _add_gaps(self, TAKEN + 1, positions, distances)
        for i in range(start - first):
            distances[i] = NOWHERE
        for i in range(stop - first, TILE):
            distances[i] = NOWHERE
        for i in range(min(stop - first, TILE) if without >= 0 or self.has_vacancies else 0):
            distances[i] |= <uint16_t>-((slots[first + i] < 0) | (slots[first + i] == without))
        for i in range(TILE):
            tiles[i] = tile if distances[i] <= lowest[i] else tiles[i]
            lowest[i] = min(lowest[i], distances[i])
    _choose_lanes(lowest, tiles, nearest)


cdef inline void _choose_lanes(const uint16_t* lowest, const uint16_t* tiles,
                               Nearest* nearest) noexcept nogil:
    """Bisect for the NEAREST least, and then take those below that bound before those on it."""
    cdef uint8_t[TILE] marks
    cdef uint16_t trial, below, top = 0, bound = 0, bit = 1
    cdef const uint8_t* at
    cdef Py_ssize_t i, lane, mark, n = 0
    for i in range(TILE):
        top = max(top, <uint16_t>(lowest[i] + 1))
    while bit <= top // 2:
        bit *= 2
    while bit:
        trial, below = bound | bit, 0
        for i in range(TILE):
            below += lowest[i] < trial
        bound, bit = trial if below < NEAREST else bound, bit // 2
    bound = min(bound, NOWHERE - 1)
    for i in range(TILE):
        marks[i] = <uint8_t>(lowest[i] < bound) + <uint8_t>(lowest[i] <= bound)
    for mark in range(2, 0, -1):
        at = marks
        while n < NEAREST and (at := <uint8_t*>memchr(at, mark, marks + TILE - at)):
            lane, at = at - marks, at + 1
            nearest.entries[n] = tiles[lane] * TILE + lane
            nearest.squares[n] = <float>lowest[lane] * lowest[lane]
            n += 1
    nearest.size = n
