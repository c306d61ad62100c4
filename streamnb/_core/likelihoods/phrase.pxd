from libc.stdint cimport uint64_t

from .multinomial cimport Categorical
from .text_views cimport TextViews

cdef enum:
    COMMON = 16  # rows of a level, after which its words are no longer read


cdef class Phrase(Categorical):
    cdef object make_text   # from the context
    cdef dict columns       # of the schema: whether the user has named each one's kind
    cdef TextViews words    # None until a value of several words has come
    cdef bint has_learned   # whether the model has had `words` among its features
    cdef bint has_digests   # whether some levels came from a file as digests

    # Of the value held.
    cdef str text           # if `words` holds it too, or else None
    cdef double rows        # that have had it as their level
    cdef bint only_words    # whether it is no level
    cdef uint64_t hidden    # its hash, if the table has only its digest; or else 0

    cdef bint is_text(self) except -1
    cdef int recall_words(self) except -1
    cdef int redact(self, dict state) except -1
