from libc.stdint cimport int32_t

from .floats cimport WIDTH, Floats, spread, sum_of
from .forest cimport Forest


# The sample's rows, as all trees but one see them.
cdef struct Fit:
    Py_ssize_t n, width, n_classes, tree
    float error      # the mean of the rows', which `choose_splits` finds
    float* weights   # by slot
    float* errors
    float* scales    # what turns a row's odds, times the prior, into probabilities
    const int32_t* classes
    float* prior     # by class; after it is room for `DIRECTIONS` times as many
    float* sums      # by leaf: the gradients, the curvatures and the weights, by class


cdef int choose_splits(Forest forest, Fit* fit) except -1


cdef inline float dot(const float* a, const float* b, Py_ssize_t n) noexcept:
    """The sum of `a` if `b` is NULL."""
    cdef Floats sums = spread(0)
    cdef Py_ssize_t i
    for i in range(n // WIDTH):
        sums += (<Floats*>a)[i] * (<Floats*>b)[i] if b else (<Floats*>a)[i]
    cdef float total = sum_of(sums)
    for i in range(n // WIDTH * WIDTH, n):
        total += a[i] * (b[i] if b else <float>1)
    return total
