"""The built-in tokeniser: text to words and n-grams, with no Python string per token."""
from cpython.mem cimport PyMem_Free

from .invisible cimport visible
from .keys cimport SHORT, key_value, preceded_short_key
from ..support.memory cimport resized

from unicodedata import category, normalize

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    unsigned int PyUnicode_READ(int kind, void* data, Py_ssize_t index)

cdef enum:
    UNSORTED, LETTER, MARK, SYMBOL, GAP  # a MARK continues a word but does not start one

cdef extern from *:
    const unsigned long long UTF8_SIZES "0x4322111111111111ULL"  # by a first byte's upper half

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


cdef class Scanner:
    def __init__(self, lowercase, word_ngrams, char_ngrams, punctuation=False):
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.min_words, self.max_words = word_ngrams or (1, 0)
        self.min_chars, self.max_chars = char_ngrams or (1, 0)

    def __dealloc__(self):
        PyMem_Free(self.memory)
        PyMem_Free(self.starts)

    def tokens(self, str text not None):
        cdef Bag bag = Bag()
        self.scan(text, bag)
        return [key_value(bag.tokens[i].key) for i in range(bag.size)]

    cdef int scan(self, str text, Bag bag) except -1:
        self.split(text)
        return self.take(self, bag)

    cdef int take(self, Scanner source, Bag bag) except -1:
        """Add the tokens of the text that `source` has split.

        That may have split off symbols which this one does not, if this takes single words.
        """
        cdef Py_ssize_t i, n
        cdef const Py_ssize_t* starts = source.starts
        for n in range(max(self.min_words, 1), min(self.max_words, source.n_words) + 1):
            bag.reserve(source.n_words)
            for i in range(source.n_words - n + 1):
                if self.punctuation or not source.is_symbol[i]:
                    _put_text(bag, source.text + starts[i], starts[i + n] - starts[i] - 1)
        for i in range(source.n_words if self.max_chars else 0):
            source.add_char_ngrams(bag, i, self.min_chars, self.max_chars)
        return 0

    cdef int split(self, str text) except -1:
        self.is_ascii = PyUnicode_IS_ASCII(text)
        if not self.is_ascii:
            text = normalize("NFKC", text if self.verbatim else visible(text))
            if self.lowercase:
                text = text.lower()
        cdef Py_ssize_t length = len(text)
        self.n_words = 0
        if length >= self.room or self.room > max(KEPT_ROOM, 4 * length):
            self.room = 0
            self.memory = <char*>resized(self.memory, 6 * length + 16, 1)
            self.text, self.is_symbol = self.memory + 8, self.memory + 5 * length + 14
            self.starts = <Py_ssize_t*>resized(self.starts, length + 2, sizeof(Py_ssize_t))
            self.room = length + 1
        if self.is_ascii:  # The constants make it a loop of its own.
            return _split(self, PyUnicode_DATA(text), length, 1, 0x7F)
        return _split(self, PyUnicode_DATA(text), length, PyUnicode_KIND(text), 0x1FFFFF)

    cdef int add_char_ngrams(self, Bag bag, Py_ssize_t word, Py_ssize_t shortest,
                             Py_ssize_t longest) except -1:
        """N-grams of one word with a space on each side. A space alone is not a token."""
        cdef const char* start = self.text + self.starts[word] - 1
        cdef const char* end = self.text + self.starts[word + 1]
        cdef const char* stop
        cdef Py_ssize_t n
        longest = min(longest, end - start)
        if self.is_ascii and 1 < shortest and longest <= min(SHORT, bag.max_length):
            bag.reserve((end - start) * longest)
            while start + shortest <= end:
                for n in range(shortest, min(longest, end - start) + 1):
                    bag.put(preceded_short_key(start, n), 1)
                start += 1
            return 0
        while start < end:
            bag.reserve(longest)
            stop, n = start, 0
            while stop < end and n < longest:
                stop += UTF8_SIZES >> 4 * (<unsigned char>stop[0] >> 4) & 7
                n += 1
                if n >= shortest and not (n == 1 and start[0] == b" "):
                    _put_text(bag, start, stop - start)
            start += UTF8_SIZES >> 4 * (<unsigned char>start[0] >> 4) & 7
        return 0


cdef inline int _put_text(Bag bag, const char* text, Py_ssize_t length) except -1:
    """The bag has room."""
    if length > min(SHORT, bag.max_length):
        return bag.add_text(text, length, 1)
    bag.put(preceded_short_key(text, length), 1)
    return 0


cdef inline int _split(Scanner self, void* data, Py_ssize_t length, int kind,
                       unsigned int mask) except -1:
    """Every character is written, and then kept or not, with no branch to mispredict."""
    cdef Py_ssize_t i, n_words = 0
    cdef char* text = self.text
    cdef char* out = text
    cdef char* is_symbol = self.is_symbol
    cdef Py_ssize_t* starts = self.starts
    cdef unsigned int point, to_lower = 32 if self.lowercase else 0
    cdef int role, goes_on, begins, in_word = False, symbol = SYMBOL if self.punctuation else -1
    for i in range(length):
        point = PyUnicode_READ(kind, data, i) & mask
        role = ROLES[point] or _sort_character(point)
        goes_on = in_word & (role <= MARK)
        in_word = goes_on | (role == LETTER)
        begins = (in_word ^ goes_on) | (role == symbol)
        out[0] = b" "
        out += begins
        starts[n_words], is_symbol[n_words] = out - text, role == symbol
        n_words += begins
        out += (_put_utf8(out, point + to_lower * (point - 65u < 26u)) - out) * (in_word | begins)
    out[0] = b" "
    starts[n_words], self.n_words = out + 1 - text, n_words
    return 0
