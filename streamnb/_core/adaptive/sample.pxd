cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..support.memory cimport prefetch
from .row cimport Row


@cython.final
cdef class Sample:
    # By slot.
    cdef public double[:, ::1] values     # by column first; NaN if there is none
    cdef public uint8_t[:, ::1] codes     # likewise
    cdef public int32_t[::1] classes      # -1 for a vacant slot
    cdef public double[::1] weights       # of all its copies, when it last came
    cdef public double[::1] stamps        # its class's clock then
    cdef public int64_t[::1] numbers      # among its class's rows
    cdef public int64_t[::1] times        # among all rows
    cdef public int32_t[::1] copies
    cdef public uint8_t[::1] held_out     # from the trees
    cdef public uint8_t[::1] complete     # whether it can be rehearsed
    cdef public uint64_t[::1] fingerprints  # 0 if it is not known
    cdef public list remainders           # see `Places.remainder`
    cdef public Py_ssize_t size           # slots that were ever used

    # By class.
    cdef public int64_t[::1] offered      # rows
    cdef public double[::1] clocks        # half-lives
    cdef public int64_t time
    cdef public bint has_disputes         # whether rows often come with different labels

    # A Bloom filter of the rows that have left, in two generations. It is empty until one has.
    cdef public uint8_t[:, ::1] traces
    cdef public int64_t departures

    # Derived.
    cdef readonly Py_ssize_t count, remainder_bytes
    cdef Py_ssize_t first_vacant          # no slot before it is
    cdef int32_t[::1] index               # a hash table of 1 + slot, by fingerprint
    cdef Py_ssize_t indexed

    cdef inline void expect(self, uint64_t fingerprint) noexcept:
        """That this row will be sought."""
        prefetch(&self.index[fingerprint >> 32 & self.index.shape[0] - 1])

    cdef double weight(self, Py_ssize_t slot) noexcept nogil
    cdef Py_ssize_t find(self, uint64_t fingerprint, int32_t c) noexcept
    cdef bint is_disputed(self, Py_ssize_t slot) noexcept
    cdef bint is_repeat(self, uint64_t fingerprint) noexcept
    cdef Py_ssize_t add(self, Row row, object remainder, int32_t c, double w) except -1
    cdef double withdraw(self, Py_ssize_t slot, double w) except -1
    cdef int remove(self, Py_ssize_t slot) except -1
    cdef void read(self, Py_ssize_t slot, Row row) noexcept
