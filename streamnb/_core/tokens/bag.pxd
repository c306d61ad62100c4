cimport cython
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .keys cimport Key, hash_key
from ..support.memory cimport prefetch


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
    cdef int reserve(self, Py_ssize_t more) except -1
    cdef int add_key(self, Key key, double count) except -1  # takes over the key
    cdef int add_text(self, const char* text, Py_ssize_t length, double count) except -1
    cdef int add(self, object token, double count) except -1
    cdef bint add_plain_counts(self, PyObject** items, Py_ssize_t n) except -1
    cdef int fold(self) except -1
    cdef void drop_zeros(self) noexcept
    cdef double total(self) noexcept

    cdef inline void put(self, Key key, double count) noexcept:
        """There is room, and the key owns no memory or `owning` is set."""
        self.tokens[self.size] = Token(key, count, hash_key(key), -1)
        self.size += 1


cdef inline Py_ssize_t next_items(dict counts, Py_ssize_t* position, PyObject** items,
                                  Py_ssize_t room) noexcept:
    """Borrow a dict's next keys and values in turn, and return how many of both."""
    cdef Py_ssize_t n = 0
    while n < room and PyDict_Next(counts, position, &items[n], &items[n + 1]):
        prefetch(items[n])
        prefetch(<char*>items[n] + 72)  # the first characters of a string
        n += 2
    return n
