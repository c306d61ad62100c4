from ..tokens.bag cimport Token
from ..tokens.table cimport CountTable
from .token_likelihood cimport Smoothing, TokenLikelihood

# Both add to `scores`. The tokens have their ids, the table covers `n_classes`, and `scratch`
# has room for twice that many doubles.
cdef void multinomial_scores(CountTable table, const Token* tokens, Py_ssize_t n,
                             const Smoothing* smoothing, Py_ssize_t n_classes, double* scratch,
                             double* scores) noexcept
cdef void complement_scores(CountTable table, const Token* tokens, Py_ssize_t n,
                            const Smoothing* smoothing, Py_ssize_t n_classes, double* scratch,
                            double* scores) noexcept


cdef class Multinomial(TokenLikelihood):
    pass


cdef class Complement(TokenLikelihood):
    pass


cdef class Text(Multinomial):
    pass


cdef class Categorical(Multinomial):
    pass
