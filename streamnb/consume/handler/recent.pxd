from libc.stdint cimport int64_t


cdef class Recent:
    cdef readonly object capacity, records
    cdef public int64_t evicted
    cdef int64_t _bytes

    cpdef add(self, key, tuple record)
    cpdef bint discard(self, key) except -1
