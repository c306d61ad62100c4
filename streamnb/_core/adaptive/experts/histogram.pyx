"""A number's bin, among bins that hold equal shares of its latest values.

The bins move when that stops being true. Their edges are values that were seen, and are only ever
compared, so units do not matter.
"""
cimport cython
from libc.math cimport NAN, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ...support.values cimport require
from ..constants cimport MAX_BINS, RANGE_ROWS
from ..expert cimport LASTING, Expert, Scale, Translation
from ..grid cimport Grid
from ..sorting cimport sort_smallest
from ..tally cimport Tally


@cython.final
cdef class Histogram(Expert):
    cdef Tally tally
    cdef Grid edges   # ascending; each is the largest value of a bin, and the last bin has none
    cdef Grid sample  # the latest values, as a ring
    cdef int64_t seen
    cdef int64_t due  # `seen` at the next review
    cdef double last_x  # A value is usually learned straight after it was predicted.
    cdef Py_ssize_t last_bin

    def __cinit__(self, *_):
        self.tally = Tally(self.setting, LASTING, self.n_terms)
        self.tally.counts.set_rows(2)
        self.edges = Grid(0, 1)
        self.sample = Grid(0, 1)
        self.due = 1

    cdef inline Py_ssize_t bin_of(self, double x) noexcept:
        if x != self.last_x:
            self.last_x, self.last_bin = x, _bin_of(self.edges, x)
        return self.last_bin

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        if self.scale.spread:
            self.tally.write_terms(self.bin_of(x), terms, stride)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        self.tally.add(self.bin_of(x), c)
        if self.setting.slot >= 0:  # The reservoir's bins move only at a restart.
            return 0
        if self.seen < RANGE_ROWS:
            self.sample.set_rows(self.seen + 1)
        self.sample.values[self.seen % RANGE_ROWS] = x
        self.seen += 1
        if self.seen >= self.due:
            self.due = self.seen + min(self.seen // 2 + 1, RANGE_ROWS)
            self.review(self.sample.copy())
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        self.tally.remove(self.bin_of(x), c)
        return 0

    cdef int restart(self, Grid values) except -1:
        self.tally.counts.clear()
        return self.review(values.copy()) if values.rows else 0

    cdef int review(self, Grid values) except -1:
        cdef Py_ssize_t n = values.rows
        sort_smallest(values.values, n, n)
        _measure(self.scale, values.values, n)
        # Every move blurs the counts a little, so settled edges stay until they fit badly.
        if self.seen <= 2 * RANGE_ROWS or _is_crowded(self.edges, values.values, n):
            self.move_edges(_quantiles(values.values, n))
        return 0

    cdef int move_edges(self, Grid edges) except -1:
        cdef Grid counts = Grid(edges.rows + 2, self.tally.counts.width)
        _pour(self, self.tally.counts, edges, counts)
        self.edges, self.tally.counts, self.last_x = edges, counts, NAN
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.tally.cover(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        self.tally.drop_class(c)
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        self.tally.rescale(memory, factor)

    cdef int merge(self, Expert expert, const Translation* theirs) except -1:
        cdef Histogram other = <Histogram?>expert
        if other.sample.rows >= self.sample.rows:  # Their view of the range is the later one.
            self.move_edges(other.edges.copy())
            self.sample, self.seen, self.due = other.sample.copy(), other.seen, other.due
            self.scale.centre, self.scale.spread = other.scale.centre, other.scale.spread
        _pour(other, self.tally.translated(other.tally, theirs), self.edges, self.tally.counts)
        return 0

    cdef object dump(self):
        return {"counts": self.tally.counts.dump(), "edges": self.edges.dump(),
                "sample": self.sample.dump(), "seen": self.seen, "due": self.due,
                "centre": self.scale.centre, "spread": self.scale.spread}

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        self.edges.load_list(state["edges"], MAX_BINS - 1)
        self.last_x = NAN
        self.sample.load_list(state["sample"], RANGE_ROWS)
        self.tally.load_counts(state["counts"], self.edges.rows + 1)
        self.seen, self.due = state["seen"], state["due"]
        self.scale.centre, self.scale.spread = state["centre"], state["spread"]
        require(self.sample.rows == min(self.seen, RANGE_ROWS) and self.seen < (<int64_t>1) << 61
                and self.seen < self.due <= self.seen + RANGE_ROWS, "a sample has the wrong size")
        return require(abs(self.scale.centre) <= 1e101
                       and (self.scale.spread == 0 or 1e-100 <= self.scale.spread <= 1e101),
                       "a centre or spread is out of range")


cdef inline Py_ssize_t _bin_of(Grid edges, double x) noexcept:
    """The number of edges below x. Among so few, counting is quicker than bisection."""
    cdef Py_ssize_t i
    cdef Py_ssize_t below = 0
    for i in range(edges.rows):
        below += edges.values[i] < x
    return below


cdef void _measure(Scale scale, const double* values, Py_ssize_t n) noexcept:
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
        scale.centre, scale.spread = low + mean, sqrt(squares / n)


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
        edges.append(values[start - 1])
    return edges


cdef void _pour(Histogram bins, Grid counts, Grid edges, Grid target) noexcept:
    """Add `counts`, which are by `bins`, to a target with other edges; split them as the sample."""
    cdef int[MAX_BINS][MAX_BINS] overlap
    cdef Py_ssize_t i, old, new, size
    memset(overlap, 0, sizeof(overlap))
    cdef const double* sample = bins.sample.values
    for i in range(bins.sample.rows):
        overlap[_bin_of(bins.edges, sample[i])][_bin_of(edges, sample[i])] += 1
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
