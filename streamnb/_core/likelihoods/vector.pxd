cimport cython

from .covariance cimport Covariance
from .likelihood cimport Likelihood


cdef struct Group:
    double weight
    double m2     # weighted sum of squared distances from the mean
    double noise  # bound on the error that unlearning has left in m2
    # Derived, in whitened units.
    bint whitened    # whether its whitened mean and `radius` are up to date
    double radius    # the squared distance of the mean from the centre
    double distance  # and from the value held


@cython.final
cdef class Vector(Likelihood):
    cdef Py_ssize_t length   # 0 until a value was read
    cdef double* x           # the value held
    cdef double* spare
    cdef bint changed        # set whenever another value is held
    cdef bint by_class       # whether to keep each class's scatter, so that a drop is exact

    cdef Py_ssize_t n_groups
    cdef Group* groups       # by class
    cdef double* means       # `length` for each class
    cdef double* centre      # the mean of all classes at the last refresh
    cdef Covariance covariance  # None until something is learned

    # The same, whitened.
    cdef double* white_x
    cdef double* white_means
    cdef double* white_centre
    cdef bint x_whitened, centre_whitened

    cdef inline bint take_changed(self) noexcept:
        cdef bint changed = self.changed
        self.changed = False
        return changed

    cdef bint measure(self) except -1
    cdef bytes packed(self)
    cdef int unpack(self, bytes packed) except -1


cdef double squared_distance(const double* a, const double* b, Py_ssize_t length) noexcept
cdef void fill_unseen(double* scores, const double* weights, Py_ssize_t n_classes) noexcept
