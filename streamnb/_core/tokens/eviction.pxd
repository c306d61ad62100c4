# Which tokens leave a full vocabulary.
#
# A token seen in one row only is on probation. Those go first, oldest first, as long as they
# fill a quarter of the room, so a flood of one-off tokens displaces little. A token seen again
# is established. It ranks by its sightings on top of `floor`, the highest rank evicted so far,
# so a newly frequent token overtakes those that were frequent long ago.
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int64_t

from ..support.memory cimport resized


cdef struct Ranking:
    int64_t admitted
    int64_t floor


cdef inline int64_t rank_limit() noexcept:
    return INT64_MAX // 4


cdef inline int64_t first_rank(Ranking* ranking) noexcept:
    """Negative for probation, and higher for a later arrival."""
    ranking.admitted += 1
    return ranking.admitted - rank_limit()


cdef inline int64_t next_rank(const Ranking* ranking, int64_t rank, int64_t sightings) noexcept:
    return min(max(rank, ranking.floor + 1) + sightings, rank_limit())


cdef inline int mark_leavers(Ranking* ranking, int64_t* ranks, Py_ssize_t size,
                             Py_ssize_t keep, Py_ssize_t room) except -1:
    """Set to 0 the ranks of the `size - keep` tokens that must leave. Linear in `size`."""
    cdef Py_ssize_t i, on_probation = 0, leaving = size - keep
    for i in range(size):
        on_probation += ranks[i] < 0
    cdef Py_ssize_t spared = min(max(room // 4, 1) - (room - keep), keep)
    cdef Py_ssize_t newcomers = max(0, min(leaving, on_probation - spared))
    _mark_lowest(ranks, size, -1, newcomers)
    ranking.floor = max(ranking.floor, _mark_lowest(ranks, size, 1, leaving - newcomers))
    return 0


cdef inline int64_t _mark_lowest(int64_t* ranks, Py_ssize_t size, int sign,
                                 Py_ssize_t count) except? -1:
    """Zero the `count` lowest ranks of one sign, and return the highest of them."""
    if count == 0:
        return 0
    cdef int64_t* pool = <int64_t*>resized(NULL, size, sizeof(int64_t))
    cdef Py_ssize_t i, found = 0, ties = count
    for i in range(size):
        if ranks[i] * sign > 0:
            pool[found] = ranks[i]
            found += 1
    cdef int64_t cut = kth_lowest(pool, found, count - 1)
    for i in range(found):
        ties -= pool[i] < cut
    PyMem_Free(pool)
    for i in range(size):
        if ranks[i] * sign > 0 and (ranks[i] < cut or ranks[i] == cut and ties > 0):
            ties -= ranks[i] == cut
            ranks[i] = 0
    return cut


cdef inline int64_t kth_lowest(int64_t* values, Py_ssize_t size, Py_ssize_t k) noexcept:
    """Hoare's quickselect: the k-th lowest value, counted from 0."""
    cdef Py_ssize_t i, j, low = 0, high = size - 1
    cdef int64_t pivot
    cdef size_t jumble = size
    while low < high:
        jumble = jumble * 1103515245u + 12345u
        pivot = values[low + (jumble >> 8) % (high - low + 1)]
        i, j = low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i += 1
                j -= 1
        if j < k:
            low = i
        if k < i:
            high = j
    return values[k]
