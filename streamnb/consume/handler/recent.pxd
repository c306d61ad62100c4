cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Recent:
    cdef readonly object records, archive
    cdef readonly int64_t count, size
    cdef int64_t _bytes, _archived, _most_rows, _most_bytes
    cdef object _database

    @cython.locals(record=tuple)
    cpdef tuple get(self, key)

    cpdef tuple oldest(self)
    cpdef add(self, key, tuple record)
    cpdef bint discard(self, key) except -1

    @cython.locals(packed=bytes)
    cpdef drop_oldest(self)

    @cython.locals(count=int64_t, size=int64_t)
    cpdef bint exceeds(self, int64_t rows, Recent others=*) except -1
