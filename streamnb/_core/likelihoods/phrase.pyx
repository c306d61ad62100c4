"""AdaptiveNB's categories, whose strings may turn out to be text.

A short value is a level, and its words count while that is new or rare. A sentence is only its
words, and so is every value once the column has shown itself to be mostly sentences.
A model's file has a rare level of several words only as a digest, as it may be someone's message.
"""
from cpython.unicode cimport PyUnicode_FindChar
from libc.stdint cimport int32_t

from ..tokens.hashing cimport lasting_hash
from ..tokens.keys cimport key_value
from ..tokens.postings cimport sum_of
from .likelihood cimport Likelihood
from .multinomial cimport Multinomial

from hashlib import blake2b

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

WORDS = "@words"  # the suffix of the feature that has them

cdef Py_ssize_t LONGEST = 120  # characters, up to which it is one in a file's column of levels
cdef double WORDY = 5          # words for each level counted, from which a column is text
cdef double FEW_WORDS = 256    # and so many more, since a few rows show little
cdef double RECURRING = 4      # rows, from which a level is no one's own
cdef Py_ssize_t FEW_LEVELS = 64
cdef object DIGESTS = 0x5A << 56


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
            if self.columns.get(self.name) or not (self.has_learned or count_words(str(value)) > 1):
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
        cdef Py_ssize_t size = count_words(str(value))
        if size >= SENTENCE and self.rows == 0:
            # A file's first rows have shown that its levels recur.
            self.only_words |= self.name not in self.columns or len(value) > LONGEST
        return _read_words(self, str(value)) if size > 1 or self.has_learned else 0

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
        """Of what `dump` gave. Among many levels, the rarest show how often each row came."""
        if not self.inferred or self.columns.get(self.name) or not state["sizes"]:
            return 0
        import numpy as np

        levels, sizes = state["tokens"], np.frombuffer(state["sizes"], "i4")
        if type(levels) is bytes:
            levels = [level.decode() for level in levels.split(b"\xff")[:len(sizes)]]
        rows = np.add.reduceat(np.frombuffer(state["counts"]), np.cumsum(sizes) - sizes)
        unit = max(self.context.clock.scale, rows.min() if len(rows) > FEW_LEVELS else 0)
        digests = set(filter(_is_digest, levels)) if self.has_digests else ()
        for i in np.flatnonzero(rows < RECURRING * unit).tolist():
            if type(levels[i]) is str and count_words(levels[i]) > 1:
                levels[i] = _digest(levels[i])
                while levels[i] in digests:  # A merge may have brought both.
                    levels[i] += 1
                state["tokens"], state["has_digests"] = levels, True
        return 0

    cdef list evidence(self, Py_ssize_t n):
        return [each for each in Categorical.evidence(self, n)
                if not (self.has_digests and _is_digest(each[1]))]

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


cdef object _digest(str text):
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=7).digest()
    return DIGESTS + int.from_bytes(digest)


def _is_digest(level):
    return type(level) is int and level >= DIGESTS


cdef int _try_digest(Phrase self, object text) except -1:
    cdef uint64_t hashed = lasting_hash(self.bag.tokens[0].key)
    self.bag.clear()
    self.bag.add(_digest(str(text)), 1)
    if self.table.look_up(self.bag):
        self.bag.clear()
        return self.bag.add(text, 1)
    self.hidden = hashed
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
