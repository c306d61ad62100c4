cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .keys cimport Key


cdef struct Token:
    Key key
    double count
    uint32_t hash
    int32_t id  # in the vocabulary last asked; -1 if it is not there


@cython.final
cdef class Bag:
    cdef Token* tokens
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef Py_ssize_t max_length  # of a token, in UTF-8 bytes
    cdef bint owning            # whether any key needs freeing
    cdef bint distinct          # whether no token repeats; false is always safe
    cdef uint64_t stamp         # of the vocabulary for which the ids hold; 0 is always safe
    cdef Py_ssize_t unseen      # tokens that are not in it

    cdef void clear(self) noexcept
    cdef int add_key(self, Key key, double count) except -1  # takes over the key
    cdef int add_text(self, const char* text, Py_ssize_t length, double count) except -1
    cdef int add_windows(self, const char* text, Py_ssize_t length, Py_ssize_t shortest,
                         Py_ssize_t longest) except -1
    cdef int add(self, object token, double count) except -1
    cdef bint add_plain_counts(self, dict counts) except -1
    cdef int fold(self) except -1
    cdef void drop_zeros(self) noexcept
    cdef double total(self) noexcept
