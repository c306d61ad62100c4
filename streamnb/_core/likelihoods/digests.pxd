from .token_likelihood cimport TokenLikelihood

cpdef bint is_digest(object level) except -1
cdef int hide_rare(dict state, double row_weight, bint multilabel) except -1
cdef bint hold_digest(TokenLikelihood feature, object text) except -1
