from ..likelihoods.likelihood cimport Likelihood
from .mixer cimport Weights
from .terms cimport Setting
from .tracks cimport Track


cdef class Source:
    cdef Likelihood feature
    cdef Weights weights
    cdef Py_ssize_t place  # among the model's sources, and so among a timeline's tracks

    cdef Track new_track(self)
    cdef double value(self) noexcept
    cdef bint has_changed(self) noexcept
    cdef int write_terms(self, Track track, double value, const Setting* setting, double share,
                         double* block) except -1
    cdef list explain(self, object value, const Setting* setting, list scores)


cdef Source new_source(Likelihood feature, dict families)
