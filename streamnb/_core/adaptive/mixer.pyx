"""The weighted sum of terms, and the learning of its weights from the log loss.

A term's weight has three parts: one that its family shares, so that a thousand features learn
together what one could not; its own; and a correction per class. A block holds `width` terms for
each class in turn.
"""
cimport cython
from libc.math cimport INFINITY

from ..support.simd cimport quick_log, vectorised
from ..support.values cimport require
from .constants cimport CLASS_RATE, CLIP, FAMILY_RATE, NEGLIGIBLE, OWN_RATE

cdef enum:
    POWER, GAIN, CENTRED, GRADIENT, FORMS


cdef inline Py_ssize_t _column(Py_ssize_t term) noexcept:
    return term + term // CHUNK * CHUNK


@cython.final
cdef class Family:
    """What all features of one kind share. A term is (name, power, gain, centred, first weight)."""

    def __cinit__(self, list terms not None):
        cdef Py_ssize_t t
        self.names = [term[0] for term in terms]
        self.width = whole_chunks(len(terms))
        self.forms = Grid(FORMS, self.width)
        self.shared = Grid(1, 2 * self.width)
        for t, term in enumerate(terms):
            (self.forms.row(POWER)[t], self.forms.row(GAIN)[t], self.forms.row(CENTRED)[t],
             self.shared.values[_column(t)]) = term[1:]

    cdef void finish(self, double* block, Py_ssize_t width, Py_ssize_t n_classes,
                     double scale) noexcept:
        """Turn what was written into terms: take logs, clip, centre, and apply the gains."""
        cdef Py_ssize_t t
        for t in range(0, width, 8):
            _finish(block + t, width, n_classes, self.forms.values + t, self.width, scale)

    cdef void step(self) noexcept:
        cdef Py_ssize_t t
        cdef double* gradient = self.forms.row(GRADIENT)
        for t in range(0, self.trained, 8):
            _step(self.shared.values + 2 * t, gradient + t)
        self.trained = 0

    cdef int mute(self, tuple beginnings) except -1:
        cdef Py_ssize_t t
        for t, name in enumerate(self.names):
            self.forms.row(GAIN)[t] *= not name.startswith(beginnings)
        return 0

    cdef void merge(self, Family other) noexcept:
        _average_row(self.shared.values, other.shared.values, self.width)

    cdef int load(self, Grid grid, object data, list names) except -1:
        """Fill a grid of weights that was stored for these terms. Any other term weighs nothing."""
        cdef Grid stored = Grid(0, 2 * whole_chunks(len(names)))
        cdef Py_ssize_t i, ours, theirs
        stored.load(data, grid.rows)
        stored.require_within(-1e90, 1e90)
        grid.clear()
        for theirs, name in enumerate(names):
            if name is not None:
                require(name in self.names, "a weight belongs to an unknown term")
                ours, theirs = _column(self.names.index(name)), _column(theirs)
                for i in range(grid.rows):
                    require(stored.row(i)[theirs + CHUNK] >= 0, "a sum of squares is negative")
                    grid.row(i)[ours] = stored.row(i)[theirs]
                    grid.row(i)[ours + CHUNK] = stored.row(i)[theirs + CHUNK]
        return 0


@cython.final
cdef class Weights:
    """The weights of one block of terms."""

    def __cinit__(self, Family family not None):
        self.family = family
        self.grid = Grid(1, 2 * family.width)

    cdef double weight(self, Py_ssize_t c, Py_ssize_t term) noexcept:
        """For class c, or without any correction if it is -1."""
        cdef Py_ssize_t at = _column(term)
        return self.family.shared.values[at] + self.grid.values[at] + (
            self.grid.row(1 + c)[at] if c >= 0 else 0)

    cdef list scores_of(self, const double* terms, Py_ssize_t stride, Py_ssize_t first,
                        Py_ssize_t count):
        """By class, what `count` terms add to the score. `terms` points at the term `first`."""
        return [sum([self.weight(c, first + t) * terms[c * stride + t] for t in range(count)])
                for c in range(self.grid.rows - 1)]

    cdef void reset(self, Py_ssize_t term, double weight) noexcept:
        """Start a term anew, in a family that has no other block."""
        cdef Py_ssize_t i, at = _column(term)
        for i in range(self.grid.rows):
            self.grid.row(i)[at] = self.grid.row(i)[at + CHUNK] = 0
        self.family.shared.values[at], self.family.shared.values[at + CHUNK] = weight, 0

    cdef void move(self, Py_ssize_t term, Py_ssize_t to) noexcept:
        """Likewise, give a term another place."""
        _move_column(self.grid, _column(term), _column(to))
        _move_column(self.family.shared, _column(term), _column(to))

    cdef void add_scores(self, const double* block, Py_ssize_t width, double* scores) noexcept:
        cdef Py_ssize_t t
        for t in range(0, width, 8):
            _add_scores(self.family.shared.values + 2 * t, self.grid.values + 2 * t,
                        self.grid.width, self.grid.rows - 1, block + t, width, scores)

    cdef void train(self, const double* block, Py_ssize_t width, const double* errors) noexcept:
        """`errors` is the gradient of the loss by each class's score."""
        cdef Py_ssize_t t
        self.family.trained = width
        for t in range(0, width, 8):
            _train(self.grid.values + 2 * t, self.grid.width, self.grid.rows - 1, block + t, width,
                   errors, self.family.forms.row(GRADIENT) + t)

    cdef void copy(self, Weights other, const int32_t* classes) noexcept:
        """Take another model's weights, in a family that has no other block."""
        self.grid.clear()
        self.family.shared.clear()
        self.family.shared.add_row(0, other.family.shared.values, 1)
        self.merge(other, classes)

    cdef void merge(self, Weights other, const int32_t* classes) noexcept:
        cdef Py_ssize_t c
        _average_row(self.grid.row(0), other.grid.row(0), self.family.width)
        for c in range(other.grid.rows - 1):
            _average_row(self.grid.row(1 + classes[c]), other.grid.row(1 + c), self.family.width)


