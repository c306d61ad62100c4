"""The base score, corrected by what the latest rows say about the next.

Fresh labels make that look better than it is when labels come late. With a delay, the weights are
trained on a copy of the fading counts that runs as many rows behind.
"""
cimport cython
from libc.math cimport exp2
from libc.string cimport memset

from .base cimport DENSE_FAMILIES
from .constants cimport CLASS_PRIOR, LANES
from .counts cimport Counts, LeftOut, finish_cells
from .fingerprint cimport uniform
from .floats cimport log_of
from .neighbours cimport Neighbours
from .weights cimport find_errors, finish

from collections import deque

import numpy as np

from .arrays import Field, allocate, counter

cdef extern from *:
    const double FAST_ROWS "10.0"     # the fast memory's half-life
    const double RECENT_ROWS "350.0"  # the recent one's
    const int VOTERS "400"            # the latest rows, whose nearest vote
    const double VOTE_FADING "0.005"  # per row

cdef enum:
    FAST, RECENT, MEMORIES  # `statistics.fading` has these, and then their lagging copies

cdef enum:
    HISTORY = 256         # labels that are counted
    LONGEST_DELAY = 1792  # rows; by then the latest rows say little
    RING = HISTORY + LONGEST_DELAY


@cython.final
cdef class Correction:
    STATE = {"labels": Field((RING,), "<i4", -1, "class", -1), "time": counter()}
    lagging_parts = [f"fading {MEMORIES + memory}" for memory in range(MEMORIES)]

    def __init__(self, Base base not None):
        sizes, rates = base.statistics.sizes, (0.06, 0.06, 0.04)
        self.base, self.statistics, self.waiting = base, base.statistics, deque()
        self.fading_weights = Weights(sizes, (2 * MEMORIES, "feature"), [0] * 2 * MEMORIES, rates)
        self.dense_weights = Weights(
            sizes, (DENSE_FAMILIES, "feature"), [0] * DENSE_FAMILIES, (0.035, 0.035, 0.025))
        self.row_weights = Weights(sizes, (1, LANES), [[1]], rates)
        self.statistics.fading = [Counts(sizes, base.statistics.book, True)
                                  for _ in range(MEMORIES)]
        self.fading, self.whole = Terms(), Terms()
        allocate(self, sizes)
        self.derive()

    def parts(self):
        return {"correction": self, "fading weights": self.fading_weights,
                "corrected weights": self.dense_weights, "row weights": self.row_weights}

    def derive(self):
        self.scores = np.zeros(self.statistics.sizes["class"])
        self.counts = np.zeros(2 * self.scores.shape[0] + 2, np.int32)
        self.row = Row(self.statistics.sizes["feature"])

    def set_delay(self, double rows):
        """True if the correction is now much fresher than it was, and so deserves a trial."""
        before, self.delay = self.delay, round(min(rows, LONGEST_DELAY))
        return 2 * self.delay < before

    def begin_lag(self):
        for counts in self.statistics.fading[:MEMORIES]:
            self.statistics.fading.append(Counts(self.statistics.sizes, self.statistics.book, True))
            self.statistics.fading[len(self.statistics.fading) - 1].merge(counts, 0)

    def forget_lag(self):
        del self.statistics.fading[MEMORIES:]
        self.waiting.clear()

    cdef int score(self, Row row, bint lagging) except -1:
        """After the base has. If `lagging`, from what was known when the row was predicted."""
        cdef Base base = self.base
        cdef Py_ssize_t memory, first = len(self.statistics.fading) - MEMORIES if lagging else 0
        cdef Counts counts = self.statistics.fading[first + FAST]
        cdef Neighbours neighbours = self.statistics.neighbours
        cdef Py_ssize_t i, c, delay = len(self.waiting) * lagging, n = self.statistics.n_classes
        cdef Py_ssize_t block, n_blocks = row.codes.shape[0] // LANES
        self.whole.begin(n)
        cdef float* chunk = self.whole.add(0, 0)
        _write_labels(self, self.time - delay, chunk)
        for c in range(n):
            chunk[c * LANES + BASE], self.scores[c] = base.scores[c], 0
            chunk[c * LANES + FAST_SHARE] = 0.5 * log_of(
                min(counts.totals[c] / counts.units[c], 1e30) + CLASS_PRIOR)
        if base.dense.size and (base.measured or neighbours.measure(row)):
            i = neighbours.size - delay
            neighbours.vote(max(i - VOTERS, 0), i, -1, VOTE_FADING, NULL, n, chunk + WIDE_VOTE)
        finish(chunk, n, 1, 30)
        for c in range(n):
            chunk[c * LANES + BIAS] = 1
        self.fading.begin(n)
        for memory in range(MEMORIES if base.dense.size else 0):
            counts = self.statistics.fading[first + memory]
            counts.prepare(n, base.alpha, LeftOut(-1, 0))
            for i in range(row.n_blocks):
                block = row.blocks[i]
                chunk = self.fading.add(2 * memory * n_blocks + block, 2 * memory)
                counts.write_cells(row, block, chunk)
                finish_cells(chunk, n, base.dilution)
                if counts.book.has_numbers(block):
                    chunk = self.fading.add((2 * memory + 1) * n_blocks + block, 2 * memory + 1)
                    counts.write_densities(row, block, base.dilution, chunk)
        self.row_weights.add_scores(self.whole, &self.scores[0])
        self.fading_weights.add_scores(self.fading, &self.scores[0])
        self.dense_weights.add_scores(base.dense, &self.scores[0])
        return 0

    cdef int train(self, int32_t c, double w) except -1:
        cdef float* errors = &self.base.errors[0]
        if find_errors(&self.scores[0], self.statistics.n_classes, c, w, uniform(5, self.time),
                       errors):
            self.row_weights.train(self.whole, errors)
            self.fading_weights.train(self.fading, errors)
            self.dense_weights.train(self.base.dense, errors)
        return 0

    cdef int learn(self, Row row, int32_t c, double w) except -1:
        cdef Statistics statistics = self.statistics
        if self.delay and len(statistics.fading) == MEMORIES:
            self.begin_lag()
        _learn(self, 0, row, c, w)
        self.labels[self.time % RING] = c
        self.time += 1
        if len(statistics.fading) > MEMORIES:
            self.waiting.append(_packed(row, c, w))
            for _ in range(min(len(self.waiting) - self.delay, 64)):
                _learn_packed(self, self.waiting.popleft())
            if not self.waiting:
                self.forget_lag()
        return 0

    cdef void unlearn(self, Row row, int32_t c, double w, double age) noexcept:
        cdef Py_ssize_t memory
        for memory in range(MEMORIES):
            (<Counts>self.statistics.fading[memory]).learn(
                row, c, -w * exp2(-age / _half_life(self, memory)))

    def contributions(self):
        """Of the row last scored: see `Weights.contributions`."""
        return (self.dense_weights.contributions(self.base.dense),
                self.fading_weights.contributions(self.fading),
                self.row_weights.contributions(self.whole))


