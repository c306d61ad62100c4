"""The search for one tree: best split first, from histograms of the rows' gradients."""
from libc.string cimport memset

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .constants cimport CODES, MISSING

cdef extern from *:
    const float LEAST_CURVATURE "0.1f"  # of a leaf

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
    cdef size_t needed = LEAVES * width * sizeof(Gradient) + 2 * n_rows * sizeof(int32_t)
    if needed > scratch_size:
        scratch, scratch_size = <char*>resized(scratch, needed, 1), needed
    search.rows = <int32_t*>(<Gradient*>scratch + LEAVES * width)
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
        splits[n - 1].leaf, splits[n - 1].place = leaf, columns[nodes[leaf].best.place].place
        splits[n - 1].mask = _true_mask(&columns[nodes[leaf].best.place], nodes[leaf].best.mask)
        _divide(&search, &nodes[leaf], &nodes[n], <Gradient*>scratch + n * width, n_rows)
    return LEAVES - 1


cdef uint64_t _true_mask(const Column* column, uint64_t mask) noexcept:
    return mask & ~(1ULL << column.size) | (mask >> column.size & 1) << MISSING


cdef void _divide(Search* search, Node* old, Node* new, Gradient* room,
                  Py_ssize_t n_rows) noexcept:
    """Only the smaller side is counted: the other is what remains of the parent."""
    cdef Py_ssize_t i, moves, n_moved = 0, stop = old.start
    cdef int32_t row
    cdef int32_t* moved = search.rows + n_rows
    cdef const uint8_t* codes = search.codes + old.best.place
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
    """Bins are tried in their order, with missing values on either side; levels by their means."""
    cdef Gradient total = Gradient([0, 0, 0, 0])
    cdef Gradient[CODES] sorted_cells
    cdef const Gradient* cells
    cdef uint8_t[CODES] order
    cdef Py_ssize_t i, j, n, taken
    cdef float gain = 0
    cdef uint64_t mask
    for i in range(search.offsets[1]):
        total = _plus(total, node.histogram[i])
    node.best.gain = 0
    if node.stop - node.start < 4 or total.parts[3] < 2 * LEAST_CURVATURE:
        return
    for j in range(search.n_columns):
        cells, n = node.histogram + search.offsets[j], search.columns[j].size
        if search.columns[j].is_level:
            n = _sort_levels(cells, n + 1, search.l2, order, sorted_cells)
            if taken := _best_cut(sorted_cells, n, Gradient([0, 0, 0, 0]), total, search.l2, &gain):
                mask = 0
                for i in range(taken):
                    mask |= 1ULL << order[i]
                n = search.columns[j].size
                # An unseen level is scored as missing, and is best taken for a rare one.
                node.best.place = j
                node.best.mask = mask | (mask & (cells[n].parts[3] < <float>1e-3)) << n
            continue
        if taken := _best_cut(cells, n, Gradient([0, 0, 0, 0]), total, search.l2, &gain):
            node.best.place, node.best.mask = j, (1ULL << taken) - 1
        if cells[n].parts[3] > <float>1e-3 and (
                taken := _best_cut(cells, n, cells[n], total, search.l2, &gain)):
            node.best.place, node.best.mask = j, (1ULL << taken) - 1 | 1ULL << n
    node.best.gain = gain - _squares(total.parts[0], total.parts[1], total.parts[2]) / (
        total.parts[3] + search.l2)


cdef inline float _squares(float a, float b, float c) noexcept:
    return a * a + b * b + c * c


cdef inline Py_ssize_t _best_cut(const Gradient* cells, Py_ssize_t n, Gradient side, Gradient total,
                                 float l2, float* best) noexcept:
    """How many cells to add to `side` for a fit that beats `best`; 0 if none does."""
    cdef Gradient[CODES] sums
    cdef float[CODES] fits
    cdef float near, far, top = best[0], least = LEAST_CURVATURE
    cdef Py_ssize_t i, taken = 0
    cdef int beaten = 0
    for i in range(n):
        sums[i] = side = _plus(side, cells[i])
    for i in range(n):
        near, far = sums[i].parts[3], total.parts[3] - sums[i].parts[3]
        fits[i] = (
            _squares(sums[i].parts[0], sums[i].parts[1], sums[i].parts[2]) * (far + l2)
            + _squares(total.parts[0] - sums[i].parts[0], total.parts[1] - sums[i].parts[1],
                       total.parts[2] - sums[i].parts[2]) * (near + l2)
        ) / ((near + l2) * (far + l2))
        fits[i] = fits[i] if (near > least) & (far > least) else 0
        beaten += fits[i] > top
    for i in range(n if beaten else 0):
        if fits[i] > top:
            top, taken = fits[i], i + 1
    best[0] = top
    return taken


cdef inline Py_ssize_t _sort_levels(const Gradient* cells, Py_ssize_t n, float l2, uint8_t* order,
                                    Gradient* sorted_cells) noexcept:
    """Those that have rows, along the direction in which they differ most."""
    cdef float[CODES] keys
    cdef float[DIRECTIONS] spreads = [0, 0, 0]
    cdef float key
    cdef Py_ssize_t i, at, direction = 0, count = 0
    for i in range(n):
        key = <float>1 / (cells[i].parts[3] + l2)
        for at in range(DIRECTIONS):
            spreads[at] += cells[i].parts[at] * cells[i].parts[at] * key
    for at in range(DIRECTIONS):
        direction = at if spreads[at] > spreads[direction] else direction
    for i in range(n):
        if cells[i].parts[3] > <float>1e-3:
            key, at = cells[i].parts[direction] / (cells[i].parts[3] + l2), count
            while at and keys[at - 1] > key:
                keys[at], order[at] = keys[at - 1], order[at - 1]
                at -= 1
            keys[at], order[at] = key, i
            count += 1
    for i in range(count):
        sorted_cells[i] = cells[order[i]]
    return count
