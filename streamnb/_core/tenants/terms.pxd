cimport cython
from libc.stdint cimport uint64_t

from ..engine.features cimport Features
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..tokens.bag cimport Bag
from ..tokens.scanner cimport Scanner

cdef enum Kind:
    WORD, LEVEL, NUMBER, KINDS


cdef struct Term:
    uint64_t hash
    double x  # of a number
    Kind kind


@cython.final
cdef class Terms:
    cdef Term* items
    cdef Py_ssize_t size, capacity
    cdef Py_ssize_t[3] sizes  # by kind
    cdef uint64_t whole       # the row itself, as a term: its texts alone, if it has any
    cdef uint64_t texts
    cdef Py_ssize_t text_words
    cdef double reach         # what one term counts for, so that a long row weighs as a short one
    cdef list sources         # each term's feature and value, if they were asked for

    cdef bint with_stems
    cdef dict kinds, salts
    cdef dict last  # the row held, if none of its values can change
    cdef TextViews words
    cdef TokenLikelihood tokens
    cdef Scanner pairs
    cdef Bag bag

    cdef void clear(self) noexcept
    cdef int add(self, Term term) except -1
    cdef bint holds(self, dict row) except -1
    cdef int read(self, Features features, dict row, bint with_sources) except -1
