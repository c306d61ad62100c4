from ..engine.engine cimport Engine
from .pairs cimport Pairs
from .rehearsal cimport Rehearsal
from .scorer cimport Scorer


cdef class MultiLabelEngine(Engine):
    cdef Scorer scorer
    cdef Rehearsal rehearsal
    cdef Pairs pairs
    cdef bint is_estimated  # whether a merge of labels has had to estimate their counts
    cdef tuple labels       # of the row being learned
    cdef object thresholds  # None, a number, or a dict by label
    cdef double byte_limit

    cdef Py_ssize_t check_labels(self, tuple labels, set new) except -1
    cdef int learn_labels(self, tuple labels, double w) except -1
    cdef list chosen(self)
    cdef list ranked(self, Py_ssize_t k)
