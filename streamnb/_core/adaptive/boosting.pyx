"""The fitting of the forest's trees to the sample.

The oldest tree is taken out, and a new one is fitted to what the others get wrong. So the forest
never grows, and follows a change. The sample's rows keep their leaves and odds between trees.
"""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .codebook cimport Codebook
from .constants cimport CLASS_PRIOR, CODES, MISSING
from .fingerprint cimport uniform
from .floats cimport exp_of, least, most
from .forest cimport LONGEST_STEP, TREES
from .sample cimport Sample
from .tree cimport DIRECTIONS, LEAVES, TREE_COLUMNS, Column, Gradient, Split, grow_tree

import numpy as np

from .arrays import grow

cdef extern from *:
    const int DRAWN "6000"            # rows that a tree is searched on, at most,
    const double DRAWN_SHARE "0.6"    # and their share of the sample
    const int JOINED "32"             # with each so many bins, a cell of a histogram has one more
    const double COLUMN_SHARE "0.8"
    const double LEAST_GAIN "0.7"     # of a split between two classes; twice that among more
    const double NOTABLE_GAIN "4.0"   # beyond which a split shows that its feature matters
    const double STEP "0.15"          # of Newton's
    const double NOISE_PENALTY "25.0"  # how a leaf's L2 penalty grows with the mean error
    const double FEW_ROWS "2048.0"    # up to which the copies of a row count in full

# No Python code runs while a tree is fitted, so all models can share this memory.
cdef char* scratch = NULL
cdef size_t scratch_size = 0


cdef struct Fit:
    Py_ssize_t n, width, n_classes, tree, n_drawn
    float error      # the mean of the rows'
    float* weights   # by slot
    float* errors
    float* scales    # what turns a row's odds, times the prior, into probabilities
    const int32_t* classes
    float* prior     # by class
    float* sums      # by leaf: the gradients, the curvatures and the weights, by class


def rescore(Forest forest not None):
    """After the sample's rows have changed in bulk."""
    cdef Py_ssize_t tree
    cdef float[::1] factors = np.zeros(LEAVES * forest.odds.shape[1], np.float32)
    forest.odds[:, :] = 1
    for tree in range(forest.sizes.shape[0]):
        _sort_rows(forest, tree)
        _apply_tree(forest, tree, &factors[0], NULL)


def replant(Forest forest not None, Py_ssize_t n_classes):
    for _ in range(TREES):
        plant(forest, n_classes)


cdef int plant(Forest forest, Py_ssize_t n_classes) except -1:
    global scratch, scratch_size
    cdef Fit fit
    cdef Column[TREE_COLUMNS] columns
    fit.tree = forest.planted % TREES
    if fit.tree >= forest.sizes.shape[0]:
        grow(forest, "tree", min(2 * fit.tree + 8, TREES))
        forest.derive()
    fit.n, fit.width, fit.n_classes = forest.sample.size, forest.odds.shape[1], n_classes
    cdef Py_ssize_t n_columns = _choose_columns(forest, columns)
    cdef size_t floats = 3 * fit.n + fit.width * (1 + DIRECTIONS + 3 * LEAVES)
    cdef size_t needed = floats * sizeof(float) + (DRAWN + 2) * (
        sizeof(Gradient) + sizeof(int32_t) + n_columns)
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    fit.scales, fit.classes = <float*>scratch, &forest.sample.classes[0]
    fit.weights = fit.scales + fit.n
    fit.errors, fit.sums = fit.weights + fit.n, fit.weights + 2 * fit.n
    fit.prior = fit.sums + 3 * LEAVES * fit.width
    forest.planted += 1
    _weigh_rows(forest.sample, &fit)
    _apply_tree(forest, fit.tree, fit.sums, &fit)
    _search(forest, &fit, columns, n_columns, <Gradient*>(<float*>scratch + floats))
    forest.link(fit.tree)
    _sort_rows(forest, fit.tree)
    _fit_leaves(forest, &fit)
    _apply_tree(forest, fit.tree, fit.sums, NULL)
    return 0


cdef vectorised _sort_rows(Forest forest, Py_ssize_t tree) noexcept:
    """Find every row's leaf. A pass over all rows for each range of codes beats a walk for each."""
    cdef uint8_t* leaves = &forest.leaves[tree, 0]
    cdef const uint8_t* codes
    cdef uint8_t parent, child, low, span
    cdef uint64_t mask
    cdef Py_ssize_t i, slot, code, n = forest.sample.size
    memset(leaves, 0, n)
    for i in range(forest.sizes[tree]):
        mask, parent, child = forest.branches[tree, i].mask, forest.parents[tree, i], i + 1
        codes, code = &forest.sample.codes[forest.branches[tree, i].place, 0], 0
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


