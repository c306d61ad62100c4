"""The terms of logistic regression, whose weights per class do all the work."""
cimport cython

from ..constants cimport WIDEST_SLOPE
from ..expert cimport Expert


@cython.final
cdef class Slope(Expert):
    """A number, standardised."""

    power = 0
    centred = False

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t c
        if self.scale.spread:
            x = min(max((x - self.scale.centre) / self.scale.spread, -WIDEST_SLOPE), WIDEST_SLOPE)
            for c in range(self.setting.n_classes):
                terms[c * stride] = x
        return 0


@cython.final
cdef class Bias(Expert):
    power = 0
    centred = False

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t c
        for c in range(self.setting.n_classes):
            terms[c * stride] = 1
        return 0
