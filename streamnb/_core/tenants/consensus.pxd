from .scorer cimport Scorer
from .tenant cimport Tenant

cdef int add_consensus(Scorer scorer, double* scores) except -1
cdef int clear_consensus(Scorer scorer, Tenant consensus) except -1
cdef int teach_consensus(Scorer scorer, double w) except -1
