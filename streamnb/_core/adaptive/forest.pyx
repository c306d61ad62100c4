"""Boosted trees on the sample's codes, which see what single features cannot."""
cimport cython
from libc.math cimport INFINITY, exp
from libc.string cimport memset

from ..support.simd cimport vectorised
from .constants cimport CODES
from .tree cimport LEAVES

import numpy as np

from .arrays import Field, allocate, counter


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
        cdef Py_ssize_t tree, n = self.sizes.shape[0]
        self.branches = np.zeros((n, 2 * LEAVES), np.dtype(
            [("mask", "u8"), ("place", "i4"), ("next", "u1", 2)], align=True))
        self.reached, self.sums = np.zeros(n + 8, np.uint8), np.zeros(self.odds.shape[1], "f")
        for tree in range(n):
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
        for c in range(self.sums.shape[0]):
            self.odds[slot, c] = exp(self.sums[c])

    cdef void link(self, Py_ssize_t tree) noexcept:
        """Turn a tree's splits into branches. A leaf's branch leads to itself."""
        cdef uint8_t[LEAVES] entry  # where the rows that will be in a leaf go next
        cdef Py_ssize_t i, parent
        cdef Branch* branches = &self.branches[tree, 0]
        for i in range(LEAVES):
            entry[i] = LEAVES + i
            branches[LEAVES + i] = Branch(0, 0, [LEAVES + i, LEAVES + i])
        branches[0] = branches[LEAVES]
        for i in reversed(range(self.sizes[tree])):
            parent = min(self.parents[tree, i], i)
            branches[i] = Branch(self.masks[tree, i] * (self.places[tree, i] >= 0),
                                 max(self.places[tree, i], 0), [entry[parent], entry[i + 1]])
            entry[parent] = i

    cdef void recode(self, Py_ssize_t place, const uint8_t* old_code) noexcept:
        """The rows keep their leaves, so that an old tree is still taken out exactly."""
        cdef Py_ssize_t tree, i, code
        cdef uint64_t mask
        for tree in range(self.sizes.shape[0]):
            for i in range(self.sizes[tree]):
                if self.places[tree, i] == place:
                    mask = 0
                    for code in range(CODES):
                        mask |= (self.masks[tree, i] >> old_code[code] & 1) << code
                    self.masks[tree, i] = self.branches[tree, i].mask = mask


cdef vectorised _score(Forest forest, const uint8_t* codes) noexcept nogil:
    """All trees take a step in turn, so that none waits for memory."""
    cdef uint8_t[TREES] walking
    cdef uint8_t* at = &forest.reached[0]
    cdef const Branch* branches = &forest.branches[0, 0]
    cdef const Branch* branch
    cdef const float* values
    cdef float* sums = &forest.sums[0]
    cdef Py_ssize_t i, c, tree, step, left, n = forest.sizes.shape[0], width = forest.sums.shape[0]
    for i in range(n):
        walking[i], at[i] = i, 0
    while n:
        left = 0
        for i in range(n):
            tree = walking[i]
            branch = branches + tree * 2 * LEAVES + at[tree]
            step = at[tree] = branch.next[branch.mask >> codes[branch.place] & 1]
            walking[left] = tree
            left += step < LEAVES
        n = left
    memset(sums, 0, width * sizeof(float))
    for tree in range(forest.sizes.shape[0]):
        at[tree] -= LEAVES
        values = &forest.values[tree, at[tree], 0]
        for c in range(width):
            sums[c] += values[c]
