cimport cython

from .text_views cimport TextViews
from .vector cimport Vector


@cython.final
cdef class EncodedText(TextViews):
    cdef Vector vector
    cdef object embeddings
    cdef str held
    # The latest text learned and its packed vector, by which to know an encoder again; or None.
    cdef tuple sample
