"""AdaptiveNB's categories, whose strings may turn out to be text.

A short value is a level, and its words count while that is new or rare. A sentence is only its
words, and so is every value once the column has shown itself to be mostly sentences.
"""
from cpython.unicode cimport PyUnicode_FindChar
from libc.stdint cimport int32_t

from ..support.words cimport ONE_WORD, SENTENCE, Form, form_of
from ..tokens.hashing cimport lasting_hash
from ..tokens.keys cimport key_value
from ..tokens.postings cimport sum_of
from .digests cimport hide_rare, hold_digest, is_digest
from .likelihood cimport Likelihood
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
        self.text, self.only_words, self.rows, self.hidden = None, False, 0, 0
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
            if self.columns.get(self.name) or (
                    not self.has_learned and form_of(str(value)) == ONE_WORD):
                raise
            self.only_words = True
            self.bag.add("", 1)  # should the model have no room for its words
        else:
            if self.has_digests and self.table.look_up(self.bag):
                _try_digest(self, value)
            if not self.table.look_up(self.bag):
                self.rows = sum_of(
                    &self.table.postings[self.bag.tokens[0].id]) / self.context.clock.scale
        if self.rows > COMMON or self.columns.get(self.name):
            return 0
        cdef Form form = form_of(str(value))
        if form == SENTENCE and self.rows == 0:
            # A file's first rows have shown that its levels recur.
            self.only_words |= self.name not in self.columns or len(value) > LONGEST
        return _read_words(self, str(value)) if form != ONE_WORD or self.has_learned else 0

    cdef bint is_text(self) except -1:
        return self.has_learned and _total(self.words) > (
            WORDY * _total(self) + FEW_WORDS * self.context.clock.scale)

    cdef int recall_words(self) except -1:
        """Read the words of the level held, though it is common."""
        if self.has_learned and self.text is None:
            if type(level := key_value(self.bag.tokens[0].key)) is str:
                _read_words(self, level)
        return 0

    cdef int redact(self, dict state) except -1:
        """Of what `dump` gave."""
        if self.inferred and not self.columns.get(self.name):
            hide_rare(state, self.context.clock.scale, False)
        return 0

    cdef list evidence(self, Py_ssize_t n):
        return [each for each in Categorical.evidence(self, n)
                if not (self.has_digests and is_digest(each[1]))]

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        self.has_digests |= (<Phrase?>other).has_digests
        return Categorical.merge(self, other, classes, factor)

    cdef dict dump(self):
        return Categorical.dump(self) | ({"has_digests": True} if self.has_digests else {})

    cdef int load(self, dict state) except -1:
        self.has_digests = state.get("has_digests", False)
        return Categorical.load(self, state)

    cdef bint is_empty(self) noexcept:
        return Categorical.is_empty(self) and not (self.has_learned and not self.words.is_empty())


cdef int _try_digest(Phrase self, object text) except -1:
    cdef uint64_t hashed = lasting_hash(self.bag.tokens[0].key)
    self.hidden = hashed if hold_digest(self, text) else 0
    return 0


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
