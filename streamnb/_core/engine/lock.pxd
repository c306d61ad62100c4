cimport cython

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef list waiters  # oldest first; None while there are none
    cdef object __weakref__

    cdef int wait(self) except -1
    cdef void hand_over(self) noexcept

    cdef inline int acquire(self) except -1:
        if self.owner:
            return self.wait()
        self.owner = PyThread_get_thread_ident()
        return 0

    cdef inline void release(self) noexcept:
        self.owner = 0
        if self.waiters is not None:
            self.hand_over()
