"""The share of each class's rows that had a feature, unless all rows had it."""
cimport cython
from libc.stdint cimport int32_t

from ..expert cimport LASTING, Expert, Translation
from ..tally cimport Tally


@cython.final
cdef class Presence(Expert):
    order_free = True

    cdef Tally tally  # only totals

    def __cinit__(self, *_):
        self.tally = Tally(self.setting, LASTING, 1)

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t c
        cdef double* present = self.tally.counts.values
        cdef double own, all_present = 0, everything = 0, unit = self.setting.unit[LASTING]
        for c in range(self.setting.n_classes):
            all_present += present[c]
            everything += self.setting.totals.row(c)[LASTING]
        if not 0 < all_present < 0.999 * everything:
            return 0
        # One imaginary row with the feature, split among the classes as all rows are.
        cdef double added = self.setting.alpha * unit / everything
        for c in range(self.setting.n_classes):
            own = self.setting.own(c, unit)
            terms[c * stride] = added + max(present[c] - own, 0) / max(
                self.setting.totals.row(c)[LASTING] - own, unit)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        self.tally.counts.values[c] += self.setting.weights[LASTING]
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        self.tally.remove(-1, c)
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.tally.cover(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        self.tally.drop_class(c)
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        self.tally.rescale(memory, factor)

    cdef int merge(self, Expert other, const Translation* theirs) except -1:
        counts = self.tally.translated((<Presence?>other).tally, theirs)
        self.tally.counts.add_row(0, counts.values, 1)
        return 0

    cdef object dump(self):
        return self.tally.counts.dump()

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        return self.tally.load_counts(state, 0)
