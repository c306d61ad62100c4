# One token's non-zero counts, sorted by class. Two fit in place, which is all most tokens need.
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memmove

from ..support.memory cimport resized


cdef packed struct Posting:
    int32_t c
    double count


cdef union PostingStore:
    Posting local[2]
    Posting* heap


cdef struct Postings:
    int32_t size
    int32_t heap_capacity  # 0 while the postings are in place
    PostingStore store


cdef inline Posting* items_of(Postings* postings) noexcept:
    return postings.store.heap if postings.heap_capacity else &postings.store.local[0]


cdef inline int32_t position_of(Postings* postings, int32_t c) noexcept:
    """Where class `c` is, or would be inserted."""
    cdef Posting* items = items_of(postings)
    cdef int32_t middle, low = 0, high = postings.size
    if high <= 2:
        return ((high > 0) & (items[0].c < c)) + ((high > 1) & (items[1].c < c))
    while low < high:
        middle = (low + high) >> 1
        if items[middle].c < c:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double count_in(Postings* postings, int32_t c) noexcept:
    cdef int32_t at = position_of(postings, c)
    cdef Posting* item = items_of(postings) + at
    return item.count if at < postings.size and item.c == c else 0


cdef inline double sum_of(Postings* postings) noexcept:
    cdef Posting* items = items_of(postings)
    cdef double total = 0
    cdef int32_t i
    for i in range(postings.size):
        total += items[i].count
    return total


cdef inline Posting* posting_for(Postings* postings, int32_t c) except NULL:
    """The posting of class `c`, inserted with a count of 0 if there was none."""
    cdef Posting* item = items_of(postings)
    cdef int32_t at = position_of(postings, c)
    if at < postings.size and item[at].c == c:
        return item + at
    return _insert(postings, at, c)


cdef inline Posting* _insert(Postings* postings, int32_t at, int32_t c) except NULL:
    cdef int32_t size = postings.size
    cdef Posting* items = items_of(postings)
    if size == max(postings.heap_capacity, 2):
        items = <Posting*>resized(items if postings.heap_capacity else NULL, 2 * size,
                                  sizeof(Posting))
        if not postings.heap_capacity:
            memcpy(items, postings.store.local, size * sizeof(Posting))
        postings.store.heap = items
        postings.heap_capacity = 2 * size
    if size < 2:
        items[1] = items[0]
    else:
        memmove(items + at + 1, items + at, (size - at) * sizeof(Posting))
    items[at] = Posting(c, 0)
    postings.size += 1
    return items + at


cdef inline void remove_posting(Postings* postings, int32_t at) noexcept:
    cdef Posting* items = items_of(postings)
    postings.size -= 1
    memmove(items + at, items + at + 1, (postings.size - at) * sizeof(Posting))


cdef inline void free_postings(Postings* postings) noexcept:
    if postings.heap_capacity:
        PyMem_Free(postings.store.heap)
