"""Boosted trees on the sample's codes, which see what single features cannot."""
cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from ..support.simd cimport bytewise
from .constants cimport CODES
from .floats cimport Floats, Part, exp_of
from .tree cimport LEAVES

import numpy as np

from .arrays import Field, allocate, counter

cdef enum:
    BRANCHES = TREES * LEAVES
    STRIDE = 3  # steps, after which the trees that have reached a leaf are set aside


@cython.final
cdef class Forest:
    STATE = {
        "sizes": Field(("tree",), "<i4", 0, LEAVES - 1),
        "parents": Field(("tree", LEAVES), "u1", 0, LEAVES - 1),
        "places": Field(("tree", LEAVES), "<i2", -1, "column", -1),
        "masks": Field(("tree", LEAVES), "<u8"),
        "merits": Field(("tree", LEAVES), "<f4", 0, 1e30),
        "values": Field(("tree", LEAVES, "class"), "<f4", -LONGEST_STEP, LONGEST_STEP),
        "planted": counter(),
        "gains": Field(("column",)),
        "leaves": Field(("tree", "slot"), "u1", 0, LEAVES - 1, private=True),
        "odds": Field(("slot", "class"), "<f4", 0, INFINITY, 1, private=True),
    }

    def __init__(self, dict sizes, Sample sample not None, Codebook book not None):
        self.sample, self.book = sample, book
        allocate(self, sizes)

    def derive(self):
        cdef Py_ssize_t tree
        if not min(self.planted, TREES) <= self.sizes.shape[0] <= TREES:
            raise ValueError("the forest has the wrong number of trees")
        self.branches = np.zeros(BRANCHES + 1, [("mask", "u8"), ("place", "i4"), ("next", "u2", 2)])
        self.sums = np.zeros(self.odds.shape[1], np.float32)
        for tree in range(self.sizes.shape[0]):
            self.link(tree)

    @property
    def n_trees(self):
        return self.sizes.shape[0]

    def path(self, Py_ssize_t tree):
        """The row last scored: its leaf's values, and each split's place, side and gain."""
        cdef Py_ssize_t i, leaf = self.reached[tree]
        cdef list steps = []
        for i in reversed(range(self.sizes[tree])):
            if leaf in (i + 1, self.parents[tree, i]) and self.places[tree, i] >= 0:
                mask = self.masks[tree, i] if leaf == i + 1 else ~self.masks[tree, i]
                steps.append((self.places[tree, i], mask, self.merits[tree, i]))
            leaf = self.parents[tree, i] if leaf == i + 1 else leaf
        return np.asarray(self.values[tree, self.reached[tree]]), steps[::-1]

    cdef const float* score(self, const uint8_t* codes) noexcept nogil:
        _score(self, codes)
        return &self.sums[0]

    cdef void place_row(self, Py_ssize_t slot) noexcept:
        """The row last scored has entered the sample."""
        cdef Py_ssize_t tree, c
        for tree in range(self.sizes.shape[0]):
            self.leaves[tree, slot] = self.reached[tree]
        for c in range(self.sums.shape[0] if self.planted else 0):
            self.sums[c] -= self.values[self.newest(), self.reached[self.newest()], c]
        for c in range(self.sums.shape[0]):
            self.odds[slot, c] = exp_of(self.sums[c] / 2) ** 2

    cdef void link(self, Py_ssize_t tree) noexcept:
        """Turn a tree's splits into branches."""
        cdef uint16_t[LEAVES] entry  # where the rows that will be in a leaf go next
        cdef Py_ssize_t i, parent, first = tree * LEAVES
        for i in range(LEAVES):
            entry[i] = BRANCHES + first + i
        self.branches[first] = Branch(0, 0, [entry[0], entry[0]])
        for i in reversed(range(self.sizes[tree])):
            parent = min(self.parents[tree, i], i)
            self.branches[first + i] = Branch(
                self.masks[tree, i] * (self.places[tree, i] >= 0), max(self.places[tree, i], 0),
                [entry[parent], entry[i + 1]])
            entry[parent] = first + i

    cdef void recode(self, Py_ssize_t place, const uint8_t* old_code) noexcept:
        """The rows keep their leaves, so that an old tree is still taken out exactly."""
        cdef uint64_t[8][256] spread_out  # what each byte of an old mask becomes
        cdef Py_ssize_t tree, i, byte, code
        cdef uint64_t mask
        memset(spread_out, 0, sizeof(spread_out))
        for code in range(CODES):
            spread_out[old_code[code] // 8][1 << old_code[code] % 8] |= 1ULL << code
        for byte in range(8):
            for i in range(1, 256):
                spread_out[byte][i] = spread_out[byte][i & i - 1] | spread_out[byte][i & -i]
        for tree in range(self.sizes.shape[0]):
            for i in range(self.sizes[tree]):
                if self.places[tree, i] == place:
                    mask = 0
                    for byte in range(8):
                        mask |= spread_out[byte][self.masks[tree, i] >> 8 * byte & 255]
                    self.masks[tree, i] = self.branches[tree * LEAVES + i].mask = mask


cdef bytewise _score(Forest forest, const uint8_t* codes) noexcept nogil:
    """All trees take a step in turn, so that none waits for memory."""
    cdef uint16_t[TREES + 1] walking, arrived
    cdef const Branch* branches = &forest.branches[0]
    cdef const Branch* branch
    cdef size_t i, at, left, done = 0, n = forest.sizes.shape[0]
    for i in range(n):
        walking[i] = i * LEAVES
    while n:
        for _ in range(STRIDE):
            for i in range(n):
                at = walking[i]
                branch = branches + min(at, <size_t>BRANCHES)
                walking[i] = max(at, branch.next[branch.mask >> codes[branch.place] & 1])
        left = 0
        for i in range(n):
            at = walking[left] = arrived[done] = walking[i]
            left, done = left + (at < BRANCHES), done + (at >= BRANCHES)
        n = left
    for i in range(done):
        arrived[i] -= BRANCHES
        forest.reached[arrived[i] // LEAVES] = arrived[i] % LEAVES
    if forest.sums.shape[0] < 8:
        _add_leaves(forest, arrived, &forest.values[0, 0, 0])
    else:
        _add_leaves(forest, arrived, <Floats*>&forest.values[0, 0, 0])


cdef inline void _add_leaves(Forest forest, const uint16_t* leaves,
                             const Part* values) noexcept nogil:
    cdef Py_ssize_t i, tree, parts = forest.sums.shape[0] * sizeof(float) // sizeof(Part)
    cdef Part* sums = <Part*>memset(&forest.sums[0], 0, parts * sizeof(Part))
    cdef Part first, second
    for i in range(0, parts, 2):
        first = second = sums[i]
        for tree in range(forest.sizes.shape[0]):
            first += values[leaves[tree] * parts + i]
            second += values[leaves[tree] * parts + min(i + 1, parts - 1)]
        sums[i], sums[min(i + 1, parts - 1)] = first, second
