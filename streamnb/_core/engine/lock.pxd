cimport cython

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef unsigned long next  # a thread that has had to wait, and goes first

    cdef int wait(self) except -1

    cdef inline int acquire(self) except -1:
        if self.owner or self.next:
            self.wait()
        self.owner = PyThread_get_thread_ident()
        return 0

    cdef inline void release(self) noexcept:
        self.owner = 0
