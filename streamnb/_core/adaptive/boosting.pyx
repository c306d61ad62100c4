"""The fitting of the forest's trees to the sample.

The oldest tree is taken out, and a new one is fitted to what the others get wrong. So the forest
never grows, and follows a change. The sample's rows keep their leaves and odds between trees.
"""
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from ..support.memory cimport resized
from ..support.simd cimport bytewise, vectorised
from .codebook cimport Codebook
from .constants cimport CLASS_PRIOR, CODES, MISSING
from .fingerprint cimport uniform
from .floats cimport WIDTH, Floats, Part, exp_of, least, most, spread, sum_of
from .forest cimport LONGEST_STEP, TREES
from .sample cimport Sample
from .tree cimport DIRECTIONS, LEAVES, TREE_COLUMNS, Column, Gradient, Split, grow_tree

import numpy as np

from .arrays import grow

cdef extern from *:
    const int DRAWN "6000"            # rows that a tree is searched on, at most,
    const double DRAWN_SHARE "0.6"    # and their share of the sample
    const int JOINED "128"            # with each so many bins in 8 columns, a cell has one more
    const double COLUMN_SHARE "0.5"   # of those that a tree sees; more if there are few
    const double LEAST_GAIN "0.7"     # of a split between two classes; twice that among more
    const double NOTABLE_GAIN "4.0"   # beyond which a split shows that its feature matters
    const double STEP "0.15"          # of Newton's
    const double NOISE_PENALTY "25.0"  # how a leaf's L2 penalty grows with the mean error
    const double FEW_ROWS "2048.0"    # up to which the copies of a row count in full

cdef enum:
    SURE = 1 << 16  # a chance of 1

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
    cdef Column[TREE_COLUMNS] columns
    fit.tree = forest.planted % TREES
    if fit.tree >= forest.sizes.shape[0]:
        grow(forest, "tree", min(2 * fit.tree + 8, TREES))
        forest.derive()
    fit.n, fit.width, fit.n_classes = forest.sample.size, forest.odds.shape[1], n_classes
    cdef Py_ssize_t n_columns = _choose_columns(forest, columns)
    cdef size_t floats = 3 * fit.n + fit.width * (1 + DIRECTIONS + 3 * LEAVES)
    cdef size_t needed = (floats + fit.n + 1) * sizeof(float) + DRAWN * (
        sizeof(Gradient) + n_columns * sizeof(uint16_t))
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    fit.scales, fit.classes = <float*>scratch, &forest.sample.classes[0]
    fit.weights = fit.scales + fit.n
    fit.errors, fit.sums = fit.weights + fit.n, fit.weights + 2 * fit.n
    fit.prior = fit.sums + 3 * LEAVES * fit.width
    _weigh_rows(forest.sample, &fit)
    _exchange_trees(forest, &fit)
    forest.planted += 1
    _search(forest, &fit, columns, n_columns, <Gradient*>(<float*>scratch + floats))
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


