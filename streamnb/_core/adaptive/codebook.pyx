"""The code of a value: one of a number's quantile bins, or one of a category's common levels.

A code stands for several rows, so that codes alone give no one's row away.
"""
cimport cython
from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from .constants cimport CODES, MISSING, RARE

from .arrays import Field

cdef extern from *:
    const int FEWEST_ROWS "4"      # with a code
    const double FAR "4.0"         # spreads
    const int CHECKED_ROWS "256"   # the latest, which must fit the codes
    const int LONGEST_GAP "16384"  # values between reviews


@cython.final
cdef class Codebook:
    STATE = {
        "is_level": Field(("feature",), "u1"),
        "sizes": Field(("feature",), "<i4", 1, MISSING, 1),
        "edges": Field(("feature", CODES), "<f8", -1e101, INFINITY, INFINITY),
        "centres": Field(("feature", CODES), "<f8", -1e101, 1e101),
        "origins": Field(("feature",), "<f8", -1e101, 1e101),
        "scales": Field(("feature",), "<f8", 0, 1e101),
        "seen": Field(("feature",), "<i8", 0, 2**61),
        "reviewed": Field(("feature",), "<i8", 0, 2**61),
        "moved": Field(("feature",), "<i8", 0, 2**61),
        "strays": Field(("feature",), "<i8", 0, 2**61),
        "due": Field(("feature",), "<i8", 0, 2**62),
    }

    cdef uint8_t code(self, Py_ssize_t place, double value) noexcept:
        return _code(self, place, value)

    cdef void encode_column(self, Py_ssize_t place, Sample sample) noexcept:
        cdef const double* values = &sample.values[place, 0]
        cdef uint8_t* codes = &sample.codes[place, 0]
        cdef Py_ssize_t slot
        for slot in range(sample.size):
            codes[slot] = _code(self, place, values[slot]) if (
                values[slot] == values[slot]) else MISSING

    cdef void encode(self, Row row) noexcept nogil:
        cdef Py_ssize_t i, place
        for i in range(row.size):
            place = row.places[i]
            row.codes[place] = _code(self, place, row.values[place])

    cdef bint needs_review(self, Py_ssize_t place, double value, Sample sample,
                           const int32_t* slots, Py_ssize_t n_slots) noexcept:
        """After a value was learned. Reviews come at growing gaps, and when values have moved.

        `slots` are some of the sample's, and end with the latest.
        """
        cdef int64_t seen = self.seen[place], gap = seen - self.reviewed[place]
        if not (self.is_level[place] or self.scales[place]) and gap > seen // 1024 and (
                abs(value - self.origins[place]) > 1e-90):
            return True
        self.strays[place] += FAR < self.scales[place] * max(
            value - self.centres[place, self.sizes[place] - 1], self.centres[place, 0] - value)
        if self.strays[place] >= max(FEWEST_ROWS, gap // 512) and gap > seen // 16:
            return True
        if seen < self.due[place]:
            return False
        self.due[place] = seen + min(seen // 2 + 1, CHECKED_ROWS)
        if place < sample.codes.shape[0] and _is_crowded(self, place, sample, slots, n_slots):
            self.moved[place] = self.moved[place] if self.is_level[place] else seen
            return True
        cdef double share = 0.75 if seen > 4096 else 0.5 if seen > 128 else 0.25
        return gap >= min((seen - self.moved[place]) * share, LONGEST_GAP)

    cdef int review(self, Py_ssize_t place, double[::1] values,
                    const double* counts) except -1:
        """Lay the codes out for these values, which are sorted. `counts` is by present code."""
        self.reviewed[place], self.strays[place] = self.seen[place], 0
        if self.is_level[place]:
            return _choose_levels(self, place, values, counts)
        if values.shape[0] < FEWEST_ROWS * (self.sizes[place] - 1):
            return 0
        _clear(self, place)
        _measure(self, place, &values[0], values.shape[0])
        _choose_bins(self, place, &values[0], values.shape[0])
        return 0


cdef inline uint8_t _code(Codebook book, Py_ssize_t place, double value) noexcept nogil:
    cdef const double* edges = &book.edges[place, 0]
    cdef Py_ssize_t shift, below = 0, size = book.sizes[place]
    if size > 8:
        for shift in range(5, 2, -1):
            below += <Py_ssize_t>(edges[below + (1 << shift) - 1] < value) << shift
    for shift in range(2, -1, -1):
        below += <Py_ssize_t>(edges[below + (1 << shift) - 1] < value) << shift
    if book.is_level[place]:
        below = (below + 1) * (edges[below] == value)
    return min(below, size - 1)


cdef bint _is_crowded(Codebook book, Py_ssize_t place, Sample sample,
                      const int32_t* slots, Py_ssize_t n_slots) noexcept:
    """Whether many of the latest values share a code without being the same."""
    cdef int[CODES] counts
    cdef int code, most = 0, n = 0, stride = 1 if book.seen[place] < 4 * CHECKED_ROWS else 3
    cdef Py_ssize_t slot, i = n_slots - 1
    if book.is_level[place] and (book.sizes[place] == MISSING or (
            book.seen[place] - book.reviewed[place] <= min(book.seen[place] // 16, 2048))):
        return False  # An id never gets a code, so it is not tried at every check.
    memset(counts, 0, sizeof(counts))
    while i >= max(n_slots - CHECKED_ROWS, 0):
        if (slot := slots[i]) >= 0:
            code = sample.codes[place, slot]
            n += code != MISSING
            counts[code] += sample.values[place, slot] != book.centres[place, code]
        i -= stride
    if book.is_level[place]:
        return 10 * counts[RARE] > n
    counts[MISSING] = 0
    for code in range(CODES):
        most = max(most, counts[code])
    return most > max(n // 6, 8 * FEWEST_ROWS // stride + 2 * (stride - 1))


cdef void _clear(Codebook book, Py_ssize_t place) noexcept:
    cdef Py_ssize_t code
    for code in range(CODES):
        book.edges[place, code], book.centres[place, code] = INFINITY, 0


cdef int _choose_levels(Codebook book, Py_ssize_t place, double[::1] values,
                        const double* counts) except -1:
    """The commonest. One with enough `counts` keeps its code, even if the sample lacks it."""
    cdef Py_ssize_t i, first = 0, n = values.shape[0]
    cdef dict rows = {book.centres[place, i]: FEWEST_ROWS for i in range(1, book.sizes[place])
                      if counts[i] >= FEWEST_ROWS}
    for i in range(1, n + 1):
        if i == n or values[i] != values[first]:
            if i - first >= FEWEST_ROWS and values[first] > 0:  # 0 stands for a rare level.
                rows[values[first]] = rows.get(values[first], 0) + i - first
            first = i
    common = sorted(sorted(sorted(rows), key=rows.get, reverse=True)[:MISSING - 1])
    _clear(book, place)
    book.sizes[place] = 1 + len(common)
    for i in range(len(common)):
        book.edges[place, i] = book.centres[place, 1 + i] = common[i]
    return 0


cdef void _choose_bins(Codebook book, Py_ssize_t place, const double* values,
                       Py_ssize_t n) noexcept:
    """Equal shares, except that a very common value or a distant group has a bin of its own."""
    cdef Py_ssize_t i, start, stop, share = n // MISSING, heavy = 0, light = n, code = 0
    cdef Py_ssize_t first = 0
    cdef double mean
    for i in range(1, n + 1):
        if i == n or values[i] != values[first]:
            if i - first > max(2 * share, FEWEST_ROWS):
                heavy, light = heavy + 1, light - (i - first)
            first = i
    share = max(light // (MISSING - 2 - heavy) + 1, FEWEST_ROWS)
    stop = 0
    while stop < n:
        start = stop
        first = stop = min(start + share, n)
        while first > start and values[first - 1] == values[stop - 1]:
            first -= 1
        while stop < n and values[stop] == values[stop - 1]:
            stop += 1
        if first - start >= FEWEST_ROWS and stop - first >= share:
            stop = first
        if n - stop < FEWEST_ROWS or code == MISSING - 1:
            stop = n
        for i in range(start + FEWEST_ROWS, min(stop, n + 1 - FEWEST_ROWS) * (code < MISSING - 1)):
            if (values[i] - values[i - 1]) * book.scales[place] > FAR:
                stop = i
                break
        mean = 0
        for i in range(start, stop):
            mean += values[i] - values[start]
        book.centres[place, code] = values[start] + mean / (stop - start)
        if stop < n:  # not halfway, where whole numbers would fall on an edge
            book.edges[place, code] = values[stop - 1] + (values[stop] - values[stop - 1]) * 0.4931
        code += 1
    book.sizes[place] = max(code, 1)


cdef void _measure(Codebook book, Py_ssize_t place, const double* values, Py_ssize_t n) noexcept:
    """With the outer 2% on each side pulled in."""
    if n == 0:
        return
    cdef double low = values[n // 50], high = values[n - 1 - n // 50], mean = 0, squares = 0
    cdef Py_ssize_t i
    if low == high:
        low, high = values[0], values[n - 1]
    for i in range(n):
        mean += min(max(values[i], low), high) - low
    mean /= n
    for i in range(n):
        squares += (min(max(values[i], low), high) - low - mean) ** 2
    book.origins[place] = low + mean
    if squares > 1e-190:  # Values that stand still keep the spread they last had.
        book.scales[place] = 1 / sqrt(squares / n)
