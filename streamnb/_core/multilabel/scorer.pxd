cimport cython
from libc.stdint cimport int32_t

from ..engine.classes cimport Classes
from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood, Scores
from .shortlist cimport LONGEST, Shortlist
from .threshold cimport Threshold
from .weights cimport Weights


@cython.final
cdef class Scorer:
    cdef Classes classes
    cdef Features features
    cdef dict views  # by likelihood
    cdef size_t generation
    cdef Weights priors, rivalry
    cdef Threshold threshold

    # Of the row last scored. The arrays follow the shortlist.
    cdef Shortlist shortlist
    cdef list held  # its views
    cdef Scores terms
    cdef double[2 * LONGEST] prior_terms
    cdef double[LONGEST] rival_terms, shares, log_odds
    cdef double longest_odds  # against the least likely of them

    cdef list views_of(self, Likelihood feature)
    cdef list all_weights(self)
    cdef int follow_features(self) except -1
    cdef int reset(self) except -1
    cdef int hold(self) except -1
    cdef int score(self) except -1
    cdef double log_odds_of(self, int32_t c) noexcept
    cdef int train(self, Py_ssize_t n_labels, double w) except -1
    cdef list explain(self, object x)
