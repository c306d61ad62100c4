"""A number's exact value, among its commonest, for numbers that are really codes or tariffs."""
cimport cython

from ..constants cimport MAX_LEVELS
from ..expert cimport LASTING
from ..tally cimport KeyedExpert, KeyedTally


@cython.final
cdef class ExactValues(KeyedExpert):
    order_free = True  # but for which rare values are kept

    def __cinit__(self, *_):
        self.tally = KeyedTally(self.setting, LASTING, 1, MAX_LEVELS)

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        return KeyedExpert.write_terms(self, x, terms, stride) if self.scale.spread else 0
