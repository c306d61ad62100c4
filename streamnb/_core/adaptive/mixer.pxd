cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from .grid cimport Grid


cdef inline void descend(double* weight, double* squares, double gradient, double rate) noexcept:
    """One step of AdaGrad. Old gradients fade slowly, so that learning never stops."""
    squares[0] = 0.9999 * squares[0] + gradient * gradient + 1e-12
    weight[0] -= rate * gradient / sqrt(squares[0] + 0.1)


cdef inline void average(double* weight, double* squares, double theirs,
                         double their_squares) noexcept:
    """Each side counts by its squared gradients, which grow with the rows it was trained on."""
    squares[0] += their_squares
    if squares[0]:
        weight[0] += (theirs - weight[0]) * (their_squares / squares[0])


@cython.final
cdef class Family:
    cdef double powers[8]    # that turn what was written into a likelihood; 0 if it is a log
    cdef double gains[8]     # what the terms are multiplied by; this sets how fast they are learned
    cdef Grid shared         # one row, as in `Weights`
    cdef double gradient[8]  # gathered over the current row

    cdef void settle(self, double* block, Py_ssize_t n_classes, double scale) noexcept
    cdef void step(self) noexcept
    cdef void merge(self, Family other) noexcept
    cdef int load(self, object data) except -1


@cython.final
cdef class Weights:
    cdef Family family
    # Row 0 is for all classes and row 1 + c corrects class c. Each has the weights, then the sums
    # of their squared gradients.
    cdef Grid grid

    cdef double weight(self, Py_ssize_t c, Py_ssize_t term) noexcept
    cdef void add_scores(self, const double* block, double* scores) noexcept
    cdef void train(self, const double* block, const double* errors) noexcept
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef void drop_class(self, int32_t c) noexcept
    cdef void merge(self, Weights other, const int32_t* classes) noexcept
    cdef int load(self, object data) except -1
