from .tenant cimport Tenant

cdef void recount(Tenant tenant) noexcept
cdef int evict(Tenant tenant, bint only_marks, Py_ssize_t count) except -1
cdef int prune(Tenant tenant, Py_ssize_t other_bytes, bint several) except -1
