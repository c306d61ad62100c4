cimport cython

from ..likelihoods.text_views cimport TextViews


@cython.final
cdef class Levels(TextViews):
    cdef TextViews words  # only reads; the views share its bags
    cdef bint is_one_word
    cdef bint has_digests  # whether some levels came from a file as digests

    cdef void keep_to_level(self) noexcept
    cdef int redact(self, dict state) except -1