# A row's odds are 2 or 4 floats wide, or a multiple of 8. Each of these takes that many at a
# time, and is inlined with `step` as a constant.

cdef inline void _scale_rows(Forest forest, Py_ssize_t tree, const float* factors, Fit* fit,
                             Py_ssize_t step) noexcept:
    """With a `fit`, also add up each row's odds."""
    cdef float[8] products, sums
    cdef const uint8_t* leaves = &forest.leaves[tree, 0]
    cdef const float* leaf
    cdef float* odds = &forest.odds[0, 0]
    cdef Py_ssize_t slot, at, c, width = step if step < 8 else forest.odds.shape[1]
    for slot in range(forest.sample.size):
        leaf, at = factors + leaves[slot] * width, 0
        for c in range(step):
            sums[c] = 0
        while at < width:
            for c in range(step):
                products[c] = odds[c] * leaf[at + c]
                sums[c] += products[c] * fit.prior[at + c] if fit else 0
            for c in range(step):
                odds[c] = products[c]
            odds, at = odds + step, at + step
        if fit:
            fit.scales[slot] = _total(sums, step)


cdef inline float _total(const float* sums, Py_ssize_t step) noexcept:
    if step == 8:
        return (((sums[0] + sums[4]) + (sums[2] + sums[6]))
                + ((sums[1] + sums[5]) + (sums[3] + sums[7])))
    return (sums[0] + sums[2]) + (sums[1] + sums[3]) if step == 4 else sums[0] + sums[1]


cdef inline void _sum_leaves(Forest forest, Fit* fit, Py_ssize_t step) noexcept:
    """The gradients lack the rows' own classes."""
    cdef float[8] gradients, curvatures
    cdef const uint8_t* leaves = &forest.leaves[fit.tree, 0]
    cdef const float* odds = &forest.odds[0, 0]
    cdef float* sums
    cdef float w, scale, chance
    cdef Py_ssize_t slot, at, c, width = step if step < 8 else fit.width
    for slot in range(fit.n):
        w, scale, at = fit.weights[slot], fit.scales[slot], 0
        sums = fit.sums + 3 * width * leaves[slot]
        sums[2 * width + max(fit.classes[slot], 0)] += w
        while at < width:
            for c in range(step):
                chance = odds[c] * fit.prior[at + c] * scale
                gradients[c] = sums[at + c] - w * chance
                curvatures[c] = sums[width + at + c] + w * chance * (<float>1 - chance)
            for c in range(step):
                sums[at + c] = gradients[c]
            for c in range(step):
                sums[width + at + c] = curvatures[c]
            odds, at = odds + step, at + step


cdef inline Gradient _project(const float* odds, float scale, const Fit* fit,
                              const float* directions, Py_ssize_t step) noexcept:
    """A row's probabilities along each direction, and the sum of their squares."""
    cdef float[8] first, second, third, squares
    cdef float chance
    cdef Py_ssize_t c, at = 0, width = step if step < 8 else fit.width
    for c in range(step):
        first[c] = second[c] = third[c] = squares[c] = 0
    while at < width:
        for c in range(step):
            chance = odds[at + c] * fit.prior[at + c] * scale
            first[c] += chance * directions[at + c]
            second[c] += chance * directions[width + at + c]
            third[c] += chance * directions[2 * width + at + c]
            squares[c] += chance * chance
        at += step
    return Gradient(
        [_total(first, step), _total(second, step), _total(third, step), _total(squares, step)])


