from ..tokens.bag cimport Bag, Token
from .likelihood cimport Likelihood, Scores
from ..tokens.table cimport CountTable


cdef struct Smoothing:
    double alpha       # in stored units
    double size        # V for this row
    bint score_unseen  # whether a token with no id counts, as one that was seen 0 times


cdef class TokenLikelihood(Likelihood):
    cdef Bag bag
    cdef CountTable table
    cdef Scores scratch

    # A value is read by `begin`, any number of `add`, and `finish`.
    cdef void begin(self) noexcept
    cdef int add(self, object token, double count) except -1
    cdef int add_position(self, Py_ssize_t position, double count) except -1
    cdef int finish(self) except -1
    cdef bint admits(self, double count) except -1

    cdef bint is_fixed(self) noexcept
    cdef int prepare(self, Smoothing* smoothing) except -1
    cdef int score_tokens(self, const Token* tokens, Py_ssize_t n, const Smoothing* smoothing,
                          double* scores) except -1
    cdef double outcomes(self) noexcept
