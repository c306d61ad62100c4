"""The cells of the usual JSON line, with no Python object for any of them.

That is a valid object of known keys, each once, whose values are scalars or such objects. Any
other line is handed back, so that the standard library alone decides what is valid.
"""
cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, strncmp

import numpy as np

from ..spans import trim

cdef enum:
    LONGEST_NAME = 500
    DEEPEST = 16


@cython.final
cdef class Scanner:
    """`names` are the columns, and then the objects that they are within."""

    cdef list names
    cdef dict places
    cdef Py_ssize_t width, row, last
    cdef int32_t[::1] successors  # by a name's place, that of the name which last came next
    cdef int32_t[::1] rows        # and the last row that had it
    cdef char[LONGEST_NAME] name
    cdef const unsigned char* at  # The text ends with a NUL, which nothing passes.
    cdef char* cells
    cdef int32_t size
    cdef int32_t* spans           # of the row

    def __cinit__(self, list names not None, Py_ssize_t width):
        self.names, self.width = [name.encode("utf-8", "surrogatepass") for name in names], width
        self.places = {name: place for place, name in enumerate(self.names)}
        self.successors = np.zeros(len(names) + 1, np.int32)

    def scan(self, bytes data not None, Py_ssize_t n_lines):
        """The buffer and the spans of so many lines, and the positions of those handed back."""
        cdef const unsigned char* start
        cdef list others = []
        if len(data) >= 2 ** 31 or data.count(b"\n") != n_lines:
            raise ValueError("a block of rows must be whole lines, and under 2 GB")
        cdef bytearray cells = bytearray(len(data))
        result = np.zeros((n_lines, self.width, 2), np.int32)
        cdef int32_t[:, :, ::1] spans = result
        self.rows = np.full(len(self.names), -1, np.int32)
        self.at, self.cells, self.size = data, PyByteArray_AS_STRING(cells), 0
        for self.row in range(n_lines):
            start, self.spans, self.last = self.at, &spans[self.row, 0, 0], len(self.names)
            if not (self.take(c"{") and self.members(0, 0) and self.take(c"\n")):
                others.append(self.row)
                while start[0] != c"\n":
                    start += 1
                self.at = start + 1
        return *trim(self.cells[:self.size], result), others

    cdef inline bint take(self, char sign) noexcept:
        while self.at[0] == c" " or self.at[0] == c"\t" or self.at[0] == c"\r":
            self.at += 1
        if self.at[0] != sign:
            return False
        self.at += 1
        return True

    cdef bint members(self, Py_ssize_t prefix, Py_ssize_t depth) except -1:
        """After an object's brace. `name` begins with the names of those around it."""
        cdef Py_ssize_t size, place
        cdef int32_t start
        if self.take(c"}"):
            return True
        while True:
            start = self.size
            if not (self.take(c'"') and self.string() and self.take(c":")):
                return False
            size, self.size = prefix + self.size - start, start
            if size >= LONGEST_NAME:
                return False
            memcpy(self.name + prefix, self.cells + start, size - prefix)
            place = self.find(size)
            if place < 0 or self.rows[place] == self.row:
                return False
            self.rows[place] = self.row
            if self.take(c"{"):
                self.name[size] = c"."
                if depth == DEEPEST or not self.members(size + 1, depth + 1):
                    return False
            elif not self.word(b"null", 4, False):
                if place >= self.width or not (
                        self.string() if self.take(c'"') else self.number()
                        or self.word(b"true", 4, True) or self.word(b"false", 5, True)):
                    return False
                self.spans[2 * place], self.spans[2 * place + 1] = start, self.size
            if not self.take(c","):
                return self.take(c"}")

    cdef Py_ssize_t find(self, Py_ssize_t size) except -2:
        cdef Py_ssize_t place = self.successors[self.last]
        cdef bytes guess = self.names[place]
        if PyBytes_GET_SIZE(guess) != size or memcmp(PyBytes_AS_STRING(guess), self.name, size):
            place = self.places.get(self.name[:size], -1)
        if place >= 0:
            self.successors[self.last], self.last = place, place
        return place

    cdef inline bint word(self, const char* text, Py_ssize_t size, bint kept) noexcept:
        if self.at[0] != text[0] or strncmp(<const char*>self.at, text, size):
            return False
        self.keep(size * kept)
        self.at += size * (not kept)
        return True

    cdef inline void keep(self, Py_ssize_t size) noexcept:
        memcpy(self.cells + self.size, self.at, size)
        self.size += size
        self.at += size

    cdef bint number(self) noexcept:
        cdef const unsigned char* end = self.at + (self.at[0] == c"-")
        end = end + 1 if end[0] == c"0" else _after_digits(end)
        if end != NULL and end[0] == c".":
            end = _after_digits(end + 1)
        if end != NULL and end[0] | 32 == c"e":
            end = _after_digits(end + 1 + (end[1] == c"+" or end[1] == c"-"))
        if end != NULL:
            self.keep(end - self.at)
        return end != NULL

    cdef bint string(self) noexcept:
        """After its opening quote."""
        cdef Py_ssize_t size
        while True:
            size = 0
            while self.at[size] >= 32 and self.at[size] != c'"' and self.at[size] != c"\\":
                size += 1
            self.keep(size)
            if self.at[0] == c'"':
                self.at += 1
                return True
            if self.at[0] < 32 or not self.escape():
                return False

    cdef bint escape(self) noexcept:
        cdef const char* letters = b'"\\/bfnrt'
        cdef const char* meanings = b'"\\/\b\f\n\r\t'
        cdef Py_ssize_t i
        cdef long low, code = _code_unit(self.at)
        for i in range(8 if code < 0 else 0):
            if self.at[1] == letters[i]:
                code = meanings[i]
        if code < 0 or 0xDC00 <= code < 0xE000:
            return False
        self.at += 6 if self.at[1] == c"u" else 2
        if 0xD800 <= code < 0xDC00:
            low = _code_unit(self.at)
            if not 0xDC00 <= low < 0xE000:
                return False
            code = 0x10000 + (code - 0xD800 << 10) + low - 0xDC00
            self.at += 6
        cdef int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        self.cells[self.size] = code >> 6 * more | (0xFF80 >> more if more else 0)
        for i in range(more):
            self.cells[self.size + more - i] = 0x80 | code >> 6 * i & 0x3F
        self.size += more + 1
        return True


cdef inline const unsigned char* _after_digits(const unsigned char* start) noexcept:
    """NULL if there are none."""
    cdef const unsigned char* end = start
    while c"0" <= end[0] <= c"9":
        end += 1
    return end if end > start else NULL


cdef inline long _code_unit(const unsigned char* text) noexcept:
    """Of an escape with four hexadecimal digits, or else -1."""
    cdef long code = 0
    cdef Py_ssize_t i
    if text[0] != c"\\" or text[1] != c"u":
        return -1
    for i in range(2, 6):
        if not (c"0" <= text[i] <= c"9" or c"a" <= text[i] | 32 <= c"f"):
            return -1
        code = 16 * code + (text[i] & 15) + 9 * (text[i] > c"9")
    return code
