"""How far some terms count in a label's log odds, trained by AdaGrad."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, sqrt

from ..support.memory cimport close_gap, extended
from ..support.values cimport array_bytes, require, stored_array

cdef double SHARED_RATE = 0.07, SHARED_MEMORY = 0.9998
# Squared gradients that a label starts with, so that one with few rows keeps the shared weights.
cdef double OWN_RATE = 0.15, OWN_INERTIA = 1000


cdef inline void _step_shared(double* weight, Py_ssize_t width, double gradient) noexcept:
    weight[width] = SHARED_MEMORY * weight[width] + gradient * gradient
    weight[0] -= SHARED_RATE * gradient / sqrt(1 + weight[width])


@cython.final
cdef class Weights:
    def __cinit__(self, *shared):
        self.width, self.n_classes = len(shared), TILT
        self.cover(1)
        for term, weight in enumerate(shared):
            self.of(0)[term] = weight

    def __dealloc__(self):
        PyMem_Free(self.rows)

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        if n_classes > self.n_classes:
            n_classes += n_classes // 8
            self.rows = <double*>extended(self.rows, self.n_classes - TILT, n_classes - TILT,
                                          2 * self.width * sizeof(double))
            self.n_classes = n_classes
        return 0

    cdef void add_scores(self, Shortlist shortlist, const double* terms, double* scores) noexcept:
        """`terms` has `width` of them for each label on the list."""
        cdef Py_ssize_t k, j
        for k in range(shortlist.size):
            for j in range(self.width):
                scores[k] += self.weight(shortlist, k, j) * terms[k * self.width + j]

    cdef void train(self, Shortlist shortlist, const double* terms, const double* errors) noexcept:
        """`errors` are the gradients of the loss by each score."""
        cdef Py_ssize_t k, j, width = self.width
        cdef double gradient, total, tilted
        cdef double* own
        for j in range(width):
            total = tilted = 0
            for k in range(shortlist.size):
                gradient = errors[k] * terms[k * width + j]
                total += gradient
                tilted += gradient * shortlist.rarity[k]
                own = self.of(shortlist.classes[k]) + j
                own[width] += gradient * gradient
                own[0] -= OWN_RATE * gradient / sqrt(OWN_INERTIA + own[width])
            _step_shared(self.of(0) + j, width, total)
            _step_shared(self.of(TILT) + j, width, tilted)

    cdef void drop_class(self, int32_t c) noexcept:
        close_gap(self.of(0), c, self.n_classes, 2 * self.width * sizeof(double))

    cdef void take(self, int32_t c, const double* theirs) noexcept:
        """Average a class's row with another, by how much each weight was trained."""
        cdef Py_ssize_t j, width = self.width
        cdef double* ours = self.of(c)
        for j in range(width):
            if theirs[width + j]:
                ours[width + j] += theirs[width + j]
                ours[j] += (theirs[j] - ours[j]) * (theirs[width + j] / ours[width + j])

    cdef int merge(self, Weights other, const int32_t* classes, Py_ssize_t n_classes) except -1:
        """Their class c is our `classes[c]`."""
        cdef int32_t c
        self.take(TILT, other.of(TILT))
        for c in range(min(n_classes, other.n_classes)):
            self.cover(classes[c] + 1)
            self.take(classes[c], other.of(c))
        return 0

    cdef bytes dump(self, Py_ssize_t n_classes):
        self.cover(n_classes)
        return array_bytes(self.rows, max(n_classes, 1) - TILT, 2 * self.width * sizeof(double))

    cdef int load(self, object data, Py_ssize_t n_classes) except -1:
        cdef Py_ssize_t i, size = max(n_classes, 1) - TILT
        cdef double* rows = <double*>stored_array(data, size, 2 * self.width * sizeof(double))
        PyMem_Free(self.rows)
        self.rows, self.n_classes = rows, size + TILT
        for i in range(2 * self.width * size):
            require(0 <= rows[i] <= 1e100 if i // self.width % 2 else fabs(rows[i]) <= 1e20,
                    "a weight is out of range")
        return 0
