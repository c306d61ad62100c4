cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from .codebook cimport Codebook
from .row cimport Row
from .sample cimport Sample


@cython.final
cdef class Neighbours:
    # By entry, in the order of time.
    cdef public int32_t[::1] slots    # in the sample; -1 for a row that has left it
    cdef public float[::1] weights
    cdef public Py_ssize_t size
    cdef public double[::1] masses       # the weight of each class's entries
    cdef public uint8_t[:, ::1] ruler    # by column and code: its position
    cdef public uint8_t[::1] reach       # by column: the distance from end to end

    cdef Sample sample
    cdef Codebook book
    cdef uint8_t[:, :, ::1] positions    # derived: by tile of entries, column and lane
    cdef uint8_t[::1] modes              # by column: the position that most have, if any
    cdef uint16_t[::1] baseline          # by entry: its distance from those
    cdef bint has_vacancies
    cdef uint8_t[:, ::1] axes            # scratch, by kind: those of the row last measured
    cdef Py_ssize_t[4] n_axes
    cdef float[:, ::1] votes

    cdef int recode(self, Py_ssize_t place) except -1
    cdef void add(self, Py_ssize_t slot, double w) noexcept
    cdef void withdraw(self, Py_ssize_t slot, double w) noexcept
    cdef bint measure(self, Row row) noexcept nogil
    cdef float vote(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t without, double fading,
                    const double* factors, Py_ssize_t n_classes, float* terms) noexcept nogil
