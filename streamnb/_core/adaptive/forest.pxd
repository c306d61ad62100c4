cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t

from .codebook cimport Codebook
from .sample cimport Sample

cdef enum:
    TREES = 96

cdef extern from *:
    const float LONGEST_STEP "0.7f"  # of a leaf, so that all trees' odds together fit in a float


cdef struct Branch:
    uint64_t mask
    int32_t place
    uint16_t next[2]  # by whether the code is in the mask: a later branch, or BRANCHES + a leaf


@cython.final
cdef class Forest:
    # By tree; see `Split`.
    cdef public int32_t[::1] sizes
    cdef public uint8_t[:, ::1] parents
    cdef public int16_t[:, ::1] places
    cdef public uint64_t[:, ::1] masks
    cdef public float[:, ::1] merits      # each split's gain, for explanations
    cdef public float[:, :, ::1] values   # by tree, leaf and class
    cdef public int64_t planted           # trees so far
    cdef public double[::1] gains         # of the recent splits, by column

    # Of the sample's rows.
    cdef public uint8_t[:, ::1] leaves    # by tree and slot
    cdef public float[:, ::1] odds        # by slot and class: e to all trees but the newest

    cdef Sample sample
    cdef Codebook book
    cdef Branch[::1] branches             # derived; they and the leaves are numbered in all trees
    cdef uint8_t[TREES] reached           # scratch: the leaves of the row last scored,
    cdef float[::1] sums                  # and its scores

    cdef inline Py_ssize_t newest(self) noexcept nogil:
        return max(self.planted - 1, 0) % TREES

    cdef const float* score(self, const uint8_t* codes) noexcept nogil
    cdef void place_row(self, Py_ssize_t slot) noexcept
    cdef void link(self, Py_ssize_t tree) noexcept
    cdef void recode(self, Py_ssize_t place, const uint8_t* old_code) noexcept
