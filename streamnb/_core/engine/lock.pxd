cimport cython

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef size_t turns  # how often it has been released: while that stays, what it guards does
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
        self.owner, self.turns = 0, self.turns + 1
        if self.waiters is not None:
            self.hand_over()
