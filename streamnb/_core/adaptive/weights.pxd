cimport cython
from libc.stdint cimport int32_t


@cython.final
cdef class Terms:
    cdef float* values    # by chunk, class and lane
    cdef int32_t* labels  # of each chunk: its position in the weights, and its family
    cdef Py_ssize_t size, capacity, n_classes

    cdef void begin(self, Py_ssize_t n_classes) noexcept nogil
    cdef float* add(self, Py_ssize_t position, Py_ssize_t family) except NULL nogil


@cython.final
cdef class Weights:
    # The first axis has the weights, the sums of their squared gradients, and a saved copy of both.
    cdef public float[:, :, ::1] shared       # by family and lane
    cdef public float[:, :, ::1] own
    cdef public float[:, :, :, ::1] by_class
    cdef readonly float[:, ::1] heard         # by family and lane; 0 mutes a term, to measure it
    cdef readonly dict STATE
    cdef bint tied  # whether a family's lanes share one weight
    cdef float shared_rate, own_rate, class_rate

    cdef void add_scores(self, Terms terms, double* scores) noexcept nogil
    cdef void train(self, Terms terms, const float* errors) noexcept


cdef void finish(float* chunk, Py_ssize_t n_classes, float gain, float clip) noexcept nogil
cdef bint find_errors(const double* scores, Py_ssize_t n_classes, int32_t c, double w, double draw,
                      float* errors) noexcept
cdef double find_odds(const double* scores, Py_ssize_t n_classes, float* odds) noexcept
cdef double log_loss(const double* scores, Py_ssize_t n_classes, int32_t c) noexcept
