cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t

from .constants cimport SQUARES_FLOOR, SQUARES_KEPT
from .grid cimport Grid

cdef enum:
    CHUNK = 8  # terms that are worked on together, in vector registers


cdef inline Py_ssize_t whole_chunks(Py_ssize_t n_terms) noexcept:
    return (n_terms + CHUNK - 1) // CHUNK * CHUNK


cdef inline void descend(double* weight, double* squares, double gradient, double rate) noexcept:
    """One step of AdaGrad. The small addition keeps a sum from fading into a slow subnormal."""
    squares[0] = SQUARES_KEPT * squares[0] + gradient * gradient + (1e-12 if squares[0] else 0)
    weight[0] -= rate * gradient / sqrt(squares[0] + SQUARES_FLOOR)


cdef inline void average(double* weight, double* squares, double theirs,
                         double their_squares) noexcept:
    """Each side counts by its squared gradients, which grow with the rows it was trained on."""
    squares[0] += their_squares
    if squares[0]:
        weight[0] += (theirs - weight[0]) * (their_squares / squares[0])


@cython.final
cdef class Family:
    cdef list names           # of its terms
    cdef Py_ssize_t width     # their number, in whole chunks
    cdef Grid forms           # rows for each term's power, gain, centring and gathered gradient
    cdef Grid shared          # one row, as in `Weights`
    cdef Py_ssize_t trained   # the width that has a gradient

    cdef void finish(self, double* block, Py_ssize_t width, Py_ssize_t n_classes,
                     double scale) noexcept
    cdef void step(self) noexcept
    cdef int mute(self, tuple beginnings) except -1
    cdef void merge(self, Family other) noexcept
    cdef int load(self, Grid grid, object data, list names) except -1


@cython.final
cdef class Weights:
    cdef Family family
    # Row 0 is for all classes and row 1 + c corrects class c. Each has a chunk of weights, then
    # the sums of their squared gradients, then the next chunk.
    cdef Grid grid

    cdef double weight(self, Py_ssize_t c, Py_ssize_t term) noexcept
    cdef list scores_of(self, const double* terms, Py_ssize_t stride, Py_ssize_t first,
                        Py_ssize_t count)
    cdef void reset(self, Py_ssize_t term, double weight) noexcept
    cdef void move(self, Py_ssize_t term, Py_ssize_t to) noexcept
    cdef void add_scores(self, const double* block, Py_ssize_t width, double* scores) noexcept
    cdef void train(self, const double* block, Py_ssize_t width, const double* errors) noexcept
    cdef void copy(self, Weights other, const int32_t* classes) noexcept
    cdef void merge(self, Weights other, const int32_t* classes) noexcept
