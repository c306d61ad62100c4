from .scorer cimport Scorer
from .tenant cimport Tenant

cdef int teach(Scorer scorer, Tenant tenant, object labels, double w) except -1
cdef bint may_pool(Tenant tenant) noexcept
cdef bint is_doubted(Tenant tenant) noexcept
cdef int account(Scorer scorer, Tenant tenant, object labels, double w, double known) except -1
cdef bint was_pooled(Scorer scorer, Tenant tenant, double w) except -1
