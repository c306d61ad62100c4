cimport cython
from libc.stdint cimport uint32_t

from .label_pairs cimport PairList
from .table cimport Table

# The parts of a score, each of which has a learned weight.
cdef enum:
    SHARED, PRIOR, WORDS, LEVELS, NUMBERS, ERRORS
    MATCH, RIVALS  # only with several labels to a row
    LANES


cdef struct Slot:
    float rows
    float words
    float bias
    bint is_shared   # at the last lesson
    float[2] shared  # the recent mean of that lane, in rows without the class and with it


cdef struct Head:
    float[8] weights  # by lane, as what is added to its first weight
    float[8] squares  # of their gradients
    float doubt       # of the votes for whole rows
    float debt        # to the shared model, for the lessons that have surprised it
    float pooled      # the weight of the rows that it has been given
    float alone       # the weight of those from when there was no shared model
    float right       # of several labels to a row: those lately both predicted and taught
    float listed      # and those predicted plus those taught
    uint32_t time     # lessons so far


cdef struct Tally:
    uint32_t terms   # distinct words, clues, levels and numbers
    uint32_t words
    uint32_t marks   # entries of whole rows
    uint32_t others  # entries of levels and numbers


@cython.final
@cython.no_gc
cdef class Tenant:
    cdef Head head
    cdef Tally tally
    cdef Table table
    cdef Slot* slots
    cdef list labels  # by slot. The first is None, and stands for all rows.
    cdef PairList pairs

    cdef Py_ssize_t slot_for(self, object label) except -1
    cdef int bound(self, Py_ssize_t most_bytes, bint several) except -1


cdef void add_slot(Slot* slot, const Slot* other) noexcept
cdef int take(Tenant self, const Table* table, list slots) except -1