cdef vectorised _apply_tree(Forest forest, Py_ssize_t tree, float* factors, Fit* fit) noexcept:
    """With a `fit`, take the tree out instead, and find the rows' errors without it."""
    cdef Py_ssize_t i, c, width = forest.odds.shape[1]
    cdef const float* values = &forest.values[tree, 0, 0]
    cdef const float* odds = &forest.odds[0, 0]
    for i in range(LEAVES * width):
        factors[i] = exp_of(values[i])
    if not fit:
        if width == 2:
            _scale_rows(forest, tree, factors, NULL, 2)
        elif width == 4:
            _scale_rows(forest, tree, factors, NULL, 4)
        else:
            _scale_rows(forest, tree, factors, NULL, 8)
        return
    for i in range(LEAVES * width):
        factors[i] = <float>1 / factors[i]
    if width == 2:
        _scale_rows(forest, tree, factors, fit, 2)
    elif width == 4:
        _scale_rows(forest, tree, factors, fit, 4)
    else:
        _scale_rows(forest, tree, factors, fit, 8)
    for i in range(fit.n):
        fit.scales[i] = <float>1 / (fit.scales[i] + <float>1e-37)
    for i in range(fit.n):
        c = max(fit.classes[i], 0)
        fit.errors[i] = fit.weights[i] * most(
            <float>1 - odds[i * width + c] * fit.prior[c] * fit.scales[i], 0)


cdef vectorised _fit_leaves(Forest forest, Fit* fit) noexcept:
    """A Newton step for every class. Two classes' steps add up, so each is shorter."""
    cdef Py_ssize_t leaf, c, width = fit.width
    cdef const float* sums
    cdef float l2 = 0.25 + (0.5 + NOISE_PENALTY * fit.error) / (fit.n_classes - 1)
    cdef float step = STEP * (0.5 if fit.n_classes == 2 else 1)
    memset(fit.sums, 0, 3 * LEAVES * width * sizeof(float))
    if width == 2:
        _sum_leaves(forest, fit, 2)
    elif width == 4:
        _sum_leaves(forest, fit, 4)
    else:
        _sum_leaves(forest, fit, 8)
    for leaf in range(LEAVES):
        sums = fit.sums + 3 * width * leaf
        for c in range(width):
            forest.values[fit.tree, leaf, c] = least(most(
                step * (sums[2 * width + c] + sums[c]) / (sums[width + c] + l2), -LONGEST_STEP),
                LONGEST_STEP)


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
    cdef float total = _dot(weights, NULL, n) + <float>1e-30, factor = <float>1 / total
    for slot in range(n):
        weights[slot] *= factor
    factor = max(1 / (_dot(weights, weights, n) + 1e-6), min(sample.time, FEW_ROWS))
    factor = least(factor, total) if ageing else factor
    for slot in range(n):
        weights[slot] *= factor
    memset(shares, 0, 4 * fit.width * sizeof(float))
    for slot in range(n):
        shares[4 * max(classes[slot], 0) + (slot & 3)] += weights[slot]
    for c in range(fit.width):
        fit.prior[c] = _dot(shares + 4 * c, NULL, 4) + CLASS_PRIOR if c < fit.n_classes else 0


