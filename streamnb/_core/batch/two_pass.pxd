from libc.stdint cimport int32_t

from ..likelihoods.lanes cimport LANES
from ..likelihoods.moments cimport Moments


cdef struct Sums:  # of one class, with a feature in each lane
    double centre[LANES]
    double high[3][LANES]  # of the weights, the deviations from the centre, and their squares
    double low[3][LANES]


cdef struct Block:
    Py_ssize_t size
    double* x        # LANES to a row; NaN is missing
    double* weights  # positive; NULL for all 1
    const int32_t* classes


cdef void sum_block(const Block* block, Sums* by_class, Py_ssize_t n_classes) noexcept nogil
cdef Moments moments_of(const Sums* sums, Py_ssize_t lane) noexcept nogil
