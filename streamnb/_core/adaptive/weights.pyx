"""A row's terms, and the weights that add them up, which AdaGrad learns from the log loss.

Terms come in chunks: LANES of them for each class in turn. A term's weight has three parts: one
that its family shares, so that a thousand features learn together what one could not; its own;
and one per class.
"""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport log
from libc.string cimport memset

from ..support.memory cimport resized
from ..support.simd cimport vectorised
from .constants cimport LANES
from .floats cimport exp_of, least, most, sqrtf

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
        cdef Py_ssize_t width = self.n_classes * LANES, capacity = 2 * self.size + 1
        if self.size >= self.capacity:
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
        for name in self.STATE:
            array = np.asarray(getattr(self, name))
            array[2:] = array[:2]

    def restore(self):
        for name in self.STATE:
            array = np.asarray(getattr(self, name))
            array[:2] = array[2:]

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
        _add_scores(self, terms, scores)

    cdef void train(self, Terms terms, const float* errors) noexcept:
        """`errors` is the gradient of the loss by each class's score."""
        _train(self, terms, errors)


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
    return log(odds)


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


# These copy their operands to local arrays, so that the compiler knows that none overlap.

cdef vectorised _finish(float* chunk, Py_ssize_t n_classes, float gain, float clip) noexcept nogil:
    cdef float[LANES] best, mean
    cdef float* terms
    cdef Py_ssize_t c, lane
    for lane in range(LANES):
        best[lane], mean[lane] = chunk[lane], 0
    for c in range(1, n_classes):
        terms = chunk + c * LANES
        for lane in range(LANES):
            best[lane] = most(best[lane], terms[lane])
    for c in range(n_classes):
        terms = chunk + c * LANES
        for lane in range(LANES):
            terms[lane] = most(terms[lane] - best[lane], -clip)
            mean[lane] += terms[lane]
    for lane in range(LANES):
        mean[lane] /= <float>n_classes
    for c in range(n_classes):
        terms = chunk + c * LANES
        for lane in range(LANES):
            terms[lane] = (terms[lane] - mean[lane]) * gain


cdef vectorised _add_scores(Weights weights, Terms terms, double* scores) noexcept nogil:
    cdef float[LANES] sums
    cdef const float* shared
    cdef const float* own
    cdef const float* by_class
    cdef const float* values
    cdef Py_ssize_t c, i, lane
    for c in range(terms.n_classes if terms.size else 0):
        for lane in range(LANES):
            sums[lane] = 0
        for i in range(terms.size):
            shared = &weights.shared[0, terms.labels[2 * i + 1], 0]
            own = &weights.own[0, 0, 0] + terms.labels[2 * i] * LANES
            by_class = &weights.by_class[0, c, 0, 0] + terms.labels[2 * i] * LANES
            values = terms.values + (i * terms.n_classes + c) * LANES
            for lane in range(LANES):
                sums[lane] += (shared[lane] + own[lane] + by_class[lane]) * (
                    values[lane] * weights.heard[terms.labels[2 * i + 1], lane])
        scores[c] += _total(sums)


cdef vectorised _train(Weights weights, Terms terms, const float* errors) noexcept:
    cdef float[MAX_FAMILIES][LANES] by_family
    cdef float[LANES] gradient, total
    cdef const float* values = terms.values
    cdef float error
    cdef Py_ssize_t c, i, at, lane
    memset(by_family, 0, sizeof(by_family))
    for i in range(terms.size):
        at = terms.labels[2 * i] * LANES
        for lane in range(LANES):
            total[lane] = 0
        for c in range(terms.n_classes):
            error = errors[c]
            for lane in range(LANES):
                gradient[lane] = error * values[lane]
                total[lane] += gradient[lane]
            if abs(error) > NEGLIGIBLE and weights.class_rate:
                _descend(&weights.by_class[0, c, 0, 0] + at, &weights.by_class[1, c, 0, 0] + at,
                         gradient, weights.class_rate)
            values += LANES
        _descend(&weights.own[0, 0, 0] + at, &weights.own[1, 0, 0] + at, total, weights.own_rate)
        at = terms.labels[2 * i + 1]
        for lane in range(LANES):
            by_family[at][lane] += total[lane]
    for i in range(weights.shared.shape[1] if terms.size else 0):
        error = _total(by_family[i])
        for lane in range(LANES):
            total[lane] = error if weights.tied else by_family[i][lane]
        _descend(&weights.shared[0, i, 0], &weights.shared[1, i, 0], total, weights.shared_rate)


cdef inline float _total(const float* lanes) noexcept nogil:
    return (((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
            + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7])))


cdef inline void _descend(float* weights, float* squares, const float* gradient,
                          float rate) noexcept:
    """The small addition keeps a sum from fading into a slow subnormal."""
    cdef float[LANES] sums, steps
    cdef Py_ssize_t lane
    for lane in range(LANES):
        sums[lane] = (SQUARES_KEPT * abs(squares[lane]) + gradient[lane] * gradient[lane]
                      + <float>1e-20)
        steps[lane] = rate * gradient[lane] / sqrtf(sums[lane] + SQUARES_FLOOR)
    for lane in range(LANES):
        squares[lane] = sums[lane]
    for lane in range(LANES):
        weights[lane] -= steps[lane]
