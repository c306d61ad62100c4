"""Class counts in a bounded number of cells, at one or more memories."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..support.memory cimport resized
from ..support.simd cimport to_bits
from .constants cimport CELL_PRIOR
from .expert cimport MEMORIES, aged
from .sorting cimport sort_smallest


cdef class Tally:
    """Cell -1 is a value with no cell. The weights of a row are those in the setting."""

    def __cinit__(self, Setting setting not None, Py_ssize_t first, Py_ssize_t depth, *_):
        self.setting, self.first, self.depth = setting, first, depth
        self.counts = Grid(1, 0)
        self.prior = CELL_PRIOR

    cdef void write_terms(self, Py_ssize_t cell, double* terms, Py_ssize_t stride) noexcept:
        """Write one term per memory."""
        if cell < 0:
            return
        if self.depth == 1:  # With a constant depth, the loops over memories are unrolled.
            _write_terms(self, 1, cell, terms, stride)
        elif self.depth == 2:
            _write_terms(self, 2, cell, terms, stride)
        else:
            _write_terms(self, MEMORIES, cell, terms, stride)

    cdef void add(self, Py_ssize_t cell, int32_t c) noexcept:
        cdef Py_ssize_t memory
        cdef const double* weights = &self.setting.weights[self.first]
        for memory in range(self.depth):
            self.counts.row(0)[c * self.depth + memory] += weights[memory]
            if cell >= 0:
                self.counts.row(1 + cell)[c * self.depth + memory] += weights[memory]

    cdef void remove(self, Py_ssize_t cell, int32_t c) noexcept:
        cdef Py_ssize_t memory, row
        cdef double* count
        for row in range(2 if cell >= 0 else 1):
            count = self.counts.row(row * (1 + cell)) + c * self.depth
            for memory in range(self.depth):
                count[memory] = max(count[memory] - self.setting.weights[self.first + memory], 0)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.counts.widen(n_classes * self.depth)

    cdef void drop_class(self, int32_t c) noexcept:
        self.counts.drop_columns(c * self.depth, self.depth)

    cdef void rescale(self, int memory, double factor) noexcept:
        cdef Py_ssize_t i
        cdef double* counts = self.counts.values + (memory - self.first)
        if self.first <= memory < self.first + self.depth:
            for i in range(self.counts.rows * self.counts.width // self.depth):
                counts[i * self.depth] = aged(counts[i * self.depth], factor)

    cdef Grid translated(self, Tally other, const Translation* theirs):
        """The other's counts in our classes and units."""
        cdef Py_ssize_t i, c, memory, depth = self.depth
        cdef Grid counts = Grid(other.counts.rows, self.counts.width)
        for i in range(counts.rows):
            for c in range(other.counts.width // depth):
                for memory in range(depth):
                    counts.row(i)[theirs.classes[c] * depth + memory] = (
                        other.counts.row(i)[c * depth + memory]
                        * theirs.factors[self.first + memory])
        return counts

    cdef int load_counts(self, object data, Py_ssize_t cells) except -1:
        """The classes are covered already."""
        self.counts.load(data, 1 + cells)
        return self.counts.require_within(0, 1e90)


cdef inline void _write_terms(Tally tally, Py_ssize_t depth, Py_ssize_t cell, double* terms,
                              Py_ssize_t stride) noexcept:
    cdef Py_ssize_t c, memory, n_classes = tally.setting.n_classes
    cdef const double* totals = tally.counts.row(0)
    cdef const double* counts = tally.counts.row(1 + cell)
    cdef const double* units = &tally.setting.unit[tally.first]
    cdef double own, prior = tally.prior * tally.setting.alpha
    cdef double[MEMORIES] everything
    cdef Smoother[MEMORIES] smoothers
    for memory in range(depth):
        everything[memory] = 0
    for c in range(n_classes):
        for memory in range(depth):
            everything[memory] += totals[c * depth + memory]
    for memory in range(depth):
        smoothers[memory] = new_smoother(everything[memory], units[memory], prior, n_classes)
    for c in range(n_classes):
        for memory in range(depth):
            terms[c * stride + memory] = smoothed_likelihood(
                smoothers[memory], counts[c * depth + memory], totals[c * depth + memory])
    c = tally.setting.left_out
    for memory in range(depth if c >= 0 else 0):
        own = tally.setting.own(c, units[memory])
        terms[c * stride + memory] = smoothed_likelihood(
            smoothers[memory], max(counts[c * depth + memory] - own, 0),
            max(totals[c * depth + memory] - own, 0))


@cython.final
cdef class KeyedTally(Tally):
    """One cell per key. When the cells run out, the lighter half by the first memory go."""

    def __cinit__(self, _setting, _first, _depth, Py_ssize_t limit):
        self.keys = Grid(0, 1)
        self.limit = limit
        self.keep_first(0)

    def __dealloc__(self):
        PyMem_Free(self.slots)

    cdef Py_ssize_t find(self, double key) noexcept:
        self.last_key, self.last_cell = key, <Py_ssize_t>_slot_of(self, key)[0] - 1
        return self.last_cell

    cdef Py_ssize_t cell_for(self, double key) except -1:
        cdef Py_ssize_t cell = self.last_cell if key == self.last_key else self.find(key)
        if cell < 0:
            if self.keys.rows == self.limit:
                _evict(self)
            elif 2 * self.keys.rows > self.mask:
                self.keep_first(self.keys.rows)
            cell = self.keys.rows
            self.counts.set_rows(cell + 2)
            self.keys.append(key)
            _slot_of(self, key)[0], self.last_cell = 1 + cell, cell
        return cell

    cdef int keep_first(self, Py_ssize_t count) except -1:
        """Forget the other keys, but not the totals."""
        cdef Py_ssize_t cell, size = max(self.mask + 1, 16)
        while size <= 2 * min(count, self.limit - 1):
            size *= 2
        self.slots = <uint16_t*>resized(self.slots, size, sizeof(uint16_t))
        self.mask, self.last_key = size - 1, NAN
        self.keys.set_rows(count)
        self.counts.set_rows(1 + count)
        memset(self.slots, 0, size * sizeof(uint16_t))
        for cell in range(count):
            _slot_of(self, self.keys.values[cell])[0] = 1 + cell
        return 0

    cdef int merge(self, KeyedTally other, const Translation* theirs) except -1:
        cdef Grid counts = self.translated(other, theirs)
        cdef Py_ssize_t i, cell
        self.counts.add_row(0, counts.row(0), 1)
        for i in range(other.keys.rows):
            cell = self.cell_for(other.keys.values[i])
            self.counts.add_row(1 + cell, counts.row(1 + i), 1)
        return 0

    cdef dict dump(self):
        return {"counts": self.counts.dump(), "keys": self.keys.dump()}

    cdef int load(self, dict state) except -1:
        self.keys.load_list(state["keys"], self.limit)
        self.load_counts(state["counts"], self.keys.rows)
        return self.keep_first(self.keys.rows)


cdef inline uint16_t* _slot_of(KeyedTally tally, double key) noexcept:
    """The slot that has this key, or the empty one that would."""
    cdef uint64_t bits = to_bits(key if key else 0)  # not -0.0
    cdef Py_ssize_t slot = ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL) >> 48 & tally.mask
    while tally.slots[slot] and tally.keys.values[tally.slots[slot] - 1] != key:
        slot = (slot + 1) & tally.mask
    return &tally.slots[slot]


