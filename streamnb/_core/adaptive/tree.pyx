"""The search for one tree: best split first, from histograms of the rows' gradients."""
from libc.string cimport memcpy, memset

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .constants cimport CODES

cdef extern from *:
    const float LEAST_CURVATURE "0.1f"  # of a leaf
    const float EMPTY "1e-3f"           # that of a cell without rows, after rounding

cdef struct Node:
    Py_ssize_t start, stop  # of its rows
    Gradient* histogram     # for each column and code in turn
    Split best

cdef struct Search:
    const Column* columns
    Py_ssize_t n_columns
    int32_t offsets[TREE_COLUMNS + 1]
    const uint8_t* codes    # by row and column
    const Gradient* gradients
    int32_t* rows           # each node's are together
    Gradient* sides         # room for two for each cell,
    float* fits             # and for how well each would fit
    float l2

# No Python code runs during a search, so all models can share its memory.
cdef char* scratch = NULL
cdef size_t scratch_size = 0


cdef Py_ssize_t grow_tree(const Column* columns, Py_ssize_t n_columns, const uint8_t* codes,
                          const Gradient* gradients, Py_ssize_t n_rows, float l2, float least_gain,
                          Split* splits) except -1:
    """Return the number of splits."""
    global scratch, scratch_size
    cdef Search search
    cdef Node[LEAVES] nodes
    cdef Py_ssize_t i, n, leaf
    search.columns, search.n_columns, search.codes = columns, n_columns, codes
    search.gradients, search.l2, search.offsets[0] = gradients, l2, 0
    for i in range(n_columns):
        search.offsets[i + 1] = search.offsets[i] + columns[i].size + 1
    cdef Py_ssize_t width = search.offsets[n_columns]
    cdef size_t needed = (LEAVES + 3) * width * sizeof(Gradient) + 2 * n_rows * sizeof(int32_t)
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    search.sides = <Gradient*>scratch + LEAVES * width
    search.fits = <float*>(search.sides + 2 * width)
    search.rows = <int32_t*>(search.sides + 3 * width)
    for i in range(n_rows):
        search.rows[i] = i
    nodes[0].start, nodes[0].stop, nodes[0].histogram = 0, n_rows, <Gradient*>scratch
    _count(&search, &nodes[0])
    _find_split(&search, &nodes[0])
    for n in range(1, LEAVES):
        leaf = 0
        for i in range(n):
            leaf = i if nodes[i].best.gain > nodes[leaf].best.gain else leaf
        if not nodes[leaf].best.gain > least_gain:
            return n - 1
        splits[n - 1] = nodes[leaf].best
        splits[n - 1].leaf = leaf
        _divide(&search, &nodes[leaf], &nodes[n], <Gradient*>scratch + n * width, n_rows)
    return LEAVES - 1


cdef void _divide(Search* search, Node* old, Node* new, Gradient* room,
                  Py_ssize_t n_rows) noexcept:
    """Only the smaller side is counted: the other is what remains of the parent."""
    cdef Py_ssize_t i, moves, n_moved = 0, stop = old.start
    cdef int32_t row
    cdef int32_t* moved = search.rows + n_rows
    cdef const uint8_t* codes = search.codes + old.best.column
    for i in range(old.start, old.stop):
        row = search.rows[i]
        moves = old.best.mask >> codes[row * search.n_columns] & 1
        search.rows[stop] = moved[n_moved] = row
        stop, n_moved = stop + 1 - moves, n_moved + moves
    for i in range(n_moved):
        search.rows[stop + i] = moved[i]
    new.start, new.stop, old.stop = stop, old.stop, stop
    cdef Node* small = new if n_moved < stop - old.start else old
    cdef Node* large = old if small == new else new
    large.histogram, small.histogram = old.histogram, room
    _count(search, small)
    _subtract(<float*>large.histogram, <float*>room, 4 * search.offsets[search.n_columns])
    _find_split(search, old)
    _find_split(search, new)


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
    cdef Py_ssize_t i, j, n_columns = search.n_columns
    cdef const uint8_t* codes
    cdef Gradient gradient
    cdef Gradient* cell
    cdef Gradient* histogram = node.histogram
    memset(histogram, 0, search.offsets[n_columns] * sizeof(Gradient))
    for i in range(node.start, node.stop):
        codes = search.codes + search.rows[i] * n_columns
        gradient = search.gradients[search.rows[i]]
        for j in range(n_columns):
            cell = histogram + search.offsets[j] + codes[j]
            cell[0] = _plus(cell[0], gradient)


