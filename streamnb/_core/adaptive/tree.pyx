"""The search for one tree: best split first, from histograms of the rows' gradients."""
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from ..support.memory cimport resized
from ..support.simd cimport bytewise, vectorised
from .constants cimport CODES

cdef extern from *:
    const float LEAST_CURVATURE "0.1f"  # of a leaf
    const float EMPTY "1e-3f"           # that of a cell without rows, after rounding
    const float L2 "1.0f"               # the penalty on a leaf
    const int TRIALS "12"               # the first splits, which need not beat chance

cdef enum:
    PLACES = 1 << 14  # more than there can be cuts

cdef struct Node:
    int32_t* rows
    int32_t* spare          # room for as many
    Py_ssize_t size
    Gradient* histogram     # for each column and code in turn
    Split best

cdef struct Search:
    const Column* columns
    Py_ssize_t n_columns, n_cells
    const uint16_t* cells   # by row and column
    const Gradient* gradients
    Gradient* sides         # room for two for each cell,
    uint64_t* masks         # for the levels on each,
    float* fits             # and for how well each would fit

# No Python code runs during a search, so all models can share its memory.
cdef char* scratch = NULL
cdef size_t scratch_size = 0


cdef Py_ssize_t grow_tree(const Column* columns, Py_ssize_t n_columns, const uint16_t* cells,
                          const Gradient* gradients, Py_ssize_t n_rows, float least_gain,
                          float chance_gain, Split* splits) except -1:
    """Return the number of splits. The first few are trials, as they may lead to a rule."""
    global scratch, scratch_size
    cdef Search search
    cdef Node[LEAVES] nodes
    cdef float[LEAVES] gains
    cdef Py_ssize_t i, n, leaf
    search.columns, search.n_columns, search.cells = columns, n_columns, cells
    cdef Py_ssize_t width = columns[n_columns - 1].start + columns[n_columns - 1].size + 1
    search.gradients, search.n_cells = gradients, width
    cdef size_t needed = (LEAVES + 4) * width * sizeof(Gradient) + 2 * n_rows * sizeof(int32_t)
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    search.sides = <Gradient*>scratch + LEAVES * width
    search.masks = <uint64_t*>(search.sides + 2 * width)
    search.fits = <float*>(search.sides + 3 * width)
    cdef int32_t* rows = <int32_t*>(search.sides + 4 * width)
    for i in range(n_rows):
        rows[i] = i
    nodes[0].rows, nodes[0].spare, nodes[0].size = rows, rows + n_rows, n_rows
    nodes[0].histogram = <Gradient*>scratch
    _count(&search, &nodes[0])
    _find_split(&search, &nodes[0])
    gains[0] = nodes[0].best.gain
    for n in range(1, LEAVES):
        leaf = _first_best(gains, n)
        if not gains[leaf] > max(least_gain, chance_gain * (n > TRIALS)):
            return n - 1
        splits[n - 1] = nodes[leaf].best
        splits[n - 1].leaf = leaf
        _divide(&search, &nodes[leaf], &nodes[n], <Gradient*>scratch + n * width)
        gains[leaf], gains[n] = nodes[leaf].best.gain, nodes[n].best.gain
    return LEAVES - 1


cdef void _divide(Search* search, Node* old, Node* new, Gradient* room) noexcept:
    """Only the smaller side is counted: the other is what remains of the parent."""
    _part_rows(search, old, new)
    cdef Node* small = new if new.size < old.size else old
    cdef Node* large = old if small == new else new
    large.histogram, small.histogram = old.histogram, room
    _count(search, small)
    _subtract(<float*>large.histogram, <float*>room, 4 * search.n_cells)
    _find_split(search, old)
    _find_split(search, new)


cdef bytewise _part_rows(const Search* search, Node* old, Node* new) noexcept:
    """They fill the spare room from both ends."""
    cdef Node parent = old[0]
    cdef const uint16_t* cells = search.cells + parent.best.column
    cdef Py_ssize_t stride = search.n_columns, start = search.columns[parent.best.column].start
    cdef Py_ssize_t i, moves, low = 0, high = parent.size - 1
    cdef int32_t row
    for i in range(parent.size):
        row = parent.spare[low] = parent.spare[high] = parent.rows[i]
        moves = parent.best.mask >> cells[row * stride] - start & 1
        low, high = low + 1 - moves, high - moves
    old.rows, old.spare, old.size = parent.spare, parent.rows, low
    new.rows, new.spare, new.size = parent.spare + low, parent.rows + low, parent.size - low


cdef vectorised _subtract(float* values, const float* taken, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] -= taken[i]


cdef inline Gradient _plus(Gradient a, Gradient b) noexcept:
    cdef Py_ssize_t i
    for i in range(4):
        a.parts[i] += b.parts[i]
    return a