cdef int _evict(KeyedTally tally) except -1:
    cdef Py_ssize_t cell, c, kept = 0, limit = tally.limit
    cdef Grid counts = tally.counts, scratch = Grid(2, limit)
    cdef double* weights = scratch.row(0)
    cdef double* ranked = scratch.row(1)
    for cell in range(limit):
        for c in range(counts.width // tally.depth):
            weights[cell] += counts.row(1 + cell)[c * tally.depth]
        ranked[cell] = weights[cell]
    sort_smallest(ranked, limit, limit // 2)
    for cell in range(limit):
        if weights[cell] > ranked[limit // 2 - 1]:
            if kept < cell:
                tally.keys.values[kept] = tally.keys.values[cell]
                memcpy(counts.row(1 + kept), counts.row(1 + cell), counts.width * sizeof(double))
            kept += 1
    return tally.keep_first(kept)


cdef class KeyedExpert(Expert):
    """An expert that counts each value in a cell of its own. A subclass makes the tally."""

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        self.tally.write_terms(self.tally.find(x), terms, stride)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        self.tally.add(self.tally.cell_for(x), c)
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        self.tally.remove(self.tally.find(x), c)
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.tally.cover(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        self.tally.drop_class(c)
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        self.tally.rescale(memory, factor)

    cdef int merge(self, Expert other, const Translation* theirs) except -1:
        return self.tally.merge((<KeyedExpert?>other).tally, theirs)

    cdef object dump(self):
        return self.tally.dump()

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        return self.tally.load(state)
