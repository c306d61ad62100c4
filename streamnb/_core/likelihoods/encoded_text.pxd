cimport cython

from .text_views cimport TextViews
from .vector cimport Vector


@cython.final
cdef class EncodedText(TextViews):
    cdef Vector vector
    cdef object embeddings
    cdef tuple held    # a text and its vector
    cdef tuple sample  # the latest that was learned, by which to know the encoder again; or None
