"""A lock that costs almost nothing while nobody waits.

The GIL makes testing and setting `owner` one step. The lock is still needed, because reading a
row can run user code (a tokeniser, a `__hash__`), and other threads run while it does.
"""
cimport cython

from time import sleep


@cython.final
cdef class Lock:
    cdef int wait(self) except -1:
        if self.owner == PyThread_get_thread_ident():
            raise RuntimeError("a model cannot be used from inside one of its own calls")
        while self.owner:
            sleep(5e-5)
        return 0

    def __enter__(self):
        self.acquire()

    def __exit__(self, *_):
        self.release()
