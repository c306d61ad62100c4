cimport cython


@cython.final
cdef class _Cache:
    cdef object entries
    cdef Py_ssize_t _bytes

    cdef bint is_full(self) except -1

    @cython.locals(size=Py_ssize_t, entry=list)
    cdef put(self, name, tenant)

    @cython.locals(size=Py_ssize_t)
    cdef take(self, name)


cdef class Shelf:
    cdef object _database, _before, _released, _tidied, _tail, _absent
    cdef _Cache _changed, _read
    cdef Py_ssize_t _count
    cdef bint _has_table

    @cython.locals(entry=list)
    cpdef find(self, name)
    cpdef keep(self, name, tenant)
    cdef _fetch(self, name)
