"""A new tree's splits. They are searched on a random part of the sample's rows and columns."""
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .codebook cimport Codebook
from .constants cimport CODES, MISSING
from .fingerprint cimport uniform
from .floats cimport Part, least, most
from .forest cimport TREES
from .tree cimport DIRECTIONS, LEAVES, TREE_COLUMNS, Column, Gradient, Split, grow_tree

cdef extern from *:
    const int DRAWN "6000"            # rows that a tree is searched on, at most,
    const double DRAWN_SHARE "0.6"    # and their share of the sample
    const int JOINED "128"            # bins times columns (up to 8), per further bin in a cell
    const double COLUMN_SHARE "0.3"   # that a tree sees, unless there are few or very many
    const double LEAST_GAIN "0.7"     # of a split between two classes; twice that among more
    const double NOTABLE_GAIN "4.0"   # beyond which a split shows that its feature matters

cdef enum:
    SURE = 1 << 16  # a chance of 1

# No Python code runs meanwhile, so all models can share this memory.
cdef char* scratch = NULL
cdef size_t scratch_size = 0


cdef int choose_splits(Forest forest, Fit* fit) except -1:
    """Those of `fit.tree`, which now counts as planted."""
    global scratch, scratch_size
    cdef Column[TREE_COLUMNS] columns
    cdef Py_ssize_t n_columns = _choose_columns(forest, columns)
    cdef size_t needed = (fit.n + 1) * sizeof(int32_t) + DRAWN * (
        sizeof(Gradient) + n_columns * sizeof(uint16_t))
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    forest.planted += 1
    cdef Gradient* gradients = <Gradient*>scratch
    cdef int32_t* slots = <int32_t*>(gradients + DRAWN)
    cdef uint16_t* table = <uint16_t*>(slots + fit.n + 1)
    cdef const uint8_t* codes[TREE_COLUMNS]
    cdef Split[LEAVES] splits
    cdef Py_ssize_t i, j, n, place
    _draw_rows(forest, fit, slots, gradients, &n)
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
                  _chance_gain(fit, slots, gradients, n), splits) if n_columns else 0
    forest.sizes[fit.tree] = n
    for i in range(n):
        place, j = columns[splits[i].column].place, splits[i].column
        _spread_mask(splits[i].mask, cells[j], columns[j].start, &forest.masks[fit.tree, i])
        forest.parents[fit.tree, i], forest.places[fit.tree, i] = splits[i].leaf, place
        forest.merits[fit.tree, i] = least(splits[i].gain, 1e30)
        forest.gains[place] += max(forest.merits[fit.tree, i] - NOTABLE_GAIN, 0)
    return 0


cdef vectorised _spread_mask(uint64_t of_cells, const uint16_t* cells, uint64_t start,
                             uint64_t* of_codes) noexcept:
    cdef uint64_t code, mask = 0
    for code in range(CODES):
        mask |= (of_cells >> cells[code] - start & 1) << code
    of_codes[0] = mask


cdef Py_ssize_t _choose_columns(Forest forest, Column* columns) noexcept:
    """A random share of those that vary, in which those that have been of use are likelier."""
    cdef Codebook book = forest.book
    cdef Py_ssize_t place, n = 0, varying = 0
    cdef double chance, use, total = 1e-9
    for place in range(forest.gains.shape[0]):
        varying += _varies(forest, place)
        forest.gains[place] = forest.gains[place] * (1 - 1.0 / TREES) * (forest.gains[place] > 1e-9)
        total += forest.gains[place]
    for place in range(forest.gains.shape[0] if varying else 0):
        use = forest.gains[place] / total
        chance = max(min(max(14.0 / varying, 10 * use), 0.8), 5.0 / varying)
        chance = max(chance, min(32 * (use + 1.0 / varying), COLUMN_SHARE))
        if n < TREE_COLUMNS and _varies(forest, place) and uniform(place, forest.planted) < chance:
            columns[n] = Column(place, 0, book.sizes[place], book.is_level[place])
            n += 1
    return n


cdef inline bint _varies(Forest forest, Py_ssize_t place) noexcept:
    return forest.book.sizes[place] > 1 or 4 <= forest.book.seen[place] < forest.sample.time


cdef float _chance_gain(const Fit* fit, const int32_t* slots, const Gradient* gradients,
                        Py_ssize_t n) noexcept:
    """What a useless split gains. It is more where the labels are noisy, or few rows are drawn."""
    cdef float squares = 0, curvature = 1
    cdef const float* parts
    cdef Py_ssize_t i
    for i in range(n):
        parts = <const float*>&gradients[i]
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


cdef vectorised _draw_rows(Forest forest, Fit* fit, int32_t* slots, Gradient* gradients,
                           Py_ssize_t* n_drawn) noexcept:
    """In proportion to their errors, with the weights that make up for it."""
    cdef Py_ssize_t slot, i, c, n = 0, width = fit.width
    cdef int64_t reached = <int64_t>(uniform(2, forest.planted) * SURE)
    cdef const float* directions = fit.prior + width
    cdef const float* odds = &forest.odds[0, 0]
    cdef int32_t* chances = <int32_t*>fit.errors
    cdef Gradient along
    cdef float w, chance, total = dot(fit.errors, NULL, fit.n) + <float>1e-9
    cdef float rate = min(DRAWN, DRAWN_SHARE * fit.n + 200) * (0.75 if width == 2 else 1) / total
    fit.error = total / dot(fit.prior, NULL, width)
    _choose_directions(fit, forest.planted, fit.prior + width)
    cdef Fit own = fit[0]
    for slot in range(own.n):
        slots[slot] = <int32_t>(least(own.errors[slot] * rate, 1) * <float>SURE)
    memcpy(chances, slots, own.n * sizeof(int32_t))
    for slot in range(own.n):
        reached += chances[slot]
        slots[n] = slot
        n = <uint64_t>reached // SURE
    n_drawn[0] = n = min(n, DRAWN)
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


cdef void _choose_directions(Fit* fit, int64_t turn, float* directions) noexcept:
    """On which the classes' gradients are projected. Four classes fit three without loss."""
    cdef Py_ssize_t c, d
    for d in range(DIRECTIONS):
        for c in range(fit.width):
            directions[d * fit.width + c] = 1 if (
                c in (d, 3) if fit.width <= 4 else uniform(c * DIRECTIONS + d, ~turn) < 0.5) else -1
