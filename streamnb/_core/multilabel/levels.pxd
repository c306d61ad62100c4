cimport cython

from ..likelihoods.text_views cimport TextViews


@cython.final
cdef class Levels(TextViews):
    cdef TextViews words  # only reads; the views share its bags
    cdef bint is_one_word

    cdef void keep_to_level(self) noexcept
