cimport cython

from .clock cimport Clock
from ..tokens.vocabulary cimport Vocabulary

cdef enum Unknown:
    IGNORE, SMOOTH, RESERVE, GROW


@cython.final
cdef class Context:
    cdef public double alpha
    cdef public double var_smoothing
    cdef public double threshold
    cdef public Unknown unknown
    cdef public Py_ssize_t max_vocabulary  # 0 for no limit
    cdef public Py_ssize_t max_token_length
    cdef public Py_ssize_t max_classes
    cdef public Py_ssize_t max_features
    cdef public object tokenizer           # a Scanner, or the user's function
    cdef Vocabulary fixed                  # the `vocabulary` option, or None
    cdef bint row_by_row                   # whether a batch may not be taken column by column
    cdef bint skims                        # whether it is loaded only to see that it can be
    cdef Clock clock
    cdef Py_ssize_t n_classes
