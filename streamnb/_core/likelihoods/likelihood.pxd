from libc.stdint cimport int32_t

from ..engine.context cimport Context
from ..engine.removal cimport Removal


cdef class Likelihood:
    cdef Context context
    cdef object name
    cdef str kind
    cdef bint inferred  # whether the kind came from a value rather than from the user
    cdef bint known     # whether the model has it among its features
    cdef bint numeric   # whether it is a NumberLikelihood

    # Check a value that is not missing, and hold it. Only these two may run user code.
    cdef int read(self, object value) except -1
    cdef int read_number(self, double x) except -1

    # About the value held. Weights are in stored units; `scores` has one entry per class.
    cdef int score(self, double* scores) except -1
    cdef list explain(self, object value)
    cdef int learn(self, int32_t c, double w) except -1
    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1
    cdef int unlearn(self, int32_t c, const Removal* removal) except -1
    cdef double held_mass(self) noexcept

    # About the statistics.
    cdef double mass(self, int32_t c) noexcept
    cdef bint is_exact(self) noexcept
    cdef bint is_empty(self) noexcept
    cdef object size(self)
    cdef list evidence(self, Py_ssize_t n)
    cdef int rescale(self, double factor, double faded) except -1
    cdef bint watch(self, double horizon) except -1
    cdef bint fade(self, double faded) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


cdef class NumberLikelihood(Likelihood):
    cdef double x


cdef class Scores:
    cdef double* values
    cdef Py_ssize_t size

    cdef list to_list(self)
