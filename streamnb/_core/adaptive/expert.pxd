cimport cython
from libc.stdint cimport int32_t

from ..likelihoods.likelihood cimport Likelihood
from .grid cimport Grid
from .mixer cimport Weights

cdef enum:
    LASTING, RECENT, FAST, MEMORIES


# A row's value of one number or category.
cdef struct Coordinate:
    Py_ssize_t axis   # the feature's place
    double value
    double precision  # 1 / spread**2; 0 if distances cannot be measured yet
    bint is_level


# How another model's things become ours.
cdef struct Translation:
    const int32_t* classes
    const double* places  # of its features
    double factors[3]     # for its stored weights, by memory


# What the experts of one ensemble share.
@cython.final
cdef class Setting:
    cdef Py_ssize_t n_classes
    cdef double alpha
    cdef double unit[3]     # by memory, the stored weight of a new row
    cdef Grid totals        # the weight of all rows: a row per class, a column per memory

    # About the row in hand.
    cdef Coordinate* point
    cdef Py_ssize_t point_size
    cdef double weights[3]  # by memory, its stored weight, while it is learned or unlearned
    cdef bint weighed       # then also: whether its terms were the last to be written
    cdef bint for_order_free  # whether it is the order-free ensemble that asks
    cdef Py_ssize_t slot    # its place in the reservoir; -1 if it comes from the stream
    cdef int32_t left_out   # its class, if it was learned and must be scored as if not; else -1
    cdef double left_out_weight

    cdef inline double own(self, Py_ssize_t c, double unit) noexcept:
        """What must be taken off a count of class c that includes the row in hand."""
        return self.left_out_weight * unit if c == self.left_out else 0


# A number's range without its outliers. Its histogram measures it.
@cython.final
cdef class Scale:
    cdef double centre
    cdef double spread  # the standard deviation; 0 until the values have varied


cdef class Expert:
    cdef Setting setting
    cdef Likelihood feature   # None for an expert on the whole row
    cdef Scale scale
    cdef Weights weights      # of the committee that made it
    cdef Py_ssize_t first     # the place of its first term in `weights`
    cdef Py_ssize_t n_terms   # in use

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1
    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row)
    cdef int train(self, int32_t c, double w, const double* chances) except -1
    cdef int learn(self, double x, int32_t c) except -1
    cdef int unlearn(self, double x, int32_t c) except -1
    cdef int restart(self, Grid values) except -1
    cdef int follow(self, Expert original) except -1
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int drop_feature(self, Py_ssize_t place) except -1
    cdef void rescale(self, int memory, double factor) noexcept
    cdef int merge(self, Expert other, const Translation* theirs) except -1
    cdef object dump(self)
    cdef int load(self, object state, Py_ssize_t n_features) except -1


cdef inline double aged(double weight, double factor) noexcept:
    """A stored weight in a new epoch. What is too light to matter becomes zero."""
    return weight * factor if weight * factor > 1e-40 else 0
