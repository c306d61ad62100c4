"""The weighted sum of terms, and the learning of its weights from the log loss.

A term's weight has three parts: one that its family shares, so that a thousand features learn
together what one could not; its own; and a correction per class.
"""
cimport cython
from libc.math cimport INFINITY

from ..support.values cimport require
from ..support.simd cimport quick_log, vectorised
from .terms cimport DIRECT, TERMS

cdef double FAMILY_RATE = 0.03, OWN_RATE = 0.06, CLASS_RATE = 0.04
cdef double CLIP = 8           # no term may put a class further than this below its best
cdef double NEGLIGIBLE = 1e-3  # an error too small to be worth a class's correction
cdef double[TERMS] CENTRED
CENTRED[:] = [t != DIRECT for t in range(TERMS)]


@cython.final
cdef class Family:
    """What all features of one kind share. `terms` maps a place to its (power, gain, weight)."""

    def __cinit__(self, dict terms not None):
        cdef Py_ssize_t t
        self.shared = Grid(1, 2 * TERMS)
        for t in range(TERMS):
            self.powers[t], self.gains[t], self.shared.values[t] = terms.get(t, (0, 0, 0))

    cdef void settle(self, double* block, Py_ssize_t n_classes, double scale) noexcept:
        """Turn what was written into terms: take logs, clip, centre, and apply the gains."""
        _settle(block, n_classes, self.powers, self.gains, scale)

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
        _add_scores(self.family.shared.values, self.grid.values, self.grid.rows - 1, block, scores)

    cdef void train(self, const double* block, const double* errors) noexcept:
        """`errors` is the gradient of the loss by each class's score."""
        _train(self.grid.values, self.grid.rows - 1, block, errors, self.family.gradient)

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


# These copy their operands to local arrays, so that the compiler knows that none overlap.

cdef vectorised _settle(double* block, Py_ssize_t n_classes, const double* family_powers,
                        const double* gains, double scale) noexcept:
    cdef double[TERMS] powers, best, mean, factors
    cdef double term, logged
    cdef Py_ssize_t c, t
    for t in range(TERMS):
        powers[t] = family_powers[t]
        factors[t] = gains[t] * scale
        best[t] = -INFINITY
        mean[t] = 0
    for c in range(n_classes):
        for t in range(TERMS):
            term = block[c * TERMS + t]
            logged = powers[t] * quick_log(term)
            term = logged if powers[t] * term != 0 else term
            block[c * TERMS + t] = term
            best[t] = term if term > best[t] else best[t]
    for c in range(n_classes):
        for t in range(TERMS):
            term = block[c * TERMS + t]
            term = term if term > best[t] - CLIP else best[t] - CLIP
            block[c * TERMS + t] = term
            mean[t] += term
    for t in range(TERMS):
        mean[t] *= CENTRED[t] / n_classes
    for c in range(n_classes):
        for t in range(TERMS):
            block[c * TERMS + t] = (block[c * TERMS + t] - mean[t]) * factors[t]


cdef vectorised _add_scores(const double* shared, const double* rows, Py_ssize_t n_classes,
                            const double* block, double* scores) noexcept:
    cdef double[TERMS] common, parts
    cdef Py_ssize_t c, t
    for t in range(TERMS):
        common[t] = shared[t] + rows[t]
    for c in range(n_classes):
        for t in range(TERMS):
            parts[t] = (common[t] + rows[(1 + c) * 2 * TERMS + t]) * block[c * TERMS + t]
        for t in range(TERMS // 2):
            parts[t] += parts[TERMS // 2 + t]
        scores[c] += (parts[0] + parts[2]) + (parts[1] + parts[3])


cdef vectorised _train(double* rows, Py_ssize_t n_classes, const double* block,
                       const double* errors, double* family_gradient) noexcept:
    cdef double[TERMS] gradient, total
    cdef Py_ssize_t c, t
    for t in range(TERMS):
        total[t] = 0
    for c in range(n_classes):
        for t in range(TERMS):
            gradient[t] = errors[c] * block[c * TERMS + t]
            total[t] += gradient[t]
        if abs(errors[c]) > NEGLIGIBLE:
            _descend_row(rows + (1 + c) * 2 * TERMS, gradient, CLASS_RATE)
    _descend_row(rows, total, OWN_RATE)
    for t in range(TERMS):
        family_gradient[t] += total[t]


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
