cimport cython
from libc.stdint cimport int32_t, int64_t

from ..engine.classes cimport Classes
from .ensemble cimport Ensemble
from .grid cimport Grid
from .reservoir cimport Example, Reservoir
from .sources cimport Sources


@cython.final
cdef class Rehearsal:
    cdef Sources sources
    cdef Classes classes
    cdef Reservoir reservoir
    cdef Ensemble ensemble
    cdef bint active     # whether the ensemble has learned the reservoir's rows
    cdef double changes  # of the reservoir since the ensemble's last restart
    cdef double owed     # rehearsals
    cdef int64_t turn    # rehearsals so far

    cdef int offer(self, int32_t c, double w) except -1
    cdef int withdraw(self, int32_t c) except -1
    cdef int evict(self, Example example) except -1
    cdef int teach(self, Example example) except -1
    cdef int prepare(self, double most) except -1
    cdef int restart(self, bint active) except -1
    cdef double rehearse(self, Example example, bint train) except -1
    cdef double latest_loss(self) except -1
    cdef void shift_prior(self, double* scores) noexcept
    cdef int merge(self, Rehearsal other, Grid places, const int32_t* classes) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1
