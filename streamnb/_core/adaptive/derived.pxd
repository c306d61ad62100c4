cimport cython
from libc.stdint cimport int32_t

from ..engine.features cimport Features
from ..engine.removal cimport Removal
from .statistics cimport Statistics

cdef enum Use:
    ANSWER  # for a query
    TRAIN   # for the learner's lesson
    COUNT   # for the engine's tables
    CHECK   # for the proof that they have learned it


@cython.final
cdef class Derived:
    cdef Features features
    cdef dict columns   # of the schema: whether the user has named each one's kind
    cdef dict sources   # by each feature of words or of codes, the one that it comes from
    cdef dict codes     # the latter, by the name of their number
    cdef dict row_numbers  # by the name of each one that is left out, how far it had counted

    cdef int link(self) except -1
    cdef int prune(self) except -1
    cdef int welcome(self, list newcomers) except -1
    cdef list admit_words(self)
    cdef int hold(self, Use use, int32_t c, const Removal* removal) except -1
    cdef object review(self, Statistics statistics, list dense)
    cdef list exact_features(self)
    cdef dict names(self)
    cdef set unsteady(self, dict row)
    cdef dict with_derived(self, x)
