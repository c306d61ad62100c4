"""A number's exact value, among its commonest, for numbers that are really codes or tariffs."""
cimport cython
from libc.stdint cimport int32_t

from ...support.values cimport require
from ..constants cimport FEWEST_REPEATS, MAX_LEVELS, REST_ROWS, TRIAL_ROWS
from ..expert cimport LASTING, Expert, Translation
from ..tally cimport KeyedExpert, KeyedTally


@cython.final
cdef class ExactValues(KeyedExpert):
    """Where values hardly ever repeat, it rests between trials."""

    order_free = True  # but for which rare values are kept

    cdef double rows     # of this trial; negative while it rests
    cdef double repeats  # in those rows

    def __cinit__(self, *_):
        self.tally = KeyedTally(self.setting, LASTING, 1, MAX_LEVELS)

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        if self.rows >= 0 and self.scale.spread:
            KeyedExpert.write_terms(self, x, terms, stride)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        cdef Py_ssize_t before = self.tally.keys.rows
        if self.rows >= 0:
            KeyedExpert.learn(self, x, c)
            self.repeats += self.tally.keys.rows == before
        self.rows += 1
        if self.rows >= TRIAL_ROWS:
            self.rows = -REST_ROWS if self.repeats < FEWEST_REPEATS * TRIAL_ROWS else 0
            self.repeats = 0
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        return KeyedExpert.unlearn(self, x, c) if self.rows >= 0 else 0

    cdef int merge(self, Expert other, const Translation* theirs) except -1:
        self.rows, self.repeats = (<ExactValues?>other).rows, (<ExactValues>other).repeats
        return KeyedExpert.merge(self, other, theirs)

    cdef object dump(self):
        return {**self.tally.dump(), "trial": [self.rows, self.repeats]}

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        self.tally.load(state)
        self.rows, self.repeats = state.get("trial", (0, 0))
        return require(-REST_ROWS <= self.rows <= TRIAL_ROWS and 0 <= self.repeats <= TRIAL_ROWS,
                       "a count is out of range")
