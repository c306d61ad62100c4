"""What the labels alone say about the next one."""
cimport cython
from libc.stdint cimport int32_t

from ...support.values cimport require
from ..constants cimport CLASS_PRIOR, MAX_LEVELS
from ..expert cimport RECENT, Expert, Translation
from ..tally cimport KeyedExpert, KeyedTally


@cython.final
cdef class ClassShares(Expert):
    """At each memory. A row is never left out here, as that would give its class away."""

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t c, memory
        for c in range(self.setting.n_classes):
            for memory in range(self.n_terms):
                terms[c * stride + memory] = (
                    self.setting.totals.row(c)[memory] / self.setting.unit[memory] + CLASS_PRIOR)
        return 0


@cython.final
cdef class PreviousLabel(KeyedExpert):
    """The classes, counted by the class of the row before."""

    cdef int32_t previous  # -1 if there is none

    def __cinit__(self, *_):
        self.tally = KeyedTally(self.setting, RECENT, 1, MAX_LEVELS)
        self.previous = -1

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        return KeyedExpert.write_terms(self, self.previous, terms, stride)

    cdef int learn(self, double x, int32_t c) except -1:
        KeyedExpert.learn(self, self.previous, c)
        self.previous = c
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        self.tally.remove(-1, c)  # What came before the row is no longer known.
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        self.tally.drop_class(c)
        self.previous = -1
        return self.tally.keep_first(0)  # Its keys are class indexes, which have moved.

    cdef int merge(self, Expert expert, const Translation* theirs) except -1:
        cdef PreviousLabel other = <PreviousLabel?>expert
        cdef KeyedTally renamed = KeyedTally(other.setting, RECENT, 1, MAX_LEVELS)
        cdef Py_ssize_t i
        renamed.counts, renamed.keys = other.tally.counts, other.tally.keys.copy()
        for i in range(renamed.keys.rows):
            if renamed.keys.values[i] >= 0:
                renamed.keys.values[i] = theirs.classes[<Py_ssize_t>renamed.keys.values[i]]
        if other.previous >= 0:
            self.previous = theirs.classes[other.previous]
        return self.tally.merge(renamed, theirs)

    cdef object dump(self):
        return {**self.tally.dump(), "previous": self.previous}

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        self.tally.load(state)
        self.tally.keys.require_within(-1, self.setting.n_classes - 1)
        self.previous = state["previous"]
        return require(-1 <= self.previous < self.setting.n_classes,
                       "the previous class is out of range")
