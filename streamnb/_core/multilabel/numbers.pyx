"""A number as evidence."""
cimport cython
from libc.math cimport exp, log, sqrt
from libc.stdint cimport int32_t

from ..likelihoods.gaussian cimport Gaussian
from ..likelihoods.moments cimport Moments, deviation, is_constant
from .shortlist cimport Shortlist
from .view cimport View
from .weights cimport Weights

cdef double FARTHEST = 4      # standard deviations, and nats, beyond which nothing counts more
cdef double PRIOR_ROWS = 3    # by which a label's mean and variance lean to those of all rows

cdef enum:
    PRESENCE, DENSITY, LEANING, VALUE, NUMBER_TERMS


cdef struct Spread:
    double rows
    double offset  # of the value held from the mean
    double m2


@cython.final
cdef class NumberView(View):
    cdef Gaussian feature

    def __cinit__(self, Gaussian feature not None):
        self.feature, self.is_dense = feature, True
        self.weights = Weights(1, 0.5, 0.5, 0)

    cdef int write(self, Shortlist shortlist, double* terms) except -1:
        cdef Py_ssize_t k
        cdef Spread overall = _spread(self.feature, shortlist, 0)
        for k in range(shortlist.size):
            _number_terms(self.feature, shortlist, &overall, shortlist.classes[k],
                          terms + k * NUMBER_TERMS)
        return 0

    cdef int vote(self, Shortlist shortlist) except -1:
        cdef int32_t c
        cdef double[NUMBER_TERMS] terms
        cdef Spread overall = _spread(self.feature, shortlist, 0)
        for c in range(1, min(self.feature.n_moments, self.feature.context.n_classes)):
            if self.feature.moments[c].weight.high:
                _number_terms(self.feature, shortlist, &overall, c, terms)
                shortlist.vote(c, log(1.001 + shortlist.share_of(c) ** 0.25 * exp(
                    terms[PRESENCE] + terms[DENSITY])))
        return 0

    cdef int learn(self, list classes, double w) except -1:
        for c in classes:
            self.feature.learn(c, w)
        return 0

    cdef list evidence(self, Shortlist shortlist, Py_ssize_t n):
        """Each label's mean, and how much likelier it is there than in all rows."""
        cdef int32_t c
        cdef double[NUMBER_TERMS] terms
        cdef Spread overall
        cdef list found = []
        for c in range(1, min(self.feature.n_moments, self.feature.context.n_classes)):
            if self.feature.moments[c].weight.high:
                self.feature.x = self.feature.moments[c].mean.high
                overall = _spread(self.feature, shortlist, 0)
                _number_terms(self.feature, shortlist, &overall, c, terms)
                found.append((c, self.feature.x, terms[DENSITY]))
        return found

    cdef object pack(self):
        return self.feature.x

    cdef int unpack(self, object packed) except -1:
        return self.feature.read_number(packed)


cdef inline Spread _spread(Gaussian feature, Shortlist shortlist, int32_t c) noexcept:
    """A class's moments, less the row that is left out."""
    if c >= feature.n_moments:
        return Spread(0, 0, 0)
    cdef const Moments* moments = &feature.moments[c]
    cdef double own = shortlist.entries[c].own, rest = moments.weight.high - own
    if rest <= 1e-9 * own:
        return Spread(0, 0, 0)
    cdef double before = deviation(feature.x, moments.mean)
    cdef double offset = before * (moments.weight.high / rest)
    cdef double m2 = moments.m2.high - own * before * offset
    if is_constant(moments) or m2 < 1e-9 * moments.m2.high:
        m2 = 0
    return Spread(rest / shortlist.unit, offset, m2 / shortlist.unit)


cdef inline double _limited(double x) noexcept:
    return min(max(x, -FARTHEST), FARTHEST) if x == x else 0


cdef inline void _number_terms(Gaussian feature, Shortlist shortlist, const Spread* overall,
                               int32_t c, double* terms) noexcept:
    cdef Spread own = _spread(feature, shortlist, c)
    cdef double prior = shortlist.share_of(c)
    terms[PRESENCE] = _limited(log((own.rows / prior + 2) / (overall.rows + 2)))
    terms[DENSITY] = terms[LEANING] = terms[VALUE] = 0
    if overall.m2 == 0:
        return
    # In standard deviations of all rows, from their mean.
    cdef double variance = overall.m2 / overall.rows, scale = sqrt(variance)
    cdef double z = _limited(overall.offset / scale)
    cdef double mean = _limited(
        (overall.offset - own.offset) / scale * own.rows / (own.rows + PRIOR_ROWS))
    cdef double spread = (own.m2 / variance + PRIOR_ROWS) / (own.rows + PRIOR_ROWS) + 0.01
    terms[DENSITY] = _limited((z * z - (z - mean) * (z - mean) / spread - log(spread)) / 2)
    terms[LEANING] = _limited(z * mean)
    terms[VALUE] = 4 * z  # With the label's own weights, this is a logistic regression.
