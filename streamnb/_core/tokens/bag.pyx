"""The tokens of one value, as keys with counts."""
cimport cython
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_AsUTF8String
from libc.string cimport memmove, memset

from .keys cimport (OBJECT, SHORT, free_key, long_key, object_key, owns_memory, preceded_short_key,
                    same_key, short_key, tag_of, tagged)
from ..support.memory cimport resized
from ..support.values cimport MAX_WEIGHT

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    void* PyUnicode_DATA(object text)
    int PyUnicode_KIND(object text)

cdef Py_ssize_t KEPT_CAPACITY = 4096  # one huge row must not pin its memory
cdef object ONE = 1

cdef enum:
    FEW_SLOTS = 2048


cdef inline Key _wide_key(object token) noexcept:
    """That of a string of two-byte characters. If it is long, or has a surrogate, an OBJECT tag.

    Python's own encoding would allocate a copy, and keep it for as long as the string lives.
    """
    cdef Py_ssize_t i, length = PyUnicode_GET_LENGTH(token)
    cdef uint64_t code, bits, size = 0, low = 0, high = 0
    cdef bint is_sound = True
    if length > SHORT or PyUnicode_KIND(token) != 2:
        return tagged(OBJECT, 0, 0)
    cdef const unsigned short* codes = <const unsigned short*>PyUnicode_DATA(token)
    for i in reversed(range(length)):
        code, bits = codes[i], 8
        is_sound &= code >> 11 != 0x1B
        if code >= 0x800:
            code, bits = 0x8080E0 | code >> 12 | (code << 2 & 0x3F00) | (code & 0x3F) << 16, 24
        elif code >= 0x80:
            code, bits = 0x80C0 | code >> 6 | (code & 0x3F) << 8, 16
        high, low, size = high << bits | low >> (64 - bits), low << bits | code, size + bits // 8
    return tagged(size, low, high) if is_sound and size <= SHORT else tagged(OBJECT, 0, 0)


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

    cdef int reserve(self, Py_ssize_t more) except -1:
        """Before tokens are added."""
        if self.size + more > self.capacity:
            self.tokens = <Token*>resized(self.tokens, 2 * self.size + more, sizeof(Token))
            self.capacity = 2 * self.size + more
        self.stamp, self.distinct = 0, False
        return 0

    cdef int add_key(self, Key key, double count) except -1:
        self.reserve(1)
        self.owning |= owns_memory(key)
        self.put(key, count)
        return 0

    cdef int add_text(self, const char* text, Py_ssize_t length, double count) except -1:
        if length > self.max_length:
            _refuse_length(text[:min(length, 30)].decode("utf-8", "ignore"), length, self)
        if length <= SHORT:
            return self.add_key(short_key(text, length), count)
        return self.add_key(long_key(text, length), count)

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

    cdef bint add_plain_counts(self, PyObject** items, Py_ssize_t n) except -1:
        """The usual row, quickly: strings with valid counts. Gives up, with False, on any other."""
        cdef PyObject* token
        cdef PyObject* value
        cdef Py_ssize_t i, length, longest = min(SHORT, self.max_length)
        cdef double count
        cdef int overflow
        cdef Key key
        cdef bytes spelled
        self.reserve(n // 2)
        for i in range(0, n, 2):
            token, value = items[i], items[i + 1]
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
                self.put(preceded_short_key(<char*>PyUnicode_DATA(<object>token), length), count)
            elif 4 * length > self.max_length:
                return False
            elif tag_of(key := _wide_key(<object>token)) <= SHORT:
                self.put(key, count)
            elif PyUnicode_IS_COMPACT_ASCII(<object>token):
                self.add(<object>token, count)
            else:
                try:
                    spelled = PyUnicode_AsUTF8String(<object>token)
                except UnicodeEncodeError:
                    return False
                self.add_text(spelled, len(spelled), count)
        return True

    cdef int fold(self) except -1:
        """Sum each token's counts into its first occurrence."""
        if self.distinct or self.size < 2:
            return 0
        cdef Py_ssize_t i = 0, kept = 0, size = self.size
        cdef uint32_t slot, first, width = 64
        cdef uint32_t[FEW_SLOTS] few
        cdef uint32_t* seen = few  # a token's index + 1
        cdef Token* tokens = self.tokens
        cdef Token token
        cdef bint is_new
        while width < min(12 * size, 2 * size + FEW_SLOTS // 2):
            width *= 2
        if width > FEW_SLOTS:
            seen = <uint32_t*>resized(NULL, width, sizeof(uint32_t))
        memset(seen, 0, width * sizeof(uint32_t))
        try:
            while i < size:  # A new token meets itself, so a repeat takes no other branch.
                token = tokens[kept] = tokens[i]
                tokens[kept].count, slot = 0, token.hash & (width - 1)
                while True:
                    is_new = seen[slot] == 0
                    first = seen[slot] - 1 + (kept + 1) * is_new
                    if tokens[first].hash == token.hash and same_key(tokens[first].key, token.key):
                        break
                    slot = (slot + 1) & (width - 1)
                if owns_memory(token.key) and not is_new:
                    free_key(token.key)
                tokens[first].count += token.count
                seen[slot], kept, i = first + 1, kept + is_new, i + 1
        finally:  # Comparing the user's objects may raise.
            memmove(tokens + kept, tokens + i, (size - i) * sizeof(Token))
            self.size, self.stamp = kept + size - i, self.stamp * (kept == i)
            if seen != few:
                PyMem_Free(seen)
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
