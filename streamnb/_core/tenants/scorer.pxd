cimport cython

from ..engine.engine cimport Engine
from ..likelihoods.likelihood cimport Scores
from .tenant cimport Tenant
from .terms cimport Terms


@cython.final
cdef class Scorer:
    cdef bint several  # whether a row has any number of labels, and a score is a label's log odds
    cdef Terms terms
    cdef Tenant consensus  # see consensus.pyx; None without `pool`

    # The shared model's answer to the row.
    cdef size_t turn  # of its lock, after that
    cdef double shared_threshold
    cdef list shared_labels
    cdef dict shared_places
    cdef Scores fresh
    cdef const double* shared  # its labels' scores, in `fresh`
    cdef double* spare         # for as many values
    cdef Py_ssize_t n_shared

    # Of the row last scored. A class's place is its index in `labels`.
    cdef Tenant scored  # whose scores these are, for as long as they would come out the same
    cdef list labels
    cdef Py_ssize_t n, room
    cdef Scores memory
    cdef double* lanes    # by lane and place
    cdef double* scores   # by place
    cdef double* chances  # by place, before the votes for the whole row
    cdef double* errors   # by place, of a lesson
    cdef double* answered  # by place: the chances after the votes
    cdef int* places      # by slot; -1 for a class that is not offered
    cdef double[8] weights
    cdef Py_ssize_t n_lanes
    cdef double alone     # the share of the tenant's rows that it learned with no shared model
    cdef double threshold  # from which a label of several applies
    cdef Py_ssize_t unknown  # terms
    cdef double votes     # for the whole row

    cdef int hold(self, Engine model, object row, Tenant tenant, bint with_sources) except -1
    cdef int share(self, list labels) except -1
    cdef int score(self, Tenant tenant, object new_labels) except -1
    cdef list explain(self, Tenant tenant)
    cdef void to_chances(self, const double* scores, double* chances, Py_ssize_t n) noexcept
