from ..likelihoods.token_likelihood cimport TokenLikelihood
from .counts cimport LeftOut

cdef enum:
    PER_VIEW = 2  # lanes
    PIECES = 2    # the view of a text whose tokens mean little to a reader


# How to read the engine's tables.
cdef struct Reading:
    Py_ssize_t n_classes
    double alpha
    double rows           # the weight of all that were learned
    LeftOut own
    const double* scales  # by class: what turns a stored count into a true one
    double* scratch       # five for each class


cdef double write_views(TokenLikelihood feature, Py_ssize_t view, Py_ssize_t only, double usual,
                        const Reading* reading, float* terms) except -1
cdef int write_level(TokenLikelihood feature, const Reading* reading, float* terms) except -2
