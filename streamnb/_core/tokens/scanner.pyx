"""The built-in tokeniser: text to words and n-grams, with no Python string per token."""
from cpython.mem cimport PyMem_Free

from .invisible cimport visible
from .keys cimport SHORT, key_value
from ..support.memory cimport resized

from unicodedata import category, normalize

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    unsigned int PyUnicode_READ(int kind, void* data, Py_ssize_t index)

cdef enum:
    UNSORTED, LETTER, MARK, SYMBOL, GAP  # a MARK continues a word but does not start one

cdef unsigned char[0x110000] ROLES  # by code point, filled on first sight
cdef Py_ssize_t KEPT_ROOM = 65536


cdef int _sort_character(unsigned int point) except -1:
    cdef str group = category(chr(point))[0]
    if group in "LN" or point == ord("_"):
        ROLES[point] = LETTER
    elif group == "M" or point in (0x200C, 0x200D):  # the joiners of Persian and Indic words
        ROLES[point] = MARK
    else:
        ROLES[point] = SYMBOL if group in "PS" else GAP
    return ROLES[point]


cdef inline char* _put_utf8(char* out, unsigned int point) noexcept:
    if point < 0x80:
        out[0] = point
        return out + 1
    cdef int i, extra = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[0] = (0xFF80 >> extra) | (point >> 6 * extra)
    for i in range(1, extra + 1):
        out[i] = 0x80 | (point >> 6 * (extra - i)) & 0x3F
    return out + extra + 1


cdef inline const char* _next_character(const char* at, const char* end) noexcept:
    at += 1
    while at < end and at[0] & 0xC0 == 0x80:
        at += 1
    return at


cdef class Scanner:
    def __init__(self, lowercase, word_ngrams, char_ngrams, punctuation=False):
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.min_words, self.max_words = word_ngrams or (1, 0)
        self.min_chars, self.max_chars = char_ngrams or (1, 0)

    def __dealloc__(self):
        PyMem_Free(self.text)
        PyMem_Free(self.starts)

    def tokens(self, str text not None):
        cdef Bag bag = Bag()
        self.scan(text, bag)
        return [key_value(bag.tokens[i].key) for i in range(bag.size)]

    cdef int scan(self, str text, Bag bag) except -1:
        cdef Py_ssize_t n, word
        self.split(text)
        for n in range(max(self.min_words, 1), min(self.max_words, self.n_words) + 1):
            self.add_word_ngrams(bag, n)
        if self.max_chars:
            for word in range(self.n_words):
                self.add_char_ngrams(bag, word)
        return 0

    cdef int split(self, str text) except -1:
        self.is_ascii = PyUnicode_IS_ASCII(text)
        if not self.is_ascii:
            text = normalize("NFKC", text if self.verbatim else visible(text))
            if self.lowercase:
                text = text.lower()
        cdef Py_ssize_t i, n_words = 0, length = len(text)
        self.n_words = 0
        if length >= self.room or self.room > max(KEPT_ROOM, 4 * length):
            self.room = 0
            self.text = <char*>resized(self.text, 5 * length + 2, 1)
            self.starts = <Py_ssize_t*>resized(self.starts, length + 2, sizeof(Py_ssize_t))
            self.room = length + 1

        cdef int role, kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef char* out = self.text
        cdef unsigned int point, to_lower = 32 if self.lowercase else 0
        cdef bint in_word = False
        for i in range(length):
            point = PyUnicode_READ(kind, data, i)
            role = ROLES[point] or _sort_character(point)
            if not (in_word and role <= MARK):
                in_word = role == LETTER
                if not (in_word or role == SYMBOL and self.punctuation):
                    continue
                out[0] = b" "
                out += 1
                self.starts[n_words] = out - self.text
                n_words += 1
            out = _put_utf8(out, point + to_lower * (point - 65u < 26u))
        out[0] = b" "
        self.starts[n_words] = out + 1 - self.text
        self.n_words = n_words
        return 0

    cdef int add_word_ngrams(self, Bag bag, Py_ssize_t n) except -1:
        cdef Py_ssize_t i
        for i in range(self.n_words - n + 1):
            bag.add_text(self.text + self.starts[i], self.starts[i + n] - self.starts[i] - 1, 1)
        return 0

    cdef int add_char_ngrams(self, Bag bag, Py_ssize_t word) except -1:
        """N-grams of one word with a space on each side. A space alone is not a token."""
        cdef const char* start = self.text + self.starts[word] - 1
        cdef const char* end = self.text + self.starts[word + 1]
        cdef const char* stop
        cdef Py_ssize_t n
        if self.is_ascii and 1 < self.min_chars and self.max_chars <= min(SHORT, bag.max_length):
            return bag.add_windows(start, end - start, self.min_chars, self.max_chars)
        while start < end:
            stop = start
            n = 0
            while stop < end and n < self.max_chars:
                stop = _next_character(stop, end)
                n += 1
                if n >= self.min_chars and not (n == 1 and start[0] == b" "):
                    bag.add_text(start, stop - start, 1)
            start = _next_character(start, end)
        return 0
