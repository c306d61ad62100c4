"""Class counts in a bounded number of cells: quantile bins, or the commonest exact values."""
cimport cython
from libc.math cimport sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..support.values cimport require
from .order cimport sort_smallest
from .terms cimport LASTING, MEMORIES, RECENT, TERMS, aged, leaning

cdef enum:
    MAX_BINS = 24
    SAMPLE = 256
    MAX_LEVELS = 128


cdef class Tally:
    """`weights` and `factors` have one entry per memory. Cell -1 is a value with no cell."""

    def __cinit__(self, Py_ssize_t depth):
        self.depth = depth
        self.counts = Grid(1, 0)

    cdef void lean(self, Py_ssize_t cell, const Setting* setting, double* terms) noexcept:
        """Write one term per memory."""
        if cell < 0:
            return
        cdef Py_ssize_t c, memory, depth = self.depth
        cdef double* totals = self.counts.row(0)
        cdef double* counts = self.counts.row(1 + cell)
        cdef double everything
        for memory in range(depth):
            everything = 0
            for c in range(setting.n_classes):
                everything += totals[c * depth + memory]
            for c in range(setting.n_classes):
                terms[c * TERMS + memory] = leaning(
                    counts[c * depth + memory], totals[c * depth + memory], everything,
                    setting.unit[memory], setting)

    cdef void write_presence(self, const Setting* setting, double* terms) noexcept:
        """Write the share of each class's rows that had the feature, unless all rows had it."""
        cdef Py_ssize_t c
        cdef double* totals = self.counts.row(0)
        cdef double present = 0, everything = 0
        for c in range(setting.n_classes):
            present += totals[c * self.depth]
            everything += setting.class_weights[c * MEMORIES]
        if not 0 < present < 0.999 * everything:
            return
        # One imaginary row with the feature, split among the classes as all rows are.
        cdef double added = setting.alpha * setting.unit[LASTING] / everything
        for c in range(setting.n_classes):
            terms[c * TERMS] = added + totals[c * self.depth] / max(
                setting.class_weights[c * MEMORIES], setting.unit[LASTING])

    cdef void add(self, Py_ssize_t cell, int32_t c, const double* weights) noexcept:
        cdef Py_ssize_t memory
        for memory in range(self.depth):
            self.counts.row(0)[c * self.depth + memory] += weights[memory]
            if cell >= 0:
                self.counts.row(1 + cell)[c * self.depth + memory] += weights[memory]

    cdef void remove(self, Py_ssize_t cell, int32_t c, const double* weights) noexcept:
        cdef Py_ssize_t memory, row
        cdef double* count
        for row in range(2 if cell >= 0 else 1):
            count = self.counts.row(row * (1 + cell)) + c * self.depth
            for memory in range(self.depth):
                count[memory] = max(count[memory] - weights[memory], 0)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.counts.widen(n_classes * self.depth)

    cdef void drop_class(self, int32_t c) noexcept:
        self.counts.drop_columns(c * self.depth, self.depth)

    cdef void rescale(self, int memory, double factor) noexcept:
        cdef Py_ssize_t i
        cdef double* counts = self.counts.values + memory
        if memory < self.depth:
            for i in range(self.counts.rows * self.counts.width // self.depth):
                counts[i * self.depth] = aged(counts[i * self.depth], factor)

    cdef Grid translated(self, Tally other, const int32_t* classes, const double* factors):
        """The other's counts in our classes and units."""
        cdef Py_ssize_t i, c, memory, depth = self.depth
        cdef Grid counts = Grid(other.counts.rows, self.counts.width)
        for i in range(counts.rows):
            for c in range(other.counts.width // depth):
                for memory in range(depth):
                    counts.row(i)[classes[c] * depth + memory] = (
                        factors[memory] * other.counts.row(i)[c * depth + memory])
        return counts

    cdef int load_counts(self, object data, Py_ssize_t cells) except -1:
        """The classes are covered already."""
        self.counts.load(data, 1 + cells)
        return self.counts.require_within(0, 1e90)


@cython.final
cdef class Bins(Tally):
    """Bins that hold equal shares of the latest values, and move when that stops being true.

    The edges are values that were seen, and are only ever compared, so units do not matter.
    """

    def __cinit__(self, _):
        self.edges = Grid(0, 1)
        self.sample = Grid(0, 1)
        self.counts.set_rows(2)
        self.due = 1

    cdef Py_ssize_t find(self, double x) noexcept:
        return _bin_of(self.edges, x)

    cdef int learn(self, double x, int32_t c, const double* weights) except -1:
        self.add(self.find(x), c, weights)
        if self.seen < SAMPLE:
            self.sample.set_rows(self.seen + 1)
        self.sample.values[self.seen % SAMPLE] = x
        self.seen += 1
        if self.seen >= self.due:
            self.due = self.seen + min(self.seen // 2 + 1, SAMPLE)
            _review(self)
        return 0

    cdef int merge(self, Bins other, const int32_t* classes, const double* factors) except -1:
        cdef Grid edges
        if other.sample.rows >= self.sample.rows:  # Their view of the range is the later one.
            edges = Grid(0, 1)
            edges.load(other.edges.dump(), other.edges.rows)
            _move_edges(self, edges)
            self.sample.load(other.sample.dump(), other.sample.rows)
            self.seen, self.due = other.seen, other.due
            self.centre, self.spread = other.centre, other.spread
        _pour(other, self.translated(other, classes, factors), self.edges, self.counts)
        return 0

    cdef dict dump(self):
        return {"counts": self.counts.dump(), "edges": self.edges.dump(),
                "sample": self.sample.dump(), "seen": self.seen, "due": self.due,
                "centre": self.centre, "spread": self.spread}

    cdef int load(self, dict state) except -1:
        self.edges.load_list(state["edges"], MAX_BINS - 1)
        self.sample.load_list(state["sample"], SAMPLE)
        self.load_counts(state["counts"], self.edges.rows + 1)
        self.seen, self.due = state["seen"], state["due"]
        self.centre, self.spread = state["centre"], state["spread"]
        require(self.sample.rows == min(self.seen, SAMPLE) and self.seen < (<int64_t>1) << 61
                and self.seen < self.due <= self.seen + SAMPLE, "a sample has the wrong size")
        return require(abs(self.centre) <= 1e101
                       and (self.spread == 0 or 1e-100 <= self.spread <= 1e101),
                       "a centre or spread is out of range")


cdef inline Py_ssize_t _bin_of(Grid edges, double x) noexcept:
    cdef Py_ssize_t i, below = 0
    for i in range(edges.rows):
        below += edges.values[i] < x
    return below


cdef int _review(Bins bins) except -1:
    cdef double[SAMPLE] values
    cdef Py_ssize_t n = bins.sample.rows
    memcpy(values, bins.sample.values, n * sizeof(double))
    sort_smallest(values, n, n)
    _measure(bins, values, n)
    # Every move blurs the counts a little, so settled edges stay until they fit badly.
    if bins.seen <= 2 * SAMPLE or _is_crowded(bins.edges, values, n):
        _move_edges(bins, _quantiles(values, n))
    return 0


cdef void _measure(Bins bins, const double* values, Py_ssize_t n) noexcept:
    """Set the centre and spread from sorted values, with the outer 2% on each side pulled in."""
    cdef double low = values[n // 50], high = values[n - 1 - n // 50], mean = 0, squares = 0
    cdef Py_ssize_t i
    if low == high:
        low, high = values[0], values[n - 1]
    for i in range(n):
        mean += (min(max(values[i], low), high) - low) / n
    for i in range(n):
        squares += (min(max(values[i], low), high) - low - mean) ** 2
    if squares > 1e-195:  # Values that stand still keep the spread they last had.
        bins.centre, bins.spread = low + mean, sqrt(squares / n)


cdef bint _is_crowded(Grid edges, const double* values, Py_ssize_t n) noexcept:
    """Whether a bin has far more than its share, apart from the copies of one value."""
    cdef Py_ssize_t i, b = 0, size = 0, copies = 0, most_copies = 0
    for i in range(n):
        while b < edges.rows and edges.values[b] < values[i]:
            b += 1
            size = most_copies = 0
        size += 1
        copies = copies + 1 if i and values[i] == values[i - 1] else 1
        most_copies = max(most_copies, copies)
        if size - most_copies > 3 * n // MAX_BINS:
            return True
    return False


cdef Grid _quantiles(const double* values, Py_ssize_t n):
    """Edges that split sorted values evenly. A very common value gets a bin of its own."""
    cdef Grid edges = Grid(0, 1)
    cdef Py_ssize_t bins_left, share, first, stop, start = 0
    for bins_left in range(min(max(n // 2, 2), MAX_BINS), 1, -1):
        share = max((n - start) // bins_left, 1)
        first = start + share - 1
        stop = first + 1
        while first > start and values[first - 1] == values[first]:
            first -= 1
        while stop < n and values[stop] == values[first]:
            stop += 1
        start = first if first > start and stop - first > share else stop
        if start == n:
            break
        edges.set_rows(edges.rows + 1)
        edges.values[edges.rows - 1] = values[start - 1]
    return edges


cdef int _move_edges(Bins bins, Grid edges) except -1:
    cdef Grid counts = Grid(edges.rows + 2, bins.counts.width)
    _pour(bins, bins.counts, edges, counts)
    bins.edges, bins.counts = edges, counts
    return 0


cdef void _pour(Bins bins, Grid counts, Grid edges, Grid target) noexcept:
    """Add `counts`, which are by `bins`, to a target with other edges; split them as the sample."""
    cdef int[MAX_BINS][MAX_BINS] overlap
    cdef Py_ssize_t i, old, new, size
    memset(overlap, 0, sizeof(overlap))
    for i in range(bins.sample.rows):
        overlap[bins.find(bins.sample.values[i])][_bin_of(edges, bins.sample.values[i])] += 1
    target.add_row(0, counts.row(0), 1)
    for old in range(bins.edges.rows + 1):
        size = 0
        for new in range(edges.rows + 1):
            size += overlap[old][new]
        if size == 0:
            new = _bin_of(edges, bins.edges.values[old]) if old < bins.edges.rows else edges.rows
            overlap[old][new] = size = 1
        for new in range(edges.rows + 1):
            if overlap[old][new]:
                target.add_row(1 + new, counts.row(1 + old), <double>overlap[old][new] / size)


@cython.final
cdef class Levels(Tally):
    """One cell per key. When the cells run out, the lighter half make room."""

    def __cinit__(self, _):
        self.keys = Grid(0, 1)

    cdef Py_ssize_t find(self, double key) noexcept:
        return <Py_ssize_t>_slot_of(self, key)[0] - 1

    cdef int learn(self, double key, int32_t c, const double* weights) except -1:
        self.add(_cell_for(self, key), c, weights)
        return 0

    cdef int clear(self) except -1:
        """Forget the keys, but not the totals."""
        return _keep_first(self, 0)

    cdef int merge(self, Levels other, const int32_t* classes, const double* factors) except -1:
        cdef Grid counts = self.translated(other, classes, factors)
        cdef Py_ssize_t i, cell
        self.counts.add_row(0, counts.row(0), 1)
        for i in range(other.keys.rows):
            cell = _cell_for(self, other.keys.values[i])
            self.counts.add_row(1 + cell, counts.row(1 + i), 1)
        return 0

    cdef dict dump(self):
        return {"counts": self.counts.dump(), "keys": self.keys.dump()}

    cdef int load(self, dict state) except -1:
        self.keys.load_list(state["keys"], MAX_LEVELS)
        self.load_counts(state["counts"], self.keys.rows)
        return _keep_first(self, self.keys.rows)


cdef inline uint8_t* _slot_of(Levels levels, double key) noexcept:
    """The slot that has this key, or the empty one that would."""
    cdef uint64_t bits
    cdef double plain = key if key else 0  # not -0.0
    memcpy(&bits, &plain, 8)
    cdef uint8_t slot = ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL) >> 56
    while levels.slots[slot] and levels.keys.values[levels.slots[slot] - 1] != key:
        slot += 1
    return &levels.slots[slot]


cdef Py_ssize_t _cell_for(Levels levels, double key) except -1:
    cdef Py_ssize_t cell = levels.find(key)
    if cell < 0:
        if levels.keys.rows == MAX_LEVELS:
            _evict(levels)
        cell = levels.keys.rows
        levels.counts.set_rows(cell + 2)
        levels.keys.set_rows(cell + 1)
        levels.keys.values[cell] = key
        _slot_of(levels, key)[0] = 1 + cell
    return cell


cdef int _evict(Levels levels) except -1:
    cdef double[MAX_LEVELS] weights, ranked
    cdef Py_ssize_t cell, c, kept = 0, depth = levels.depth
    cdef Grid counts = levels.counts
    for cell in range(MAX_LEVELS):
        weights[cell] = 0
        for c in range(counts.width // depth):
            weights[cell] += counts.row(1 + cell)[c * depth + min(depth - 1, RECENT)]
        ranked[cell] = weights[cell]
    sort_smallest(ranked, MAX_LEVELS, MAX_LEVELS // 2)
    for cell in range(MAX_LEVELS):
        if weights[cell] > ranked[MAX_LEVELS // 2 - 1]:
            if kept < cell:
                levels.keys.values[kept] = levels.keys.values[cell]
                memcpy(counts.row(1 + kept), counts.row(1 + cell), counts.width * sizeof(double))
            kept += 1
    return _keep_first(levels, kept)


cdef int _keep_first(Levels levels, Py_ssize_t count) except -1:
    cdef Py_ssize_t cell
    levels.keys.set_rows(count)
    levels.counts.set_rows(1 + count)
    memset(levels.slots, 0, sizeof(levels.slots))
    for cell in range(count):
        _slot_of(levels, levels.keys.values[cell])[0] = 1 + cell
    return 0
