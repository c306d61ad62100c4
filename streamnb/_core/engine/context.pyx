"""What a model shares with its likelihoods: the options, the clock and the number of classes."""
cimport cython

from ..tokens.bag cimport Bag
from .clock cimport new_clock

UNKNOWN_RULES = {"ignore": IGNORE, "smooth": SMOOTH, "reserve": RESERVE, "grow": GROW}


@cython.final
cdef class Context:
    def __cinit__(self, half_life=None, vocabulary=None):
        cdef Bag bag = Bag()
        cdef Py_ssize_t i
        self.clock = new_clock(half_life or 0)
        if vocabulary is not None:
            for token in vocabulary:
                bag.add(token, 1)
            bag.fold()
            self.fixed = Vocabulary()
            for i in range(bag.size):
                self.fixed.insert(&bag.tokens[i])
