"""The combinations of categories that explain recent errors better than chance would.

This is a score test. In a useless cross the errors of each cell cancel; in a useful one they pile
up. A search tries a fixed number of candidates, and the next one carries on where it stopped.
"""
cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ...support.simd cimport vectorised
from ..constants cimport (CANDIDATES, CROSS_CELLS, CROSSES_PER_SEARCH, MAX_ARITY, NOTABLE_ERROR,
                          RESIDUAL_PRIOR, SEARCH_ROWS, SIGNIFICANCE)

from math import comb

cdef enum:
    MOST_LEVELS = 64  # A category with more among the rows is too fine to be crossed.
    SHORTLIST = 16


cdef struct Cell:
    float sums[8]  # N_ERRORS of each
    float squares[8]


cdef list find_crosses(Grid window, list chosen, int64_t turn):
    """New crosses, as sorted tuples of categories. `turn` counts the searches."""
    cdef Search search = Search(window)
    cdef list found = [], usable = [j for j in range(window.width - LEVELS) if search.sizes[j] > 1]
    for j in usable:  # What a category explains alone is no reason to cross it.
        search.gain((j,), True)
    gains = {cross: search.gain(cross, False) for cross in _candidates(usable, chosen, turn)}
    shortlist = sorted([cross for cross in gains if gains[cross]], key=gains.get)[-SHORTLIST:]
    while shortlist and len(found) < CROSSES_PER_SEARCH:
        found.append(shortlist.pop())
        search.gain(found[len(found) - 1], True)
        gains = {cross: search.gain(cross, False) for cross in shortlist}
        shortlist = sorted([cross for cross in gains if gains[cross]], key=gains.get)
    return found


cdef list _candidates(list usable, list chosen, int64_t turn):
    """Pairs, chosen crosses with one category more, and triples; each in turn if there are many."""
    cdef Py_ssize_t n = len(usable)
    cdef list growing = [cross for cross in chosen if len(cross) < MAX_ARITY]
    cdef list crosses = [
        _combination(usable, 2, i) for i in _share(comb(n, 2), CANDIDATES // 3, turn)]
    crosses += [tuple(sorted({*growing[i // n], usable[i % n]}))
                for i in _share(len(growing) * n, CANDIDATES // 3, turn)]
    crosses += [
        _combination(usable, 3, i) for i in _share(comb(n, 3), CANDIDATES - len(crosses), turn)]
    cdef set taken = set(chosen)
    return [cross for cross in dict.fromkeys(crosses) if cross not in taken]


cdef list _share(int64_t count, int64_t most, int64_t turn):
    cdef int64_t i
    return [(turn * most + i) % count for i in range(min(count, most))]


cdef tuple _combination(list items, Py_ssize_t size, int64_t rank):
    """By the combinatorial number system."""
    cdef list members = []
    cdef int64_t top, below, next_below
    while size:
        top, below, next_below = size - 1, 0, 1
        while next_below <= rank:
            top += 1
            below, next_below = next_below, next_below * (top + 1) // (top + 1 - size)
        members.insert(0, items[top])
        rank -= below
        size -= 1
    return tuple(members)


@cython.final
cdef class Search:
    cdef Py_ssize_t n_rows
    cdef float errors[SEARCH_ROWS][N_ERRORS]
    cdef uint8_t codes[MAX_CATEGORIES][SEARCH_ROWS]
    cdef Py_ssize_t sizes[MAX_CATEGORIES]  # the number of codes; 0 if there are too many
    # By combination of codes. They are all zero between candidates.
    cdef Cell cells[CROSS_CELLS]
    cdef int32_t counts[CROSS_CELLS]

    def __cinit__(self, Grid window not None):
        cdef const double* rows[SEARCH_ROWS]
        cdef double[MOST_LEVELS + 1] levels
        cdef Py_ssize_t i, j, code, passed = 0, eligible = 0
        for i in range(window.rows):
            eligible += _is_notable(window.row(i))
        for i in range(window.rows):  # An even choice, since the rows may be sorted.
            passed += SEARCH_ROWS * _is_notable(window.row(i))
            if passed > self.n_rows * max(eligible, SEARCH_ROWS):
                rows[self.n_rows] = window.row(i)
                for j in range(N_ERRORS):
                    self.errors[self.n_rows][j] = window.row(i)[ERRORS + j]
                self.n_rows += 1
        for j in range(window.width - LEVELS):
            for i in range(self.n_rows):
                code, levels[self.sizes[j]] = 0, rows[i][LEVELS + j]
                while levels[code] != rows[i][LEVELS + j]:
                    code += 1
                self.codes[j][i] = code
                self.sizes[j] += code == self.sizes[j]
                if self.sizes[j] > MOST_LEVELS:
                    self.sizes[j] = 0
                    break

    cdef double gain(self, tuple cross, bint take) except -1:
        """How much of the errors a cross explains; 0 unless that is significant.

        With `take`, what it explains is taken out of them.
        """
        cdef int32_t[SEARCH_ROWS] places
        cdef Py_ssize_t j, n_cells = 1
        cdef double gain
        memset(places, 0, sizeof(places))
        for j in cross:
            n_cells *= self.sizes[j]
            if not 0 < n_cells <= CROSS_CELLS:
                return 0
            _refine(places, self.codes[j], self.sizes[j], self.n_rows)
        _test(self, places, take, &gain)
        return gain


cdef inline bint _is_notable(const double* row) noexcept:
    return row[LABEL] and row[ERRORS + (<Py_ssize_t>row[LABEL] - 1) % N_ERRORS] > NOTABLE_ERROR


cdef vectorised _refine(int32_t* places, const uint8_t* codes, int32_t size,
                        Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        places[i] = places[i] * size + codes[i]


cdef vectorised _test(Search search, const int32_t* places, bint take, double* gain) noexcept:
    cdef float[N_ERRORS] row, gains, variances
    cdef int32_t[SEARCH_ROWS + 1] filled
    cdef float scale, pairs, prior = RESIDUAL_PRIOR
    cdef double total = 0, variance = 0
    cdef Py_ssize_t i, k, n_filled = 0
    cdef Cell* cell
    for i in range(search.n_rows):
        cell, filled[n_filled] = &search.cells[places[i]], places[i]
        n_filled += search.counts[places[i]] == 0
        search.counts[places[i]] += 1
        for k in range(N_ERRORS):
            row[k] = search.errors[i][k]
        for k in range(N_ERRORS):
            cell.sums[k] += row[k]
            cell.squares[k] += row[k] * row[k]
    for i in range(search.n_rows if take else 0):
        for k in range(N_ERRORS):
            search.errors[i][k] -= search.cells[places[i]].sums[k] / (search.counts[places[i]] + 1)
    for k in range(N_ERRORS):
        gains[k] = variances[k] = 0
    for i in range(n_filled):
        cell, pairs = &search.cells[filled[i]], 1 - <float>1 / search.counts[filled[i]]
        for k in range(N_ERRORS):
            scale = <float>1 / (cell.squares[k] + prior)
            gains[k] += (cell.sums[k] * cell.sums[k] - cell.squares[k]) * scale
            variances[k] += pairs * (cell.squares[k] * scale) * (cell.squares[k] * scale)
        memset(cell, 0, sizeof(Cell))
        search.counts[filled[i]] = 0
    for k in range(N_ERRORS):
        total += gains[k]
        variance += 4 * variances[k]  # Twice a chi-square's, as an error shows in two classes.
    gain[0] = total if total > SIGNIFICANCE * sqrt(variance) + 1e-3 else 0
