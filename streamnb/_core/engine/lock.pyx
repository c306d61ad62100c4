"""A lock that costs almost nothing while nobody waits.

The GIL makes testing and setting `owner` one step, so only a thread that must wait touches a
mutex. The lock is still needed, because reading a row can run user code (a tokeniser, a
`__hash__`), and other threads run while it does.
"""
cimport cython

import os
from weakref import WeakSet

cdef object LOCKS = WeakSet()


@cython.final
@cython.no_gc
cdef class Waiter:
    cdef unsigned long thread
    cdef cython.pymutex turn  # held until the lock is handed to the thread


@cython.final
cdef class Lock:
    def __cinit__(self):
        LOCKS.add(self)

    cdef int wait(self) except -1:
        cdef Waiter waiter = Waiter()
        cdef list queue = []
        waiter.thread = PyThread_get_thread_ident()
        waiter.turn.acquire()
        # From here to the wait nothing can start a collection, and so let the owner run.
        if self.owner == waiter.thread:
            waiter.turn.release()
            raise RuntimeError("a model cannot be used from inside one of its own calls")
        if self.owner:
            self.waiters = self.waiters or queue
            self.waiters.append(waiter)
            waiter.turn.acquire()
        waiter.turn.release()
        self.owner = waiter.thread
        return 0

    cdef void hand_over(self) noexcept:
        cdef Waiter waiter = self.waiters.pop(0)
        self.waiters = self.waiters or None
        self.owner = waiter.thread
        waiter.turn.release()

    def is_held(self):
        """By this thread."""
        return self.owner == PyThread_get_thread_ident()

    def __enter__(self):
        self.acquire()

    def __exit__(self, *_):
        self.release()


def _forget_other_threads():
    """A forked child has only the thread that forked, so nobody else will ever release."""
    cdef Lock lock
    for lock in LOCKS:
        lock.waiters = None
        if lock.owner != PyThread_get_thread_ident():
            lock.owner = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
