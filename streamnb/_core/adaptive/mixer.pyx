"""The weighted sum of terms, and the learning of its weights from the log loss.

A term's weight has three parts: one that its family shares, so that a thousand features learn
together what one could not; its own; and a correction per class.
"""
cimport cython

from ..values cimport require
from .terms cimport DIRECT, TERMS

cdef double FAMILY_RATE = 0.03, OWN_RATE = 0.06, CLASS_RATE = 0.04
cdef double CLIP = 8           # no term may put a class further than this below its best
cdef double NEGLIGIBLE = 1e-3  # an error too small to be worth a class's correction


cdef void settle(double* block, Py_ssize_t n_classes, const double* gains,
                 double scale) noexcept:
    """Turn log-likelihoods into terms: clip them, centre them and apply their gains."""
    cdef double[TERMS] floor, mean, factor
    cdef Py_ssize_t c, t
    for t in range(TERMS):
        floor[t] = block[t]
        mean[t] = 0
        factor[t] = gains[t] * scale
    for c in range(1, n_classes):
        for t in range(TERMS):
            floor[t] = max(floor[t], block[c * TERMS + t])
    for c in range(n_classes):
        for t in range(TERMS):
            block[c * TERMS + t] = max(block[c * TERMS + t], floor[t] - CLIP)
            mean[t] += block[c * TERMS + t]
    for t in range(TERMS):
        mean[t] /= n_classes
    mean[DIRECT] = 0
    for c in range(n_classes):
        for t in range(TERMS):
            block[c * TERMS + t] = (block[c * TERMS + t] - mean[t]) * factor[t]


@cython.final
cdef class Family:
    """What all features of one kind share. `terms` maps a place to its (gain, first weight)."""

    def __cinit__(self, dict terms not None):
        cdef Py_ssize_t t
        self.shared = Grid(1, 2 * TERMS)
        for t in range(TERMS):
            self.gains[t], self.shared.values[t] = terms.get(t, (0, 0))

    cdef void step(self) noexcept:
        cdef Py_ssize_t t
        _descend_row(self.shared.values, self.gradient, FAMILY_RATE)
        for t in range(TERMS):
            self.gradient[t] = 0

    cdef void merge(self, Family other) noexcept:
        _average_row(self.shared.values, other.shared.values)

    cdef int load(self, object data) except -1:
        return _load(self.shared, data)


@cython.final
cdef class Weights:
    """The weights of one block of terms."""

    def __cinit__(self, Family family not None):
        self.family = family
        self.grid = Grid(1, 2 * TERMS)

    cdef double weight(self, Py_ssize_t c, Py_ssize_t term) noexcept:
        return (self.family.shared.values[term] + self.grid.values[term]
                + self.grid.values[(1 + c) * 2 * TERMS + term])

    cdef void add_scores(self, const double* block, double* scores) noexcept:
        cdef Py_ssize_t c, t
        cdef double total
        for c in range(self.grid.rows - 1):
            total = 0
            for t in range(TERMS):
                total += self.weight(c, t) * block[c * TERMS + t]
            scores[c] += total

    cdef void train(self, const double* block, const double* errors) noexcept:
        """`errors` is the gradient of the loss by each class's score."""
        cdef double[TERMS] gradient, total
        cdef Py_ssize_t c, t
        for t in range(TERMS):
            total[t] = 0
        for c in range(self.grid.rows - 1):
            for t in range(TERMS):
                gradient[t] = errors[c] * block[c * TERMS + t]
                total[t] += gradient[t]
            if abs(errors[c]) > NEGLIGIBLE:
                _descend_row(self.grid.row(1 + c), gradient, CLASS_RATE)
        _descend_row(self.grid.row(0), total, OWN_RATE)
        for t in range(TERMS):
            self.family.gradient[t] += total[t]

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.grid.set_rows(1 + n_classes)

    cdef void drop_class(self, int32_t c) noexcept:
        self.grid.drop_row(1 + c)

    cdef void merge(self, Weights other, const int32_t* classes) noexcept:
        cdef Py_ssize_t c
        _average_row(self.grid.row(0), other.grid.row(0))
        for c in range(other.grid.rows - 1):
            _average_row(self.grid.row(1 + classes[c]), other.grid.row(1 + c))

    cdef int load(self, object data) except -1:
        return _load(self.grid, data)


cdef inline void _descend_row(double* row, const double* gradient, double rate) noexcept:
    cdef Py_ssize_t t
    for t in range(TERMS):
        descend(&row[t], &row[TERMS + t], gradient[t], rate)


cdef void _average_row(double* row, const double* theirs) noexcept:
    cdef Py_ssize_t t
    for t in range(TERMS):
        average(&row[t], &row[TERMS + t], theirs[t], theirs[TERMS + t])


cdef int _load(Grid grid, object data) except -1:
    cdef Py_ssize_t i, t
    grid.load(data, grid.rows)
    for i in range(grid.rows):
        for t in range(TERMS):
            require(grid.row(i)[TERMS + t] >= 0, "a sum of squares is negative")
    return grid.require_within(-1e90, 1e90)
