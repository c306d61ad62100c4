"""A vector as evidence: its angle with each label's mean, at the mean of all rows."""
cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from ..likelihoods.vector cimport Vector, squared_distance
from .shortlist cimport Shortlist
from .view cimport View
from .weights cimport Weights

cdef enum:
    PLAIN, PLAIN_NEARNESS  # as the vectors are
    WHITE, WHITE_NEARNESS, REACH  # in the space where their covariance is the identity
    TERMS


@cython.final
cdef class VectorView(View):
    cdef Vector feature

    def __cinit__(self, Vector feature not None):
        self.feature, self.is_dense = feature, True
        self.weights = Weights(0.5, 0, 0.5, 0, 0)

    cdef int write(self, Shortlist shortlist, double* terms) except -1:
        cdef Vector vector = self.feature
        cdef Py_ssize_t k
        cdef double plain, white, root = sqrt(vector.length)
        if not vector.measure():
            return 0
        # The covariance has seen a kept row's labels, which shows until rows far outnumber lengths.
        cdef double trust = max(1 - vector.length / (shortlist.rows_of(0) + 1), 0) ** 2
        for k in range(shortlist.size):
            plain = _cosine(vector, vector.x, vector.means, shortlist, shortlist.classes[k])
            white = trust * _cosine(
                vector, vector.white_x, vector.white_means, shortlist, shortlist.classes[k])
            terms[PLAIN], terms[PLAIN_NEARNESS] = root * plain / 2, root * plain * abs(plain)
            terms[WHITE], terms[WHITE_NEARNESS] = root * white / 2, root * white * abs(white)
            terms[REACH] = min(max(white * sqrt(vector.groups[0].distance), -8), 8) if white else 0
            terms += <Py_ssize_t>TERMS
        return 0

    cdef int vote(self, Shortlist shortlist) except -1:
        cdef Vector vector = self.feature
        cdef int32_t c
        for c in range(1, min(vector.n_groups, vector.context.n_classes)):
            shortlist.vote(c, sqrt(vector.length) * (
                1.001 + _cosine(vector, vector.x, vector.means, shortlist, c)))
        return 0

    cdef int learn(self, list classes, double w) except -1:
        for c in classes:
            self.feature.learn(c, w)
        return 0

    cdef object pack(self):
        return self.feature.packed()

    cdef int unpack(self, object packed) except -1:
        return self.feature.unpack(packed)

    cdef list explain(self, Shortlist shortlist, object value):
        return View.explain(self, shortlist, "(vector)")


cdef double _cosine(Vector vector, const double* x, const double* means, Shortlist shortlist,
                    int32_t c) noexcept:
    """Between the row and a label's mean, less the row that is left out."""
    cdef double own = shortlist.entries[c].own, rest = vector.groups[c].weight - own
    if rest <= 1e-9 * own or vector.groups[0].weight == 0:
        return 0
    cdef const double* mean = means + c * vector.length
    cdef double to_row = squared_distance(means, x, vector.length)
    cdef double to_mean = squared_distance(means, mean, vector.length)
    cdef double product = (to_row + to_mean - squared_distance(mean, x, vector.length)) / 2
    # Without the row, the mean is (1 + moved) * mean - moved * row.
    cdef double moved = own / rest
    to_mean = (1 + moved) * ((1 + moved) * to_mean - 2 * moved * product) + moved * moved * to_row
    product = (1 + moved) * product - moved * to_row
    cdef double cosine = product / sqrt(to_row * to_mean)
    return cosine if -1.001 < cosine < 1.001 else 0
