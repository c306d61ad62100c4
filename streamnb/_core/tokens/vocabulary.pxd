cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .bag cimport Bag, Token
from .keys cimport Key


cdef struct Slot:
    uint32_t hash
    uint32_t entry  # id + 1; 0 marks an empty slot


@cython.final
cdef class Vocabulary:
    cdef Key* keys  # by id; ids are always 0 to size - 1
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef Slot* slots
    cdef uint32_t mask
    cdef uint64_t stamp  # new at each change of the ids, and never another vocabulary's

    cdef int32_t find(self, const Token* token) except -2
    cdef Py_ssize_t look_up(self, Bag bag) except -1
    cdef int32_t insert(self, const Token* token) except -1
    cdef void remove(self, int32_t id) noexcept
    cdef int resize(self, Py_ssize_t capacity) except -1
    cdef Token token(self, int32_t id) noexcept
    cdef uint32_t slot_of(self, int32_t id) noexcept
