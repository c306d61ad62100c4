"""A row's terms, and the weights that add them up, which AdaGrad learns from the log loss.

Terms come in chunks: LANES of them for each class in turn. A term's weight has three parts: one
that its family shares, so that a thousand features learn together what one could not; its own;
and one per class.
"""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy, memset

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .constants cimport LANES
from .floats cimport WIDTH, Floats, exp_of, greater, least, log_of, spread, sqrtf, sum_of

import numpy as np

from .arrays import Field, allocate

cdef extern from *:
    const float SQUARES_KEPT "0.9999f"  # per step, so that learning never stops
    const float SQUARES_FLOOR "0.1f"    # damps the first steps
    const float NEGLIGIBLE "2e-3f"      # an error too small to be worth a step of a class's part
    const double LARGE_ERROR "0.1"      # one that always trains; half of it does half the time
    const double HEAVIEST_STEP "100.0"  # a heavier row trains as if it weighed this

cdef enum:
    MAX_FAMILIES = 8


@cython.final
cdef class Terms:
    """Scratch memory."""

    def __dealloc__(self):
        PyMem_Free(self.values)
        PyMem_Free(self.labels)

    cdef void begin(self, Py_ssize_t n_classes) noexcept nogil:
        if n_classes > self.n_classes:
            self.capacity = 0
        self.size, self.n_classes = 0, n_classes

    cdef float* add(self, Py_ssize_t position, Py_ssize_t family) except NULL nogil:
        """A chunk of zeros, which is valid until the next is added."""
        cdef Py_ssize_t width = self.n_classes * LANES, capacity = 2 * self.size + 2
        if self.size + 1 >= self.capacity:  # One more is for their sums.
            with gil:
                self.values = <float*>resized(self.values, capacity * width, sizeof(float))
                self.labels = <int32_t*>resized(self.labels, 2 * capacity, sizeof(int32_t))
            self.capacity = capacity
        self.labels[2 * self.size], self.labels[2 * self.size + 1] = position, family
        self.size += 1
        return <float*>memset(self.values + (self.size - 1) * width, 0, width * sizeof(float))


@cython.final
cdef class Weights:
    def __init__(self, dict sizes, tuple axes, list first, rates):
        """`first` has each family's first weight, or one for each of its lanes."""
        self.STATE = {
            name: Field((4, *shape), "<f4", -1e30, 1e30) for name, shape in
            [("shared", (len(first), LANES)), ("own", axes), ("by_class", ("class", *axes))]}
        allocate(self, sizes)
        self.heard = np.ones((len(first), LANES), np.float32)
        self.tied = not isinstance(first[0], list)
        self.shared_rate, self.own_rate, self.class_rate = rates
        for shared, weights in zip(np.asarray(self.shared)[0], first):
            shared[:LANES if self.tied else len(weights)] = weights
        self.save()

    def save(self):
        _copy_halves(self, 0, 2)

    def restore(self):
        _copy_halves(self, 2, 0)

    def merge(self, Weights other not None):
        """Each side counts by its squared gradients, which grow with the rows it was trained on."""
        for name in self.STATE:
            ours, theirs = np.asarray(getattr(self, name)), np.asarray(getattr(other, name))
            ours[1] += theirs[1]
            ours[0] += (theirs[0] - ours[0]) * (theirs[1] / np.maximum(ours[1], 1e-30))
        self.save()

    def contributions(self, Terms terms not None):
        """The chunks' positions, and what each term adds to a score, by chunk, class and lane."""
        cdef Py_ssize_t n = terms.n_classes
        labels = np.frombuffer((<char*>terms.labels)[:8 * terms.size] if terms.size else b"", "i4")
        values = np.frombuffer(
            (<char*>terms.values)[:4 * LANES * n * terms.size] if terms.size else b"", "f4")
        positions, families = labels[::2], labels[1::2]
        own = np.reshape(self.own[0], (-1, LANES))
        weights = (np.take(self.shared[0], families, 0) + own[positions]
                   + np.reshape(self.by_class[0, :n], (n, *own.shape))[:, positions])
        return positions, weights.swapaxes(0, 1) * values.reshape(-1, n, LANES).astype(float)

    cdef void add_scores(self, Terms terms, double* scores) noexcept nogil:
        if terms.size:
            _add_scores(self, terms, scores)

    cdef void train(self, Terms terms, const float* errors) noexcept:
        """`errors` is the gradient of the loss by each class's score."""
        if terms.size:
            _train(self, terms, errors)


cdef void _copy_halves(Weights self, Py_ssize_t source, Py_ssize_t target) noexcept:
    memcpy(&self.shared[target, 0, 0], &self.shared[source, 0, 0], 2 * self.shared.strides[0])
    memcpy(&self.own[target, 0, 0], &self.own[source, 0, 0],
           2 * self.own.shape[1] * self.own.shape[2] * sizeof(float))
    memcpy(&self.by_class[target, 0, 0, 0], &self.by_class[source, 0, 0, 0],
           2 * self.by_class.shape[1] * self.own.shape[1] * self.own.shape[2] * sizeof(float))


cdef void finish(float* chunk, Py_ssize_t n_classes, float gain, float clip) noexcept nogil:
    """Keep each term within `clip` of its best class, and centre it.

    The gain sets how fast its weight is learned.
    """
    _finish(chunk, n_classes, gain, clip)


