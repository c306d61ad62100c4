"""AdaptiveNB's categories, whose strings may turn out to be text.

A short value is a level, and its words count while that is new or rare. A sentence is only its
words, and so is every value once the column has shown itself to be mostly sentences.
"""
from cpython.unicode cimport PyUnicode_FindChar

from ..tokens.postings cimport sum_of
from .multinomial cimport Multinomial

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

WORDS = "@words"  # the suffix of the feature that has them

cdef Py_ssize_t LONGEST = 120  # characters, up to which it is one in a file's column of levels
cdef double WORDY = 5          # words for each level counted, from which a column is text
cdef double FEW_WORDS = 256    # and so many more, since a few rows show little


cdef class Phrase(Categorical):
    def __cinit__(self, _, make_text, dict columns not None):
        self.make_text, self.columns = make_text, columns

    cdef int read(self, object value) except -1:
        self.text, self.only_words, self.rows = None, False, 0
        if self.has_learned and not self.words.known:  # It has been dropped.
            self.words, self.has_learned = None, False
        if not (self.inferred and isinstance(value, str)) or (
                not self.has_learned and not _may_have_words(value)):
            return Categorical.read(self, value)
        if self.is_text():
            self.only_words = True
            return _read_words(self, str(value))
        self.bag.clear()
        try:
            self.bag.add(value, 1)
        except ValueError:  # Too long for a level.
            if self.columns.get(self.name) or not (self.has_learned or count_words(str(value)) > 1):
                raise
            self.only_words = True
            self.bag.add("", 1)  # should the model have no room for its words
        else:
            if not self.table.look_up(self.bag):
                self.rows = sum_of(
                    &self.table.postings[self.bag.tokens[0].id]) / self.context.clock.scale
        if self.rows > COMMON or self.columns.get(self.name):
            return 0
        cdef Py_ssize_t size = count_words(str(value))
        if size >= SENTENCE and self.rows == 0:
            # A file's first rows have shown that its levels recur.
            self.only_words |= self.name not in self.columns or len(value) > LONGEST
        return _read_words(self, str(value)) if size > 1 or self.has_learned else 0

    cdef bint is_text(self) except -1:
        return self.has_learned and _total(self.words) > (
            WORDY * _total(self) + FEW_WORDS * self.context.clock.scale)

    cdef bint is_empty(self) noexcept:
        return Categorical.is_empty(self) and not (self.has_learned and not self.words.is_empty())


cdef int _read_words(Phrase self, str text) except -1:
    if self.words is None:
        self.words = self.make_text(self.context)
        self.words.name, self.words.kind = f"{self.name}{WORDS}", "text"
    self.words.read(text)
    self.text = text
    return 0


cdef double _total(Multinomial feature) noexcept:
    cdef Py_ssize_t c
    cdef double total = 0
    for c in range(feature.table.n_classes):
        total += feature.table.sums[c].total
    return total


cdef inline bint _may_have_words(object text) except -1:
    return not PyUnicode_IS_ASCII(text) or PyUnicode_FindChar(text, 32, 0, 1 << 30, 1) >= 0


cdef Py_ssize_t count_words(str text) except -1:
    """Roughly, and no further than a sentence. Scripts without spaces count by characters."""
    cdef Py_ssize_t spaced = 0, dense = 0
    cdef bint in_word = False, is_space
    cdef Py_UCS4 character
    for character in text:
        is_space = character.isspace()
        spaced += not (is_space or in_word)
        dense += "\u0e00" <= character <= "\u0eff" or "\u3040" <= character <= "\u9fff"
        in_word = not is_space
        if max(spaced, dense // 3) >= SENTENCE:
            break
    return max(spaced, dense // 3)
