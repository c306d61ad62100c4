cimport cython
from libc.stdint cimport int32_t, uint8_t

from .codebook cimport Codebook
from .row cimport Row
from .sample cimport Sample


# A row that was learned, and must be scored as if it had not been.
cdef struct LeftOut:
    int32_t c       # -1 if there is none
    double weight   # as aged by now


@cython.final
cdef class Counts:
    # Weights are stored in each class's own unit.
    cdef public double[::1] units
    cdef public double[::1] totals
    cdef public double[:, :, ::1] cells     # by place, code and class
    cdef public double[:, ::1] masses       # of the values of each number, by class and place
    cdef public double[:, ::1] means
    cdef public double[:, ::1] variances
    cdef Codebook book
    cdef bint blurred

    # Scratch, from `prepare`.
    cdef Py_ssize_t n_classes
    cdef LeftOut own
    cdef double[::1] factors, per_units
    cdef float[:, ::1] moments

    cdef void age(self, int32_t c, double factor) noexcept
    cdef void learn(self, Row row, int32_t c, double w) noexcept
    cdef int prepare(self, Py_ssize_t n_classes, double alpha, LeftOut own) except -1 nogil
    cdef void write_cells(self, Row row, Py_ssize_t block, float* chunk) noexcept nogil
    cdef void write_densities(self, Row row, Py_ssize_t block, float gain,
                              float* chunk) noexcept nogil
    cdef int recode(self, Py_ssize_t place, const uint8_t* new_code, bytes before,
                    Sample sample) except -1


cdef double cell_factor(double everything, Py_ssize_t n_classes, double alpha) noexcept nogil
cdef void finish_cells(float* chunk, Py_ssize_t n_classes, float gain) noexcept nogil
cdef void write_slopes(Codebook book, Row row, Py_ssize_t block, Py_ssize_t n_classes, float gain,
                       float* chunk) noexcept nogil
