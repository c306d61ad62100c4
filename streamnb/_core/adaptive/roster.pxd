cimport cython
from libc.stdint cimport int32_t

from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood
from .grid cimport Grid
from .mixer cimport Weights
from .sources cimport Source
from .timeline cimport Lag, Timeline


@cython.final
cdef class Roster:
    cdef Features features
    cdef size_t generation  # of `features`, when the sources last matched them
    cdef dict families
    cdef Weights weights    # of the terms about the whole row
    cdef list sources
    cdef dict by_feature
    cdef Timeline timeline
    cdef Lag lag            # None while labels come at once

    cdef list held          # the sources of the row held, in the row's own order
    cdef list ordered       # the same by place, so that no sum depends on the order of keys
    cdef Grid row           # their values

    cdef int align(self) except -1
    cdef bint gather(self) except -1
    cdef int adopt(self, list features) except -1
    cdef Source add(self, Likelihood feature)
    cdef int drop_class(self, int32_t c) except -1
    cdef int merge(self, Roster other, const int32_t* classes) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1
