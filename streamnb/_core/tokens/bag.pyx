"""The tokens of one value, as keys with counts."""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize

from .keys cimport (SHORT, free_key, hash_key, long_key, object_key, owns_memory,
                    preceded_short_key, same_key, short_key)
from ..support.memory cimport extended, resized
from ..support.values cimport MAX_WEIGHT

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    void* PyUnicode_DATA(object text)
    int PyUnicode_KIND(object text)

cdef Py_ssize_t KEPT_CAPACITY = 4096  # one huge row must not pin its memory
cdef object ONE = 1

cdef enum:
    FEW_CHARACTERS = 32


cdef inline int _append(Bag bag, Key key, double count) except -1:
    if bag.size == bag.capacity:
        bag.tokens = <Token*>resized(bag.tokens, 2 * bag.size + 1, sizeof(Token))
        bag.capacity = 2 * bag.size + 1
    cdef Token* token = &bag.tokens[bag.size]
    token.key, token.count, token.hash, token.id = key, count, hash_key(key), -1
    bag.size += 1
    bag.stamp = 0
    return 0


cdef inline Py_ssize_t _to_utf8(object token, char* text) noexcept:
    """The size of a short string of two-byte characters, or else -1.

    Python's own encoding would allocate a copy, and keep it for as long as the string lives.
    """
    cdef Py_ssize_t i, size = 0, length = PyUnicode_GET_LENGTH(token)
    cdef unsigned int code
    if length > FEW_CHARACTERS or PyUnicode_KIND(token) != 2:
        return -1
    cdef const unsigned short* codes = <const unsigned short*>PyUnicode_DATA(token)
    for i in range(length):
        code = codes[i]
        if code >= 0x800:
            if code >> 11 == 0x1B:  # a surrogate
                return -1
            text[size], text[size + 1] = 0xE0 | code >> 12, 0x80 | code >> 6 & 0x3F
            size += 2
        elif code >= 0x80:
            text[size] = 0xC0 | code >> 6
            size += 1
        text[size] = 0x80 | code & 0x3F if code >= 0x80 else code
        size += 1
    return size


@cython.final
cdef class Bag:
    def __cinit__(self, Py_ssize_t max_length=0x7FFFFFFF):
        self.max_length = max_length

    def __dealloc__(self):
        self.clear()
        PyMem_Free(self.tokens)

    cdef void clear(self) noexcept:
        while self.owning and self.size:
            self.size -= 1
            free_key(self.tokens[self.size].key)
        self.size = self.stamp = 0
        self.owning = self.distinct = False
        if self.capacity > KEPT_CAPACITY:
            PyMem_Free(self.tokens)
            self.tokens = NULL
            self.capacity = 0

    cdef int add_key(self, Key key, double count) except -1:
        self.owning |= owns_memory(key)
        return _append(self, key, count)

    cdef int add_text(self, const char* text, Py_ssize_t length, double count) except -1:
        if length > self.max_length:
            _refuse_length(text[:min(length, 30)].decode("utf-8", "ignore"), length, self)
        if length <= SHORT:
            return _append(self, short_key(text, length), count)
        return self.add_key(long_key(text, length), count)

    cdef int add_windows(self, const char* text, Py_ssize_t length, Py_ssize_t shortest,
                         Py_ssize_t longest) except -1:
        """Each run of so many bytes, by its start. None is longer than SHORT or `max_length`."""
        cdef Py_ssize_t start, n
        for start in range(length - shortest + 1):
            for n in range(shortest, min(longest, length - start) + 1):
                _append(self, short_key(text + start, n), 1)
        return 0

    cdef int add(self, object token, double count) except -1:
        cdef const char* text
        cdef Py_ssize_t length
        if isinstance(token, str):
            if PyUnicode_IS_COMPACT_ASCII(token):
                return self.add_text(
                    <char*>PyUnicode_DATA(token), PyUnicode_GET_LENGTH(token), count)
            try:
                text = PyUnicode_AsUTF8AndSize(token, &length)
            except UnicodeEncodeError:  # A lone surrogate: keep the string itself.
                pass
            else:
                return self.add_text(text, length, count)
        if isinstance(token, (str, bytes)) and len(token) > self.max_length:
            _refuse_length(token[:30], len(token), self)
        return self.add_key(object_key(token), count)

    cdef bint add_plain_counts(self, dict counts) except -1:
        """The usual row, quickly: strings with valid counts. Gives up, with False, on any other."""
        cdef PyObject* token
        cdef PyObject* value
        cdef Py_ssize_t length, position = 0, longest = min(SHORT, self.max_length)
        cdef double count
        cdef int overflow
        cdef char[8 + 3 * FEW_CHARACTERS] room
        while PyDict_Next(counts, &position, &token, &value):
            if value == <PyObject*>ONE:
                count = 1
            elif type(<object>value) is int:
                count = PyLong_AsLongAndOverflow(<object>value, &overflow)  # -1 if too large
            else:
                count = <double><object>value if type(<object>value) is float else 0
            if type(<object>token) is not str or not 0 < count <= MAX_WEIGHT:
                return False
            length = PyUnicode_GET_LENGTH(<object>token)
            if PyUnicode_IS_COMPACT_ASCII(<object>token) and 0 < length <= longest:
                # Such a string's characters follow its header.
                _append(
                    self, preceded_short_key(<char*>PyUnicode_DATA(<object>token), length), count)
            elif 4 * length > self.max_length:
                return False
            elif (length := _to_utf8(<object>token, room + 8)) < 0:
                self.add(<object>token, count)
            elif length <= SHORT:
                _append(self, preceded_short_key(room + 8, length), count)
            else:
                self.add_key(long_key(room + 8, length), count)
        return True

    cdef int fold(self) except -1:
        """Sum each token's counts into its first occurrence."""
        if self.distinct or self.size < 2:
            return 0
        cdef Py_ssize_t i, slot, width = 4
        cdef Token* token
        while width < min(6 * self.size, 2 * self.size + 1024):
            width *= 2
        cdef Token** seen = <Token**>extended(NULL, 0, width, sizeof(Token*))
        try:
            for i in range(self.size):
                token = &self.tokens[i]
                slot = token.hash & (width - 1)
                while seen[slot] and not (
                        seen[slot].hash == token.hash and same_key(seen[slot].key, token.key)):
                    slot = (slot + 1) & (width - 1)
                if seen[slot]:
                    seen[slot].count += token.count
                    token.count = 0
                else:
                    seen[slot] = token
        finally:
            PyMem_Free(seen)
        self.drop_zeros()
        self.distinct = True
        return 0

    cdef void drop_zeros(self) noexcept:
        cdef Py_ssize_t i, kept = 0
        cdef Token* tokens = self.tokens
        cdef bint stays
        for i in range(self.size):
            stays = tokens[i].count != 0
            if owns_memory(tokens[i].key) and not stays:
                free_key(tokens[i].key)
            tokens[kept] = tokens[i]  # With no branch to mispredict.
            kept += stays
        if kept < self.size:
            self.size, self.stamp = kept, 0

    cdef double total(self) noexcept:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            total += self.tokens[i].count
        return total


cdef int _refuse_length(object start, Py_ssize_t length, Bag bag) except -1:
    raise ValueError(
        f"a token or level of {length} bytes, starting {start!r}, is longer than "
        f"max_token_length={bag.max_length}")