cdef inline double _half_life(Correction self, Py_ssize_t memory) noexcept:
    cdef double rows = FAST_ROWS if memory == FAST else RECENT_ROWS
    return max(min(self.statistics.half_life or rows, rows), 0.02)


cdef void _learn(Correction self, Py_ssize_t first, Row row, int32_t c, double w) noexcept:
    cdef Py_ssize_t memory, k
    cdef double factor
    cdef Counts counts
    for memory in range(MEMORIES):
        counts, factor = self.statistics.fading[first + memory], exp2(1 / _half_life(self, memory))
        for k in range(self.statistics.n_classes):
            counts.age(k, factor)
        counts.learn(row, c, w)


cdef bytes _packed(Row row, int32_t c, double w):
    """Pairs of doubles: the class and the weight, and then each place and value."""
    cdef bytes packed = bytes(16 * (1 + row.size))
    cdef double* pairs = <double*><char*>packed
    cdef Py_ssize_t i
    pairs[0], pairs[1] = c, w
    for i in range(row.size):
        pairs[2 + 2 * i], pairs[3 + 2 * i] = row.places[i], row.values[row.places[i]]
    return packed


cdef int _learn_packed(Correction self, bytes packed) except -1:
    cdef const double* pairs = <const double*><const char*>packed
    cdef Py_ssize_t i
    if len(packed) < 16 or not (0 <= pairs[0] < self.statistics.n_classes and 0 < pairs[1] <= 1e30):
        return 0
    self.row.clear()
    for i in range(1, len(packed) // 16):
        if 0 <= pairs[2 * i] < self.row.codes.shape[0] and abs(pairs[2 * i + 1]) <= 1e100:
            self.row.put(<Py_ssize_t>pairs[2 * i], pairs[2 * i + 1])
    self.row.close()
    self.statistics.book.encode(self.row)
    _learn(self, MEMORIES, self.row, <int32_t>pairs[0], pairs[1])
    return 0


cdef void _write_labels(Correction self, int64_t time, float* chunk) noexcept:
    """The classes' recent shares, and their shares of the rows that came after the last label."""
    cdef Py_ssize_t c, n = self.statistics.n_classes
    cdef int32_t last = self.labels[(time + RING - 1) % RING], before = -2, label
    cdef int32_t* counts = &self.counts[2]  # by class, from -1: after another label and after that
    cdef const int32_t* labels = &self.labels[0]
    cdef size_t i, first = time + RING - HISTORY
    cdef float share
    memset(&self.counts[0], 0, self.counts.shape[0] * sizeof(int32_t))
    for i in range(first, first + HISTORY):
        label = labels[i % RING]
        counts[2 * label + (before == last)] += 1
        before = label
    for c in range(n):
        share = counts[2 * c] + counts[2 * c + 1] + CLASS_PRIOR
        chunk[c * LANES + RECENT_SHARE] = 0.5 * log_of(share)
        chunk[c * LANES + SEQUENCE] = 0.5 * log_of(1 + counts[2 * c + 1] * HISTORY / (3 * share))
