from .multinomial cimport Text


cdef class TextViews(Text):
    cdef list views    # further TokenLikelihoods of the same text
    cdef object text   # what the bags hold, if scanning it again would give the same
    cdef bint changed  # set whenever they are filled