cdef inline Gradient _project(const Part* odds, float scale, const Fit* fit,
                              Py_ssize_t width) noexcept:
    """A row's probabilities along each direction, and the sum of their squares."""
    cdef Py_ssize_t i, parts = width * sizeof(float) // sizeof(Part)
    cdef const Part* prior = <Part*>fit.prior
    cdef const Part* directions = prior + parts
    cdef Part chance = odds[0] * prior[0] * scale
    cdef Part first = chance * directions[0], second = chance * directions[parts]
    cdef Part third = chance * directions[2 * parts], squares = chance * chance
    for i in range(1, parts):
        chance = odds[i] * prior[i] * scale
        first += chance * directions[i]
        second += chance * directions[parts + i]
        third += chance * directions[2 * parts + i]
        squares += chance * chance
    return Gradient([sum_of(first), sum_of(second), sum_of(third), sum_of(squares)])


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
    for leaf in range(LEAVES):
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
    cdef Floats sums = spread(0)
    cdef Py_ssize_t i
    for i in range(n // WIDTH):
        sums += (<Floats*>a)[i] * (<Floats*>b)[i] if b else (<Floats*>a)[i]
    cdef float total = sum_of(sums)
    for i in range(n // WIDTH * WIDTH, n):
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
                     max(COLUMN_SHARE, min(14.0 / varying, 0.8), 5.0 / varying))
        if n < TREE_COLUMNS and _varies(forest, place) and uniform(place, forest.planted) < chance:
            columns[n] = Column(place, 0, book.sizes[place], book.is_level[place])
            n += 1
    return n


cdef inline bint _varies(Forest forest, Py_ssize_t place) noexcept:
    return forest.book.sizes[place] > 1 or 4 <= forest.book.seen[place] < forest.sample.time


cdef int _search(Forest forest, Fit* fit, Column* columns, Py_ssize_t n_columns,
                 Gradient* gradients) except -1:
    cdef int32_t* slots = <int32_t*>(gradients + DRAWN)
    cdef uint16_t* table = <uint16_t*>(slots + fit.n + 1)
    cdef const uint8_t* codes[TREE_COLUMNS]
    cdef Split[LEAVES] splits
    cdef Py_ssize_t i, j, n, place
    cdef uint64_t mask
    cdef Column column
    _draw_rows(forest, fit, slots, gradients)
    n = fit.n_drawn
    cdef uint16_t[TREE_COLUMNS][CODES] cells
    cdef float least_gain = LEAST_GAIN * (1 if fit.n_classes == 2 else 2)
    for j in range(n_columns):
        codes[j] = &forest.sample.codes[columns[j].place, 0]
        columns[j].start = columns[j - 1].start + columns[j - 1].size + 1 if j else 0
        _group_codes(&columns[j], n_columns, forest.planted, cells[j])
    for j in range(n_columns // 4):
        _look_up(codes + 4 * j, cells + 4 * j, 4, slots, n, table + 4 * j, n_columns)
    for j in range(n_columns // 4 * 4, n_columns):
        _look_up(codes + j, cells + j, 1, slots, n, table + j, n_columns)
    n = grow_tree(columns, n_columns, table, gradients, n, least_gain,
                  _chance_gain(fit, slots, gradients), splits) if n_columns else 0
    forest.sizes[fit.tree] = n
    for i in range(n):
        mask, column = 0, columns[splits[i].column]
        place = column.place
        for j in range(CODES):
            mask |= (splits[i].mask >> cells[splits[i].column][j] - column.start & 1) << j
        forest.parents[fit.tree, i], forest.places[fit.tree, i] = splits[i].leaf, place
        forest.masks[fit.tree, i], forest.merits[fit.tree, i] = mask, least(splits[i].gain, 1e30)
        forest.gains[place] += max(forest.merits[fit.tree, i] - NOTABLE_GAIN, 0)
    return 0


cdef float _chance_gain(const Fit* fit, const int32_t* slots, const Gradient* gradients) noexcept:
    """What a useless split gains. It is more where the labels are noisy, or few rows are drawn."""
    cdef float squares = 0, curvature = 1
    cdef const float* parts
    cdef Py_ssize_t i
    for i in range(fit.n_drawn):
        parts = gradients[i].parts
        squares += (parts[0] ** 2 + parts[1] ** 2 + parts[2] ** 2) / most(fit.weights[slots[i]], 1)
        curvature += parts[3]
    return squares / curvature * (2 if fit.n_classes == 2 else 1)


cdef inline void _look_up(const uint8_t** codes, uint16_t[CODES]* cells, Py_ssize_t count,
                          const int32_t* slots, Py_ssize_t n, uint16_t* table,
                          Py_ssize_t stride) noexcept:
    """The cells that the drawn rows have in a few columns."""
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(count):
            table[i * stride + j] = cells[j][codes[j][slots[i]]]


cdef void _group_codes(Column* column, int n_columns, int64_t turn, uint16_t* cells) noexcept:
    """Give each code its cell in a histogram. Each tree joins other neighbouring bins."""
    cdef int code, size = column.size
    cdef int joined = 1 if column.is_level else 1 + size * min(n_columns, 8) // JOINED
    cdef int shift = <int>(uniform(~column.place, turn) * joined)
    column.size = (size + shift + joined - 1) // joined
    cdef uint16_t start = column.start, share = (1 << 12) // joined + 1
    for code in range(CODES):
        cells[code] = start + ((min(code, size - 1) + shift) * share >> 12)
    cells[MISSING] = column.start + column.size


cdef vectorised _draw_rows(Forest forest, Fit* fit, int32_t* slots, Gradient* gradients) noexcept:
    """In proportion to their errors, with the weights that make up for it."""
    cdef Py_ssize_t slot, i, c, n = 0, width = fit.width
    cdef int64_t reached = <int64_t>(uniform(2, forest.planted) * SURE)
    cdef const float* directions = fit.prior + width
    cdef const float* odds = &forest.odds[0, 0]
    cdef int32_t* chances = <int32_t*>fit.errors
    cdef Gradient along
    cdef float w, chance, total = _dot(fit.errors, NULL, fit.n) + <float>1e-9
    cdef float rate = min(DRAWN, DRAWN_SHARE * fit.n + 200) * (0.75 if width == 2 else 1) / total
    fit.error = total / _dot(fit.prior, NULL, width)
    _choose_directions(fit, forest.planted, fit.prior + width)
    cdef Fit own = fit[0]
    for slot in range(own.n):
        slots[slot] = <int32_t>(least(own.errors[slot] * rate, 1) * <float>SURE)
    memcpy(chances, slots, own.n * sizeof(int32_t))
    for slot in range(own.n):
        reached += chances[slot]
        slots[n] = slot
        n = <uint64_t>reached // SURE
    fit.n_drawn = n = min(n, DRAWN)
    for i in range(n):
        slot = slots[i]
        c, w = max(own.classes[slot], 0), own.weights[slot] * SURE / max(chances[slot], 6)
        if width == 2:
            chance = odds[2 * slot + 1] * own.prior[1] * own.scales[slot]
            gradients[i] = Gradient([w * (c - chance), 0, 0, w * most(chance - chance * chance, 0)])
            continue
        if width == 4:
            along = _project(odds + slot * 4, own.scales[slot], &own, 4)
        else:
            along = _project(<const Floats*>(odds + slot * width), own.scales[slot], &own, width)
        gradients[i] = Gradient([
            w * (directions[c] - along.parts[0]), w * (directions[width + c] - along.parts[1]),
            w * (directions[2 * width + c] - along.parts[2]),
            w * most(<float>1 - along.parts[3], 0)])


cdef void _choose_directions(Fit* fit, int64_t turn, float* directions) noexcept:
    """On which the classes' gradients are projected. Four classes fit three without loss."""
    cdef Py_ssize_t c, d
    for d in range(DIRECTIONS):
        for c in range(fit.width):
            directions[d * fit.width + c] = 1 if (
                c in (d, 3) if fit.width <= 4 else uniform(c * DIRECTIONS + d, ~turn) < 0.5) else -1
