"""The probability from which to predict a label, for the best micro F1 on recent rows."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy

from ..support.values cimport array_bytes, stored_weights

cdef double MEMORY = 1 - 1 / 3000.0  # what a row leaves of those before it


cpdef double threshold_of(object given, double best, object label) except -1:
    """`given` is the option: None, a number, or a dict by label."""
    own = given.get(label) if type(given) is dict else given
    return best if own is None else own


cdef double lowest_threshold(object given, double best) except -1:
    if type(given) is dict:
        return min(best, min(given.values(), default=1))
    return threshold_of(given, best, None)


@cython.final
cdef class Threshold:
    def __cinit__(self):
        self.choose()

    cdef void begin_row(self, double n_labels, double w) noexcept:
        cdef Py_ssize_t i
        for i in range(2 * STEPS + 1):
            self.counts[i] = self.counts[i] * MEMORY if self.counts[i] > 1e-30 else 0
        self.counts[2 * STEPS] += w * n_labels

    cdef void add(self, double probability, bint applies, double w) noexcept:
        self.counts[applies * STEPS + min(<Py_ssize_t>(probability * STEPS), STEPS - 1)] += w

    cdef void choose(self) noexcept:
        """For calibrated probabilities it is half the best F1, which is steadier than its place."""
        cdef Py_ssize_t i
        cdef double right = 1, predicted = 1, f1 = 0  # as if one row had been right
        for i in reversed(range(STEPS)):
            right += self.counts[STEPS + i]
            predicted += self.counts[i] + self.counts[STEPS + i]
            f1 = max(f1, 2 * right / (predicted + self.counts[2 * STEPS] + 1))
        self.best = min(f1, 1) / 2

    cdef void merge(self, Threshold other) noexcept:
        cdef Py_ssize_t i
        for i in range(2 * STEPS + 1):
            self.counts[i] = (self.counts[i] + other.counts[i]) / 2
        self.choose()

    cdef bytes dump(self):
        return array_bytes(self.counts, 2 * STEPS + 1, sizeof(double))

    cdef int load(self, object data) except -1:
        cdef double* counts = stored_weights(data, 2 * STEPS + 1)
        memcpy(self.counts, counts, sizeof(self.counts))
        PyMem_Free(counts)
        self.choose()
        return 0
