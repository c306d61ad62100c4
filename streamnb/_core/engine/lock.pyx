"""A lock that costs almost nothing while nobody waits.

The GIL makes testing and setting `owner` one step. The lock is still needed, because reading a
row can run user code (a tokeniser, a `__hash__`), and other threads run while it does.
"""
cimport cython

from time import sleep


@cython.final
cdef class Lock:
    cdef int wait(self) except -1:
        cdef unsigned long me = PyThread_get_thread_ident()
        if self.owner == me:
            raise RuntimeError("a model cannot be used from inside one of its own calls")
        try:
            while self.owner or self.next and self.next != me:
                sleep(5e-5)
                self.next = self.next or me
        finally:
            if self.next == me:
                self.next = 0
        return 0

    def __enter__(self):
        self.acquire()

    def __exit__(self, *_):
        self.release()