cdef void _count(const Search* search, Node* node) noexcept:
    cdef Py_ssize_t i, k, n_columns = search.n_columns
    cdef const uint16_t* table = search.cells
    cdef const uint16_t* cells
    cdef const int32_t* rows = node.rows
    cdef const Gradient* gradients = search.gradients
    cdef Gradient gradient
    cdef Gradient* histogram = node.histogram
    memset(histogram, 0, search.n_cells * sizeof(Gradient))
    for i in range(node.size):
        cells, gradient = table + rows[i] * n_columns, gradients[rows[i]]
        for _ in range(n_columns // 4):
            for k in range(4):
                histogram[cells[k]] = _plus(histogram[cells[k]], gradient)
            cells += 4
        for k in range(n_columns % 4):
            histogram[cells[k]] = _plus(histogram[cells[k]], gradient)


cdef vectorised _find_split(const Search* search, Node* node) noexcept:
    """Bins are tried in their order, with missing values on either side; levels by their means.

    One side of every cut is listed first, so that all columns' cuts are judged in one loop.
    """
    cdef Gradient side, total = Gradient([0, 0, 0, 0])
    cdef Gradient* sides = search.sides
    cdef const Gradient* cells
    cdef int32_t[TREE_COLUMNS] starts
    cdef Py_ssize_t i, j, size, n = 0
    for i in range(search.columns[0].size + 1):
        total = _plus(total, node.histogram[i])
    node.best.gain = 0
    if node.size < 4 or total.parts[3] < 2 * LEAST_CURVATURE:
        return
    for j in range(search.n_columns):
        cells, size = node.histogram + search.columns[j].start, search.columns[j].size
        side, starts[j] = Gradient([0, 0, 0, 0]), n
        if search.columns[j].is_level:
            n += _list_levels(cells, size + 1, sides + n, search.masks + n)
            continue
        for i in range(size):
            sides[n + i] = side = _plus(side, cells[i])
        n += size
        if cells[size].parts[3] > EMPTY:
            for i in range(size):
                sides[n + i] = _plus(sides[n - size + i], cells[size])
            n += size
    i = _best_side(sides, n, total, search.fits)
    if i < 0:
        return
    node.best.gain = search.fits[i] - _squares(total.parts[0], total.parts[1], total.parts[2]) / (
        total.parts[3] + L2)
    j = search.n_columns - 1
    while starts[j] > i:
        j -= 1
    node.best.column, size, n = j, search.columns[j].size, i - starts[j]
    node.best.mask = (2ULL << n % size) - 1 | <uint64_t>(n >= size) << size
    if search.columns[j].is_level:
        node.best.mask = search.masks[i]
        # An unseen level is scored as missing, and is best taken for a rare one.
        cells = node.histogram + search.columns[j].start
        node.best.mask |= (node.best.mask & (cells[size].parts[3] <= EMPTY)) << size


cdef inline float _squares(float a, float b, float c) noexcept:
    return a * a + b * b + c * c


cdef inline Py_ssize_t _best_side(const Gradient* sides, Py_ssize_t n, Gradient total,
                                  float* fits) noexcept:
    """-1 if there is none."""
    cdef float near, far, fit
    cdef Py_ssize_t i
    for i in range(n):
        near, far = sides[i].parts[3], total.parts[3] - sides[i].parts[3]
        fit = (
            _squares(sides[i].parts[0], sides[i].parts[1], sides[i].parts[2]) * (far + L2)
            + _squares(total.parts[0] - sides[i].parts[0], total.parts[1] - sides[i].parts[1],
                       total.parts[2] - sides[i].parts[2]) * (near + L2)
        ) / ((near + L2) * (far + L2))
        fits[i] = fit if (near > LEAST_CURVATURE) & (far > LEAST_CURVATURE) else 0
    i = _first_best(fits, n)
    return i if n and fits[i] else -1


cdef inline Py_ssize_t _first_best(const float* values, int32_t n) noexcept:
    """To within 0.2%. Positive floats are in the order of their bits, and the last hold places."""
    cdef int32_t i, bits, top = PLACES - 1
    for i in range(n):
        memcpy(&bits, values + i, 4)
        top = max(top, (bits | PLACES - 1) - i)
    return PLACES - 1 - top % PLACES


cdef inline Py_ssize_t _list_levels(const Gradient* cells, Py_ssize_t n, Gradient* sides,
                                    uint64_t* masks) noexcept:
    """The cuts of the levels that have rows: all there are of four, or those along their order."""
    cdef uint8_t[CODES] filled, order
    cdef Py_ssize_t i, k, count = 0
    for i in range(n):
        filled[count] = i
        count += cells[i].parts[3] > EMPTY
    if count <= 4:
        n = 0
        for i in range(count - 1):
            sides[n], masks[n] = cells[filled[i]], 1ULL << filled[i]
            for k in range(n):
                sides[n + 1 + k], masks[n + 1 + k] = _plus(sides[k], sides[n]), masks[k] | masks[n]
            n = 2 * n + 1
        return n
    _sort_levels(cells, filled, count, order)
    sides[0], masks[0] = cells[order[0]], 1ULL << order[0]
    for i in range(1, count - 1):
        sides[i], masks[i] = _plus(sides[i - 1], cells[order[i]]), masks[i - 1] | 1ULL << order[i]
    return count - 1


cdef inline void _sort_levels(const Gradient* cells, const uint8_t* filled, Py_ssize_t count,
                              uint8_t* order) noexcept:
    """Along the direction in which they differ most."""
    cdef float[CODES] keys
    cdef Gradient spreads = Gradient([0, 0, 0, 0])
    cdef float scale
    cdef Py_ssize_t i, k, rank, direction = 0
    for i in range(count):
        scale = keys[i] = <float>1 / (cells[filled[i]].parts[3] + L2)
        for k in range(4):
            spreads.parts[k] += cells[filled[i]].parts[k] * cells[filled[i]].parts[k] * scale
    for k in range(DIRECTIONS):
        direction = k if spreads.parts[k] > spreads.parts[direction] else direction
    for i in range(count):
        keys[i] *= cells[filled[i]].parts[direction]
        order[i] = filled[i]
    for i in range(count):
        rank = 0
        for k in range(count):
            rank += (keys[k] < keys[i]) | (keys[k] == keys[i]) & (k < i)
        order[rank] = filled[i]
