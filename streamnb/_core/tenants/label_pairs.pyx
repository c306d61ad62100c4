"""A tenant's `Pairs` in a twelfth of their memory. They are unpacked for an edit."""
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t
from libc.string cimport memmove

from ..multilabel.pairs cimport MOST_LABELS
from ..support.memory cimport close_gap, resized

from heapq import nlargest


cdef int _add(PairList* pairs, uint32_t slots, double w) except -1:
    cdef Py_ssize_t middle, low = 0, high = pairs.size
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if pairs.items[middle].slots < slots else (low, middle)
    if low < pairs.size and pairs.items[low].slots == slots:
        pairs.items[low].rows = min(pairs.items[low].rows + w, 1e35)
        if not pairs.items[low].rows > max(-1e-5 * w, 0):
            close_gap(pairs.items, low, pairs.size, sizeof(Pair))
            pairs.size -= 1
    elif <float>w > 0:
        pairs.items = <Pair*>resized(pairs.items, pairs.size + 1, sizeof(Pair))
        memmove(pairs.items + low + 1, pairs.items + low, (pairs.size - low) * sizeof(Pair))
        pairs.items[low] = Pair(slots, min(w, 1e35))
        pairs.size += 1
    return 0


cdef int add_pairs(PairList* pairs, list slots, double w) except -1:
    """Those of one row. A negative weight takes it back."""
    cdef uint32_t first, second
    for first in slots if len(slots) <= MOST_LABELS else ():
        for second in slots:
            if first < second:
                _add(pairs, first << 16 | second, w)
    return 0


cdef Pairs unpacked(const PairList* pairs):
    cdef Pairs whole = Pairs()
    cdef Pair pair
    for pair in pairs.items[:pairs.size]:
        whole.add(pair.slots >> 16, pair.slots & 0xFFFF, pair.rows)
    return whole


cdef int pack(PairList* pairs, Pairs source, Py_ssize_t most=PY_SSIZE_T_MAX) except -1:
    """Hold the heaviest of these instead."""
    cdef int64_t key
    pairs.size = 0
    for key in sorted(nlargest(most, sorted(source.counts), key=source.counts.get)):
        _add(pairs, key >> 32 << 16 | key & 0xFFFF, source.counts[key])
    return 0


cdef bint are_sound_pairs(const PairList* pairs, Py_ssize_t n_slots) noexcept:
    cdef Pair pair
    cdef uint32_t last = 0
    for pair in pairs.items[:pairs.size]:
        if not (last < pair.slots and 0 < pair.slots >> 16 < pair.slots & 0xFFFF < n_slots
                and 0 < pair.rows <= 1e36):
            return False
        last = pair.slots
    return True
