from .multinomial cimport Text
from .token_likelihood cimport TokenLikelihood


cdef class TextViews(Text):
    cdef list views    # further TokenLikelihoods of the same text
    cdef object text   # what the bags hold, if scanning it again would give the same
    cdef bint changed  # set whenever they are filled


cdef inline list views_of(TokenLikelihood feature):
    return [feature, *(<TextViews>feature).views] if isinstance(feature, TextViews) else [feature]
