"""The fitting of the forest's trees to the sample.

The oldest tree is taken out, and a new one is fitted to what the others get wrong. So the forest
never grows, and follows a change. The sample's rows keep their leaves and odds between trees.
A tree enters those odds only when the next is fitted, which saves a pass over the rows.
"""
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from ..support.memory cimport resized
from ..support.simd cimport bytewise, vectorised
from .constants cimport CLASS_PRIOR, CODES
from .floats cimport Floats, Part, exp_of, least, most, sum_of
from .forest cimport LONGEST_STEP, TREES
from .sample cimport Sample
from .splitting cimport Fit, choose_splits, dot
from .tree cimport DIRECTIONS, LEAVES

import numpy as np

from .arrays import grow

cdef extern from *:
    const double STEP "0.15"          # of Newton's
    const double NOISE_PENALTY "25.0"  # how a leaf's L2 penalty grows with the mean error
    const double FEW_ROWS "2048.0"    # up to which the copies of a row count in full

# No Python code runs while a tree is fitted, so all models can share this memory.
cdef float* scratch = NULL
cdef size_t scratch_size = 0


def rescore(Forest forest not None):
    """After the sample's rows have changed in bulk."""
    cdef Py_ssize_t tree, slot, c, width = forest.odds.shape[1]
    cdef float[:, ::1] factors = np.zeros((LEAVES, width), np.float32)
    forest.odds[:, :] = 1
    for tree in range(forest.sizes.shape[0]):
        _sort_rows(forest, tree)
        if tree != forest.newest():
            for c in range(LEAVES * width):
                (&factors[0, 0])[c] = exp_of((&forest.values[tree, 0, 0])[c])
            for slot in range(forest.sample.size):
                _multiply(&forest.odds[slot, 0], &factors[forest.leaves[tree, slot], 0], width)


cdef inline void _multiply(float* odds, const float* factors, Py_ssize_t width) noexcept:
    cdef Py_ssize_t c
    for c in range(width):
        odds[c] *= factors[c]


def replant(Forest forest not None, Py_ssize_t n_classes):
    for _ in range(TREES):
        plant(forest, n_classes)


cdef int plant(Forest forest, Py_ssize_t n_classes) except -1:
    global scratch, scratch_size
    cdef Fit fit
    fit.tree = forest.planted % TREES
    if fit.tree >= forest.sizes.shape[0]:
        grow(forest, "tree", min(2 * fit.tree + 8, TREES))
        forest.derive()
    fit.n, fit.width, fit.n_classes = forest.sample.size, forest.odds.shape[1], n_classes
    cdef size_t needed = 3 * fit.n + fit.width * (1 + DIRECTIONS + 3 * LEAVES)
    if needed > scratch_size:
        scratch, scratch_size = <float*>resized(scratch, needed, sizeof(float)), needed
    fit.scales, fit.classes = scratch, &forest.sample.classes[0]
    fit.weights = fit.scales + fit.n
    fit.errors, fit.sums = fit.weights + fit.n, fit.weights + 2 * fit.n
    fit.prior = fit.sums + 3 * LEAVES * fit.width
    _weigh_rows(forest.sample, &fit)
    _exchange_trees(forest, &fit)
    choose_splits(forest, &fit)
    forest.link(fit.tree)
    _sort_rows(forest, fit.tree)
    _fit_leaves(forest, &fit)
    return 0


cdef bytewise _sort_rows(Forest forest, Py_ssize_t tree) noexcept:
    """Find every row's leaf. A pass over all rows for each range of codes beats a walk for each."""
    cdef uint8_t* leaves = &forest.leaves[tree, 0]
    cdef const uint8_t* codes
    cdef uint8_t parent, child, low, span
    cdef uint64_t mask
    cdef Py_ssize_t i, slot, code, place, n = forest.sample.size
    memset(leaves, 0, n)
    for i in range(forest.sizes[tree]):
        place, parent, child = forest.places[tree, i], forest.parents[tree, i], i + 1
        mask = forest.masks[tree, i] * (place >= 0)
        codes, code = &forest.sample.codes[max(place, 0), 0], 0
        while code < CODES and mask >> code:
            while not mask >> code & 1:
                code += 1
            low = code
            while code < CODES and mask >> code & 1:
                code += 1
            span = code - low
            for slot in range(n):
                leaves[slot] = child if (leaves[slot] == parent) & (
                    <uint8_t>(codes[slot] - low) < span) else leaves[slot]


# A row's odds are 2 or 4 floats wide, or a multiple of 8. These take them a `Part` at a time, and
# are inlined with the small widths as constants.

cdef inline void _scale_rows(Forest forest, Fit* fit, Part* odds, Py_ssize_t width) noexcept:
    cdef const uint8_t* entering = &forest.leaves[forest.newest(), 0]
    cdef const uint8_t* leaving = &forest.leaves[fit.tree, 0]
    cdef const Part* factors = <Part*>fit.sums
    cdef const Part* divisors = <Part*>(fit.sums + LEAVES * width)
    cdef const Part* prior = <Part*>fit.prior
    cdef const Part* factor
    cdef const Part* divisor
    cdef float* scales = fit.scales
    cdef Py_ssize_t slot, i, parts = width * sizeof(float) // sizeof(Part)
    cdef Part product, total
    for slot in range(fit.n):
        factor, divisor = factors + entering[slot] * parts, divisors + leaving[slot] * parts
        odds[0] = product = odds[0] * factor[0] * divisor[0]
        total = product * prior[0]
        for i in range(1, parts):
            odds[i] = product = odds[i] * factor[i] * divisor[i]
            total += product * prior[i]
        scales[slot] = sum_of(total)
        odds += parts