cdef vectorised _find_split(const Search* search, Node* node) noexcept:
    """Bins are tried in their order, with missing values on either side; levels by their means.

    One side of every cut is listed first, so that all columns' cuts are judged in one loop.
    """
    cdef Gradient side, total = Gradient([0, 0, 0, 0])
    cdef Gradient* sides = search.sides
    cdef const Gradient* cells
    cdef int32_t[TREE_COLUMNS] starts
    cdef uint8_t[TREE_COLUMNS][CODES] orders
    cdef Py_ssize_t i, j, size, n = 0
    for i in range(search.offsets[1]):
        total = _plus(total, node.histogram[i])
    node.best.gain = 0
    if node.stop - node.start < 4 or total.parts[3] < 2 * LEAST_CURVATURE:
        return
    for j in range(search.n_columns):
        cells, size, starts[j] = node.histogram + search.offsets[j], search.columns[j].size, n
        side = Gradient([0, 0, 0, 0])
        if search.columns[j].is_level:
            for i in range(_sort_levels(cells, size + 1, search.l2, orders[j]) - 1):
                sides[n] = side = _plus(side, cells[orders[j][i]])
                n += 1
            continue
        for i in range(size):
            sides[n + i] = side = _plus(side, cells[i])
        n += size
        if cells[size].parts[3] > EMPTY:
            for i in range(size):
                sides[n + i] = _plus(sides[n - size + i], cells[size])
            n += size
    i = _best_side(sides, n, total, search.l2, search.fits)
    if i < 0:
        return
    node.best.gain = search.fits[i] - _squares(total.parts[0], total.parts[1], total.parts[2]) / (
        total.parts[3] + search.l2)
    j = search.n_columns - 1
    while starts[j] > i:
        j -= 1
    node.best.column, size, n = j, search.columns[j].size, i - starts[j]
    node.best.mask = (2ULL << n % size) - 1 | <uint64_t>(n >= size) << size
    if search.columns[j].is_level:
        node.best.mask = 0
        for i in range(n + 1):
            node.best.mask |= 1ULL << orders[j][i]
        # An unseen level is scored as missing, and is best taken for a rare one.
        cells = node.histogram + search.offsets[j]
        node.best.mask |= (node.best.mask & (cells[size].parts[3] <= EMPTY)) << size


cdef inline float _squares(float a, float b, float c) noexcept:
    return a * a + b * b + c * c


cdef inline Py_ssize_t _best_side(const Gradient* sides, Py_ssize_t n, Gradient total, float l2,
                                  float* fits) noexcept:
    """-1 if there is none. Positive floats are in the order of their bits, which are quicker."""
    cdef float near, far, fit
    cdef int32_t bits, top = 0
    cdef Py_ssize_t i
    for i in range(n):
        near, far = sides[i].parts[3], total.parts[3] - sides[i].parts[3]
        fit = (
            _squares(sides[i].parts[0], sides[i].parts[1], sides[i].parts[2]) * (far + l2)
            + _squares(total.parts[0] - sides[i].parts[0], total.parts[1] - sides[i].parts[1],
                       total.parts[2] - sides[i].parts[2]) * (near + l2)
        ) / ((near + l2) * (far + l2))
        fits[i] = fit = fit if (near > LEAST_CURVATURE) & (far > LEAST_CURVATURE) else 0
        memcpy(&bits, &fit, 4)
        top = max(top, bits)
    cdef int32_t at, best = <int32_t>n
    for at in range(<int32_t>n):
        memcpy(&bits, fits + at, 4)
        best = min(best, at if bits == top else <int32_t>n)
    return best if top else -1


cdef inline Py_ssize_t _sort_levels(const Gradient* cells, Py_ssize_t n, float l2,
                                    uint8_t* order) noexcept:
    """Those that have rows, along the direction in which they differ most. Return their number."""
    cdef float[CODES] keys
    cdef uint8_t[CODES] filled
    cdef Gradient spreads = Gradient([0, 0, 0, 0])
    cdef float scale
    cdef Py_ssize_t i, k, rank, direction = 0, count = 0
    for i in range(n):
        filled[count] = i
        count += cells[i].parts[3] > EMPTY
    for i in range(count):
        scale = keys[i] = <float>1 / (cells[filled[i]].parts[3] + l2)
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
    return count
