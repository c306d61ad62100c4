"""A category's level."""
cimport cython

from ...likelihoods.token_likelihood cimport TokenLikelihood
from ...tokens.postings cimport Posting, items_of
from ..constants cimport CELL_PRIOR, MAX_LEVELS
from ..expert cimport RECENT, Expert
from ..tally cimport KeyedExpert, KeyedTally, Smoother, new_smoother, smoothed_likelihood


@cython.final
cdef class LastingLevels(Expert):
    """From the engine's table, which knows every level."""

    order_free = True

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef TokenLikelihood feature = <TokenLikelihood>self.feature
        cdef Py_ssize_t i, c, n_classes = self.setting.n_classes
        cdef double own, everything = 0, unit = feature.context.clock.scale
        feature.table.cover(n_classes)
        feature.table.look_up(feature.bag)
        cdef int id = feature.bag.tokens[0].id
        if id < 0:
            return 0
        for c in range(n_classes):
            everything += feature.table.sums[c].total
        cdef Smoother smoother = new_smoother(
            everything, unit, CELL_PRIOR * self.setting.alpha, n_classes)
        for c in range(n_classes):
            terms[c * stride] = smoothed_likelihood(smoother, 0, 0)
        cdef const Posting* items = items_of(&feature.table.postings[id])
        for i in range(feature.table.postings[id].size):
            c = items[i].c
            own = self.setting.own(c, unit)
            terms[c * stride] = smoothed_likelihood(
                smoother, max(items[i].count - own, 0), max(feature.table.sums[c].total - own, 0))
        return 0


@cython.final
cdef class FadingLevels(KeyedExpert):
    """The commonest levels, at the recent and the fast memory."""

    def __cinit__(self, *_):
        self.tally = KeyedTally(self.setting, RECENT, 2, MAX_LEVELS)