cdef inline void _sum_leaves(Forest forest, Fit* fit, const Part* odds, Py_ssize_t width) noexcept:
    """The gradients lack the rows' own classes."""
    cdef const uint8_t* leaves = &forest.leaves[fit.tree, 0]
    cdef const Part* prior = <Part*>fit.prior
    cdef Fit own = fit[0]
    cdef Py_ssize_t slot, i, parts = width * sizeof(float) // sizeof(Part)
    cdef Part* sums
    cdef Part chance, weighted
    cdef float w, scale
    for slot in range(own.n):
        w, scale = own.weights[slot], own.scales[slot]
        sums = <Part*>(own.sums + 3 * width * leaves[slot])
        (<float*>sums)[2 * width + max(own.classes[slot], 0)] += w
        for i in range(width == 2, parts):
            chance = odds[i] * prior[i] * scale
            weighted = chance * w
            sums[i] -= weighted
            sums[parts + i] += weighted - weighted * chance
        odds += parts


cdef vectorised _exchange_trees(Forest forest, Fit* fit) noexcept:
    """Put the newest tree into the rows' odds and take the oldest out, and find their errors."""
    cdef Py_ssize_t i, c, width = fit.width
    cdef const float* entering = &forest.values[forest.newest(), 0, 0]
    cdef const float* leaving = &forest.values[fit.tree, 0, 0]
    cdef float* odds = &forest.odds[0, 0]
    cdef Fit own = fit[0]
    for i in range(LEAVES * width):
        own.sums[i] = exp_of(entering[i])
        own.sums[LEAVES * width + i] = <float>1 / exp_of(leaving[i])
    if width == 2:
        _scale_rows(forest, fit, odds, 2)
    elif width == 4:
        _scale_rows(forest, fit, odds, 4)
    else:
        _scale_rows(forest, fit, <Floats*>odds, width)
    for i in range(own.n):
        c = max(own.classes[i], 0)
        own.errors[i] = odds[i * width + c] * own.prior[c]
    for i in range(own.n):
        own.scales[i] = <float>1 / (own.scales[i] + <float>1e-37)
        own.errors[i] = own.weights[i] * most(<float>1 - own.errors[i] * own.scales[i], 0)


cdef vectorised _fit_leaves(Forest forest, Fit* fit) noexcept:
    """A Newton step for every class. Two classes' steps mirror each other, so each is shorter."""
    cdef Py_ssize_t leaf, c, width = fit.width
    cdef const float* odds = &forest.odds[0, 0]
    cdef const float* sums
    cdef float* values
    cdef float l2 = 0.25 + (0.5 + NOISE_PENALTY * fit.error) / (fit.n_classes - 1)
    cdef float step = STEP * (0.5 if fit.n_classes == 2 else 1)
    memset(fit.sums, 0, 3 * LEAVES * width * sizeof(float))
    if width == 2:
        _sum_leaves(forest, fit, odds, 2)
    elif width == 4:
        _sum_leaves(forest, fit, odds, 4)
    else:
        _sum_leaves(forest, fit, <const Floats*>odds, width)
    memset(&forest.values[fit.tree, 0, 0], 0, LEAVES * width * sizeof(float))
    for leaf in range(forest.sizes[fit.tree] + 1):
        sums, values = fit.sums + 3 * width * leaf, &forest.values[fit.tree, leaf, 0]
        for c in range(width):
            values[c] = least(most(step * (sums[2 * width + c] + sums[c]) / (sums[width + c] + l2),
                                   -LONGEST_STEP), LONGEST_STEP)
        if width == 2:
            values[0] = -values[1]


cdef vectorised _weigh_rows(Sample sample, Fit* fit) noexcept:
    """Rows count by their weights, scaled so that a second pass over them proves nothing more."""
    cdef float* weights = fit.weights
    cdef float* shares = fit.sums  # four for each class, so that no addition waits for the last
    cdef const double* stored = &sample.weights[0]
    cdef const int32_t* classes = &sample.classes[0]
    cdef const uint8_t* held_out = &sample.held_out[0]
    cdef Py_ssize_t slot, c, n = fit.n
    cdef bint ageing = False
    for c in range(fit.width):
        ageing |= sample.clocks[c] > 0
    for slot in range(n):
        weights[slot] = least(stored[slot], 1e30) * (held_out[slot] == 0)
    for slot in range(n if ageing else 0):
        weights[slot] = least(sample.weight(slot), weights[slot])
    cdef float total = dot(weights, NULL, n) + <float>1e-30, factor = <float>1 / total
    for slot in range(n):
        weights[slot] *= factor
    factor = max(1 / (dot(weights, weights, n) + 1e-6), min(sample.time, FEW_ROWS))
    factor = least(factor, total) if ageing else factor
    for slot in range(n):
        weights[slot] *= factor
    memset(shares, 0, 4 * fit.width * sizeof(float))
    for slot in range(n):
        shares[4 * max(classes[slot], 0) + (slot & 3)] += weights[slot]
    for c in range(fit.width):
        fit.prior[c] = dot(shares + 4 * c, NULL, 4) + CLASS_PRIOR if c < fit.n_classes else 0
