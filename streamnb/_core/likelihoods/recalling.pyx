"""MultinomialNB's bag. A row is usually predicted and then learned, and is read only once."""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF, Py_XINCREF

from ..tokens.bag cimport next_items
from ..tokens.scanner cimport Scanner
from .multinomial cimport Multinomial

cdef enum:
    MOST = 128  # tokens and counts


@cython.final
cdef class Recalling(Multinomial):
    """It owns what it recalls, all of which is immutable, so equal addresses mean equal values."""

    cdef PyObject* items[MOST]  # a dict's tokens and counts in turn, or one text
    cdef Py_ssize_t held

    def __dealloc__(self):
        _forget(self)

    cdef void begin(self) noexcept:
        _forget(self)
        self.bag.clear()

    cdef int read(self, object value) except -1:
        cdef Py_ssize_t i, n, position = 0
        if self.held and _recalls(self, value):
            return 0
        if isinstance(value, dict) and 2 * len(<dict>value) <= MOST:
            self.begin()
            n = next_items(<dict>value, &position, self.items, 2 * len(<dict>value))
            if self.bag.add_plain_counts(self.items, n):
                for i in range(n):
                    _hold(self, self.items[i])
                self.bag.distinct = True
                return self.finish()
        Multinomial.read(self, value)
        if type(value) is str and isinstance(self.context.tokenizer, Scanner):
            _hold(self, <PyObject*>value)
        return 0


cdef inline bint _recalls(Recalling self, object value) except -1:
    cdef PyObject* token
    cdef PyObject* count
    cdef Py_ssize_t position = 0, i = 0
    if not isinstance(value, dict):
        return self.held == 1 and self.items[0] == <PyObject*>value
    if 2 * len(<dict>value) != self.held:
        return False
    while i < self.held and PyDict_Next(value, &position, &token, &count):
        if self.items[i] != token or self.items[i + 1] != count:
            return False
        i += 2
    return True


cdef inline void _hold(Recalling self, PyObject* item) noexcept:
    Py_XINCREF(item)
    self.items[self.held] = item
    self.held += 1


cdef inline void _forget(Recalling self) noexcept:
    while self.held:
        self.held -= 1
        Py_XDECREF(self.items[self.held])
