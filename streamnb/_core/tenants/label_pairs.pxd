from libc.stdint cimport uint32_t

from ..multilabel.pairs cimport Pairs


cdef struct Pair:
    uint32_t slots  # the lower one in the upper 16 bits
    float rows


cdef struct PairList:  # ascending
    Pair* items
    Py_ssize_t size


cdef int add_pairs(PairList* pairs, list slots, double w) except -1
cdef Pairs unpacked(const PairList* pairs)
cdef int pack(PairList* pairs, Pairs source, Py_ssize_t most=*) except -1
cdef bint are_sound_pairs(const PairList* pairs, Py_ssize_t n_slots) noexcept