cdef bint find_errors(const double* scores, Py_ssize_t n_classes, int32_t c, double w, double draw,
                      float* errors) noexcept:
    """False if the row is not to train. A small error does now and then, for as much more."""
    cdef double total = find_odds(scores, n_classes, errors)
    cdef double chance = min((1 - errors[c] / total) * max(w, 1) / LARGE_ERROR, 1)
    cdef Py_ssize_t k
    if not draw < chance:
        return False
    w = min(w, HEAVIEST_STEP) / chance
    errors[c] -= total
    for k in range(n_classes):
        errors[k] *= w / total
    return True


cdef double log_loss(const double* scores, Py_ssize_t n_classes, int32_t c) noexcept:
    """Capped, so that no few rows decide."""
    cdef Py_ssize_t k
    cdef double odds = 0
    for k in range(n_classes):
        odds += exp_of(least(scores[k] - scores[c], 8))
    return log_of(odds)


cdef double find_odds(const double* scores, Py_ssize_t n_classes, float* odds) noexcept:
    """Against the best class. Return their sum."""
    cdef Py_ssize_t k
    cdef double top = scores[0], total = 0
    for k in range(n_classes):
        top = max(top, scores[k])
    for k in range(n_classes):
        odds[k] = exp_of(scores[k] - top)
    for k in range(n_classes):
        total += odds[k]
    return total


cdef vectorised _finish(float* chunk, Py_ssize_t n_classes, float gain, float clip) noexcept nogil:
    cdef Floats* terms
    cdef Floats best, mean, term, floor = spread(-clip)
    cdef Py_ssize_t c, part, parts = LANES // WIDTH
    cdef float share = <float>1 / n_classes
    for part in range(parts):
        terms = <Floats*>chunk + part
        best, mean = terms[0], spread(0)
        for c in range(1, n_classes):
            best = greater(best, terms[c * parts])
        for c in range(n_classes):
            term = terms[c * parts] - best
            terms[c * parts] = term = greater(term, floor)
            mean += term
        mean *= share
        for c in range(n_classes):
            terms[c * parts] = (terms[c * parts] - mean) * gain


cdef vectorised _add_scores(Weights weights, Terms terms, double* scores) noexcept nogil:
    cdef Py_ssize_t c, i, part, at, family, n = terms.n_classes, parts = LANES // WIDTH
    cdef Py_ssize_t stride = weights.own.shape[1] * weights.own.shape[2] // WIDTH
    cdef const Floats* by_class = <Floats*>&weights.by_class[0, 0, 0, 0]
    cdef const Floats* values
    cdef Floats* sums = <Floats*>terms.values + terms.size * n * parts
    cdef Floats common, heard
    for c in range(n):
        sums[c] = spread(0)
    for i in range(terms.size):
        for part in range(parts):
            at, family = terms.labels[2 * i] * parts + part, terms.labels[2 * i + 1] * parts + part
            values = <Floats*>terms.values + i * n * parts + part
            common = (<Floats*>&weights.shared[0, 0, 0])[family] + (
                <Floats*>&weights.own[0, 0, 0])[at]
            heard = (<Floats*>&weights.heard[0, 0])[family]
            for c in range(n):
                sums[c] += (common + by_class[c * stride + at]) * (values[c * parts] * heard)
    for c in range(n):
        scores[c] += sum_of(sums[c])


cdef vectorised _train(Weights weights, Terms terms, const float* errors) noexcept:
    cdef Floats[MAX_FAMILIES * LANES] by_family
    cdef Floats gradient, total
    cdef const Floats* values
    cdef Py_ssize_t c, i, at, part, n = terms.n_classes, parts = LANES // WIDTH
    cdef Py_ssize_t stride = weights.own.shape[1] * weights.own.shape[2] // WIDTH
    cdef Py_ssize_t families = weights.shared.shape[1]
    cdef Floats* by_class = <Floats*>&weights.by_class[0, 0, 0, 0]
    cdef float tied
    for i in range(families * parts):
        by_family[i] = spread(0)
    for i in range(terms.size):
        for part in range(parts):
            at, total = terms.labels[2 * i] * parts + part, spread(0)
            values = <Floats*>terms.values + i * n * parts + part
            for c in range(n):
                gradient = values[c * parts] * errors[c]
                total += gradient
                if abs(errors[c]) > NEGLIGIBLE:
                    _descend(by_class + c * stride + at, weights.by_class.shape[1] * stride,
                             &gradient, weights.class_rate)
            _descend(<Floats*>&weights.own[0, 0, 0] + at, stride, &total, weights.own_rate)
            by_family[terms.labels[2 * i + 1] * parts + part] += total
    for i in range(families):
        tied = 0
        for part in range(parts):
            tied += sum_of(by_family[i * parts + part])
        for part in range(parts):
            total = spread(tied) if weights.tied else by_family[i * parts + part]
            _descend(<Floats*>&weights.shared[0, i, 0] + part, families * parts, &total,
                     weights.shared_rate)


cdef inline void _descend(Floats* weights, Py_ssize_t to_squares, const Floats* gradient,
                          float rate) noexcept:
    """The small addition keeps a sum from fading into a slow subnormal."""
    cdef Floats squares = weights[to_squares], nothing = spread(0)
    squares = greater(squares, nothing) * SQUARES_KEPT + (gradient[0] * gradient[0] + <float>1e-20)
    weights[to_squares] = squares
    cdef float[LANES] roots
    cdef int i
    (<Floats*>roots)[0] = squares + SQUARES_FLOOR
    for i in range(WIDTH):
        roots[i] = sqrtf(roots[i])
    weights[0] -= gradient[0] * rate / (<Floats*>roots)[0]
