cimport cython

from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood
from .grid cimport Grid

# A row is a Grid with one line per feature, by place: that place, and the feature's value.
cdef enum:
    PLACE, VALUE


cdef class Source:
    cdef Likelihood feature
    cdef str family
    cdef Py_ssize_t place

    cdef double value(self) noexcept
    cdef bint has_changed(self) noexcept
    cdef object keep(self)
    cdef int hold(self, double value, object kept) except -1


@cython.final
cdef class Sources:
    cdef Features features
    cdef size_t generation  # of `features`, when the sources last matched them
    cdef list by_place
    cdef dict by_feature

    cdef list held          # the sources of the row held, in the row's own order
    cdef list ordered       # the same by place, so that no sum depends on the order of keys
    cdef Grid row

    cdef bint gather(self) except -1
    cdef list newcomers(self)
    cdef Source add(self, Likelihood feature)
    cdef list prune(self)


cdef inline Py_ssize_t place_in(Grid row, Py_ssize_t i) noexcept:
    return <Py_ssize_t>row.values[2 * i + PLACE]


cdef inline double value_in(Grid row, Py_ssize_t i) noexcept:
    return row.values[2 * i + VALUE]


cdef Grid stored_row(object data, Py_ssize_t n_features)