# These take one chunk. They copy their operands to local arrays, so that the compiler knows that
# none overlap.

cdef vectorised _finish(double* block, Py_ssize_t stride, Py_ssize_t n_classes,
                        const double* forms, Py_ssize_t forms_stride, double scale) noexcept:
    cdef double[CHUNK] powers, best, mean, factors
    cdef double term, logged, clip = CLIP
    cdef double* terms
    cdef Py_ssize_t c, t
    for t in range(CHUNK):
        powers[t] = forms[POWER * forms_stride + t]
        factors[t] = forms[GAIN * forms_stride + t] * scale
        best[t] = -INFINITY
        mean[t] = 0
    for c in range(n_classes):
        terms = block + c * stride
        for t in range(CHUNK):
            term = terms[t]
            logged = powers[t] * quick_log(term)
            term = logged if powers[t] * term != 0 else term
            terms[t] = term
            best[t] = term if term > best[t] else best[t]
    for c in range(n_classes):
        terms = block + c * stride
        for t in range(CHUNK):
            term = terms[t] if terms[t] > best[t] - clip else best[t] - clip
            terms[t] = term
            mean[t] += term
    for t in range(CHUNK):
        mean[t] *= forms[CENTRED * forms_stride + t] / n_classes
    for c in range(n_classes):
        terms = block + c * stride
        for t in range(CHUNK):
            terms[t] = (terms[t] - mean[t]) * factors[t]


cdef vectorised _add_scores(const double* shared, const double* rows, Py_ssize_t rows_stride,
                            Py_ssize_t n_classes, const double* block, Py_ssize_t stride,
                            double* scores) noexcept:
    cdef double[CHUNK] common, parts
    cdef Py_ssize_t c, t
    for t in range(CHUNK):
        common[t] = shared[t] + rows[t]
    for c in range(n_classes):
        rows += rows_stride
        for t in range(CHUNK):
            parts[t] = (common[t] + rows[t]) * block[t]
        for t in range(CHUNK // 2):
            parts[t] += parts[CHUNK // 2 + t]
        scores[c] += (parts[0] + parts[2]) + (parts[1] + parts[3])
        block += stride


cdef vectorised _train(double* rows, Py_ssize_t rows_stride, Py_ssize_t n_classes,
                       const double* block, Py_ssize_t stride, const double* errors,
                       double* family_gradient) noexcept:
    cdef double[CHUNK] gradient, total
    cdef Py_ssize_t c, t
    for t in range(CHUNK):
        total[t] = 0
    for c in range(n_classes):
        for t in range(CHUNK):
            gradient[t] = errors[c] * block[t]
            total[t] += gradient[t]
        if abs(errors[c]) > NEGLIGIBLE:
            _descend_chunk(rows + (1 + c) * rows_stride, gradient, CLASS_RATE)
        block += stride
    _descend_chunk(rows, total, OWN_RATE)
    for t in range(CHUNK):
        family_gradient[t] += total[t]


cdef vectorised _step(double* shared, double* gathered) noexcept:
    cdef double[CHUNK] gradient
    cdef Py_ssize_t t
    for t in range(CHUNK):
        gradient[t], gathered[t] = gathered[t], 0
    _descend_chunk(shared, gradient, FAMILY_RATE)


cdef inline void _descend_chunk(double* chunk, const double* gradient, double rate) noexcept:
    cdef Py_ssize_t t
    for t in range(CHUNK):
        descend(&chunk[t], &chunk[CHUNK + t], gradient[t], rate)


cdef void _move_column(Grid grid, Py_ssize_t at, Py_ssize_t to) noexcept:
    cdef Py_ssize_t i
    for i in range(grid.rows):
        grid.row(i)[to], grid.row(i)[to + CHUNK] = grid.row(i)[at], grid.row(i)[at + CHUNK]


cdef void _average_row(double* row, const double* theirs, Py_ssize_t width) noexcept:
    cdef Py_ssize_t t, at
    for t in range(width):
        at = _column(t)
        average(&row[at], &row[at + CHUNK], theirs[at], theirs[at + CHUNK])
