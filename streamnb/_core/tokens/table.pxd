from libc.stdint cimport int32_t, int64_t

from .bag cimport Bag, Token
from .eviction cimport Ranking
from .postings cimport Postings
from ..engine.removal cimport Removal
from .vocabulary cimport Vocabulary


cdef struct ClassSums:
    double total      # N_c
    Py_ssize_t pairs  # tokens with a count in this class


cdef class CountTable:
    # Every token has at least one posting, and every posting a positive count.
    cdef Vocabulary vocabulary
    cdef Postings* postings  # by token id
    cdef Py_ssize_t capacity
    cdef ClassSums* sums     # by class
    cdef Py_ssize_t n_classes

    cdef Py_ssize_t limit    # max_vocabulary, or 0
    cdef int64_t* ranks      # by token id; NULL without a limit
    cdef Ranking ranking
    cdef Bag fading          # tokens that fade in this epoch unless seen again; lightest last

    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef Py_ssize_t look_up(self, Bag bag) except -1
    cdef int learn(self, Bag bag, int32_t c, double w) except -1
    cdef int check_unlearn(self, Bag bag, int32_t c, const Removal* removal) except -1
    cdef int unlearn(self, Bag bag, int32_t c, const Removal* removal) except -1
    cdef int merge(self, CountTable other, const int32_t* classes, double factor) except -1
    cdef int rescale(self, double factor, double faded) except -1
    cdef int watch(self, double horizon) except -1
    cdef int fade(self, double faded) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef dict dump(self)
    cdef int load(self, dict state, Py_ssize_t n_classes, bint skim) except -1

    # For subclasses that keep sums of their own.
    cdef int count_changed(self, int32_t c, double old, double new) except -1
    cdef int recount(self) except -1

    cdef int32_t admit(self, const Token* token) except -1
    cdef int set_count(self, int32_t id, int32_t c, double count) except -1
    cdef void discard(self, int32_t id) noexcept
    cdef int evict(self, Py_ssize_t keep) except -1
    cdef int resize(self, Py_ssize_t capacity) except -1
