cimport cython

cdef enum:
    STEPS = 100


@cython.final
cdef class Threshold:
    # By probability, the labels that did not apply and then those that did; then all that applied.
    cdef double[2 * STEPS + 1] counts
    cdef double best

    cdef void begin_row(self, double n_labels, double w) noexcept
    cdef void add(self, double probability, bint applies, double w) noexcept
    cdef void choose(self) noexcept
    cdef void merge(self, Threshold other) noexcept
    cdef bytes dump(self)
    cdef int load(self, object data) except -1


cpdef double threshold_of(object given, double best, object label) except -1
cdef double lowest_threshold(object given, double best) except -1
