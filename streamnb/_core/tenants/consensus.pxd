from .scorer cimport Scorer

cdef int add_consensus(Scorer scorer, double* scores) except -1
cdef int teach_consensus(Scorer scorer, double w) except -1