cdef inline float _dot(const float* a, const float* b, Py_ssize_t n) noexcept:
    """The sum of `a` if `b` is NULL."""
    cdef float[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t i, lane
    for i in range(n // 8):
        for lane in range(8):
            sums[lane] += a[8 * i + lane] * (b[8 * i + lane] if b else <float>1)
    cdef float total = _total(sums, 8)
    for i in range(n // 8 * 8, n):
        total += a[i] * (b[i] if b else <float>1)
    return total


cdef Py_ssize_t _choose_columns(Forest forest, Column* columns) noexcept:
    """A random share of those that vary. Of very many, those that have been of use come first."""
    cdef Codebook book = forest.book
    cdef Py_ssize_t place, n = 0, varying = 0
    cdef double chance, total = 1e-9
    for place in range(forest.gains.shape[0]):
        varying += _varies(forest, place)
        forest.gains[place] = forest.gains[place] * (1 - 1.0 / TREES) * (forest.gains[place] > 1e-9)
        total += forest.gains[place]
    for place in range(forest.gains.shape[0] if varying else 0):
        chance = min(32 * (forest.gains[place] / total + 1.0 / varying),
                     max(COLUMN_SHARE, 5.0 / varying))
        if n < TREE_COLUMNS and _varies(forest, place) and uniform(place, forest.planted) < chance:
            columns[n] = Column(place, book.sizes[place], book.is_level[place])
            n += 1
    return n


cdef inline bint _varies(Forest forest, Py_ssize_t place) noexcept:
    return forest.book.sizes[place] > 1 or 4 <= forest.book.seen[place] < forest.sample.time


cdef int _search(Forest forest, Fit* fit, Column* columns, Py_ssize_t n_columns,
                 Gradient* gradients) except -1:
    cdef int32_t* slots = <int32_t*>(gradients + DRAWN + 2)
    cdef uint8_t* codes = <uint8_t*>(slots + DRAWN + 2)
    cdef const uint8_t* column
    cdef Split[LEAVES] splits
    cdef Py_ssize_t i, j, n, place
    cdef uint64_t mask
    _draw_rows(forest, fit, slots, gradients)
    n = fit.n_drawn
    cdef uint8_t[TREE_COLUMNS][CODES] cells
    cdef const uint8_t* cell_of
    cdef float least_gain = LEAST_GAIN * (1 if fit.n_classes == 2 else 2)
    for j in range(n_columns):
        column, cell_of = &forest.sample.codes[columns[j].place, 0], cells[j]
        _group_codes(&columns[j], forest.planted, cells[j])
        for i in range(n):
            codes[i * n_columns + j] = cell_of[column[slots[i]]]
    n = grow_tree(columns, n_columns, codes, gradients, n, 1, least_gain, splits) if (
        n_columns) else 0
    forest.sizes[fit.tree] = n
    for i in range(n):
        mask, place = 0, columns[splits[i].column].place
        for j in range(CODES):
            mask |= (splits[i].mask >> cells[splits[i].column][j] & 1) << j
        forest.parents[fit.tree, i], forest.places[fit.tree, i] = splits[i].leaf, place
        forest.masks[fit.tree, i], forest.merits[fit.tree, i] = mask, least(splits[i].gain, 1e30)
        forest.gains[place] += max(forest.merits[fit.tree, i] - NOTABLE_GAIN, 0)
    return 0


cdef void _group_codes(Column* column, int64_t turn, uint8_t* cells) noexcept:
    """Give each code its cell in a histogram. Each tree joins other neighbouring bins."""
    cdef int code, size = column.size, joined = 1 if column.is_level else 1 + size // JOINED
    cdef int shift = <int>(uniform(~column.place, turn) * joined)
    column.size = (size + shift + joined - 1) // joined
    for code in range(CODES):
        cells[code] = column.size if code == MISSING else (
            min(code, max(size - 1, 0)) + shift) // joined


cdef vectorised _draw_rows(Forest forest, Fit* fit, int32_t* slots, Gradient* gradients) noexcept:
    """In proportion to their errors, with the weights that make up for it."""
    cdef Py_ssize_t slot, i, c, d, n = 0, width = fit.width
    cdef uint64_t reached = <uint64_t>(uniform(2, forest.planted) * 65536)
    cdef float* directions = fit.prior + width
    cdef const float* odds
    cdef Gradient along
    cdef float w, chance, total = _dot(fit.errors, NULL, fit.n) + <float>1e-9
    cdef float rate = min(DRAWN, DRAWN_SHARE * fit.n + 200) * (0.75 if width == 2 else 1) / total
    fit.error = total / _dot(fit.prior, NULL, width)
    for slot in range(fit.n):
        reached += <int32_t>(least(fit.errors[slot] * rate, 1) * <float>65536)
        slots[n] = slot
        n = min(reached >> 16, DRAWN)
    fit.n_drawn = n
    _choose_directions(fit, forest.planted, directions)
    for i in range(n):
        slot = slots[i]
        odds, c = &forest.odds[slot, 0], max(fit.classes[slot], 0)
        w = fit.weights[slot] / least(most(fit.errors[slot] * rate, 1e-4), 1)
        if width == 2:
            chance = odds[1] * fit.prior[1] * fit.scales[slot]
            gradients[i] = Gradient([w * (c - chance), 0, 0, w * most(chance - chance * chance, 0)])
            continue
        along = _project(odds, fit.scales[slot], fit, directions, 4) if width == 4 else _project(
            odds, fit.scales[slot], fit, directions, 8)
        for d in range(DIRECTIONS):
            gradients[i].parts[d] = w * (directions[d * width + c] - along.parts[d])
        gradients[i].parts[3] = w * most(<float>1 - along.parts[3], 0)


cdef void _choose_directions(Fit* fit, int64_t turn, float* directions) noexcept:
    """On which the classes' gradients are projected. Four classes fit three without loss."""
    cdef Py_ssize_t c, d
    for d in range(DIRECTIONS):
        for c in range(fit.width):
            directions[d * fit.width + c] = 1 if (
                c in (d, 3) if fit.width <= 4 else uniform(c * DIRECTIONS + d, ~turn) < 0.5) else -1
