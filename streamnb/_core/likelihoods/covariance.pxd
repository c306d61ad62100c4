cimport cython
from libc.stdint cimport int32_t


@cython.final
cdef class Covariance:
    cdef Py_ssize_t length

    # The scatter is the weighted sum of the outer products of the deviations from the class means.
    cdef object scatter        # its lower triangle, as of the last refresh
    cdef double trace          # of that
    cdef double noise          # bound on the error that unlearning has left in the trace
    cdef double[:, ::1] deviations  # those since then
    cdef double[::1] weights
    cdef Py_ssize_t n_pending
    cdef double change         # how far they move the trace, whatever their signs
    cdef dict parts            # each class's own scatter, packed by row; None if they are not kept

    # Settled at a refresh.
    cdef double variance       # the mean over the dimensions; 0 while no vector has differed
    cdef double freedom        # the rows behind the scatter, less one for each class

    # Derived from the above when it is first needed.
    cdef bint factorised
    cdef object factor         # Cholesky's, of the covariance / `variance`; None for the identity
    cdef double gain           # what a stored weight in the scatter weighs in that covariance
    cdef double log_peak       # of the normal density
    cdef object operand
    cdef double[::1] operand_values

    cdef int add(self, int32_t c, const double* deviation, double w) except -1
    cdef bint is_due(self) noexcept
    cdef int refresh(self, double freedom, double weight, double between) except -1
    cdef int whiten(self, const double* x, double* white) except -1
    cdef int rescale(self, double factor) except -1
    cdef int merge(self, Covariance other, const int32_t* classes, double factor) except -1
    cdef int drop_class(self, int32_t c, double share, double noise) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


cdef Py_ssize_t pending_rows(Py_ssize_t length) noexcept
