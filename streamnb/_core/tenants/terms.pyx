"""A row as hashed words, levels and numbers.

Nothing here depends on what the shared model has learned, so that model can be replaced.
"""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from libc.math cimport sqrt
from libc.string cimport memcpy

from ..adaptive.fingerprint cimport stir
from ..engine.engine cimport Engine
from ..support.memory cimport resized
from ..support.simd cimport to_bits
from ..support.values cimport is_boolean, is_missing, is_number, to_number
from ..support.words cimport ONE_WORD, SENTENCE, Form, form_of, is_unspaced
from ..tokens.hashing cimport lasting_hash
from ..tokens.keys cimport LONG, SHORT, Key, key_value, short_key, tag_of
from .table cimport as_clue, as_term

from zlib import crc32

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

cdef Py_ssize_t FEWEST_WORDS = 3  # that tell one row from another
cdef Py_ssize_t MOST_SALTS = 10_000


@cython.final
cdef class Terms:
    """The shared model has read the row first, and refused it if it is bad."""

    def __cinit__(self, Engine engine, bint with_stems):
        """Without an engine it reads no row, and is given its terms."""
        if engine is None:
            return
        self.with_stems, self.kinds, self.salts = with_stems, {}, {}
        self.words, self.tokens = TextViews(engine.context), TokenLikelihood(engine.context)
        self.words.views = []
        self.pairs, self.bag = Scanner(True, None, (2, 2)), Bag()

    def __dealloc__(self):
        PyMem_Free(self.items)

    cdef void clear(self) noexcept:
        self.last = None
        self.size = self.whole = self.texts = self.text_words = 0
        self.sizes[:] = [0, 0, 0]

    cdef int add(self, Term term) except -1:
        if self.size == self.capacity:
            self.items = <Term*>resized(self.items, 2 * self.size + 32, sizeof(Term))
            self.capacity = 2 * self.size + 32
        self.items[self.size] = term
        self.size += 1
        self.sizes[<int>term.kind] += 1
        return 0

    cdef bint holds(self, dict row) except -1:
        cdef Py_ssize_t ours = 0, theirs = 0
        cdef PyObject* name
        cdef PyObject* value
        cdef PyObject* last_name
        cdef PyObject* last_value
        if self.last is None or len(self.last) != len(row):
            return False
        while PyDict_Next(row, &theirs, &name, &value):
            PyDict_Next(self.last, &ours, &last_name, &last_value)
            if name != last_name or value != last_value:
                return False
        return True

    cdef int read(self, Features features, dict row, bint with_sources) except -1:
        """The caller has the lock of the model whose `features` they are."""
        cdef bint is_plain = True
        self.clear()
        self.sources = [] if with_sources else None
        for name, value in row.items():
            is_plain &= type(value) in (str, float, int, bool) or value is None
            if not is_missing(value) and (kind := self.kinds.get(name)) != "ignore":
                _read_value(self, features, name, value, kind)
        self.whole = as_term(
            stir(self.texts if self.text_words >= FEWEST_WORDS else self.whole, 1), False)
        self.reach = 1 / sqrt(max(self.size, 1))
        self.last = row.copy() if is_plain else None
        return 0


cdef int _read_value(Terms self, Features features, object name, object value,
                     object kind) except -1:
    cdef uint64_t salt = _salt(self, name), before = self.whole
    cdef Py_ssize_t first = self.size
    cdef Form form
    cdef Bag words
    if isinstance(value, str):
        form = form_of(str(value)) if kind is None else (
            ONE_WORD if kind == "categorical" else SENTENCE)
        if form != SENTENCE:
            _add_level(self, name, salt, value)
            if kind is not None or form == ONE_WORD and PyUnicode_IS_ASCII(value):
                return 0
        words = _words_of(self, features.by_name.get(name), value)
        _add_bag(self, name, salt, words)
        if not PyUnicode_IS_ASCII(value) and _lacks_spaces(str(value)):
            self.bag.clear()
            self.pairs.scan(str(value), self.bag)
            _add_bag(self, name, stir(salt, 2), self.bag)
        if form == SENTENCE:
            self.texts += self.whole - before
            self.text_words += self.size - first
        if self.with_stems:
            _add_stems(self, name, salt, words, str(value))
    elif kind == "categorical" or type(value) is not float and is_boolean(value):
        _add_level(self, name, salt, value)
    elif is_number(value):
        _add(self, name, value, NUMBER, stir(salt, 0), to_number(value))
    elif kind == "vector":
        for place, x in enumerate(value):
            _add(self, name, None, NUMBER, stir(salt, place), to_number(x))
    else:
        self.tokens.read(value)
        _add_bag(self, name, salt, self.tokens.bag)
    return 0


cdef Bag _words_of(Terms self, object feature, object text):
    """The shared model may have just found the same ones. In other scripts it leaves some out."""
    if isinstance(feature, TextViews) and (<TextViews>feature).text is text and (
            PyUnicode_IS_ASCII(text)):
        return (<TextViews>feature).bag
    self.words.read(text)
    return self.words.bag


cdef int _add_stems(Terms self, object name, uint64_t salt, Bag words, str text) except -1:
    """The first letters of long words, and the marks of a tone. A rare label needs every clue."""
    cdef Py_ssize_t i, letters, first = self.size
    cdef uint64_t stem
    cdef Key key
    for i in range(words.size):
        key = words.tokens[i].key
        if not (4 < tag_of(key) <= SHORT or tag_of(key) == LONG):
            continue
        stem = key.low
        if tag_of(key) == LONG:
            memcpy(&stem, <const char*>key.low, 8)
        letters = 8 if stem & 0x80808080U else 4  # in bytes
        if tag_of(key) > letters:
            _add(self, name, None if self.sources is None else key_value(key), WORD,
                 stir(salt, lasting_hash(short_key(<const char*>&stem, letters))), 0)
    for mark in ("?", "!"):
        if mark in text:
            _add(self, name, mark, WORD, stir(salt, ord(mark)), 0)
    for i in range(first, self.size):
        self.items[i].hash = as_clue(self.items[i].hash)
    return 0


cdef uint64_t _salt(Terms self, object name) except? 0:
    salt = self.salts.get(name)
    if salt is None:
        if len(self.salts) == MOST_SALTS:
            self.salts.clear()
        spelled = str(name).encode("utf-8", "replace")
        salt = self.salts[name] = stir(crc32(spelled), crc32(spelled[::-1])) >> 4
    return salt


cdef bint _lacks_spaces(str text) noexcept:
    cdef Py_UCS4 character
    for character in text:
        if is_unspaced(character):
            return True
    return False


cdef int _add_level(Terms self, object name, uint64_t salt, object value) except -1:
    self.bag.clear()
    self.bag.add(value, 1)
    return _add(self, name, value, LEVEL, stir(salt, lasting_hash(self.bag.tokens[0].key)), 0)


cdef int _add_bag(Terms self, object name, uint64_t salt, Bag bag) except -1:
    cdef Py_ssize_t i
    bag.fold()
    for i in range(bag.size):
        _add(self, name, None if self.sources is None else key_value(bag.tokens[i].key), WORD,
             stir(salt, lasting_hash(bag.tokens[i].key)), 0)
    return 0


cdef inline int _add(Terms self, object name, object value, Kind kind, uint64_t bits,
                     double x) except -1:
    bits = stir(stir(bits, kind), 1)
    self.add(Term(as_term(bits, kind == WORD), x, kind))
    self.whole += stir(stir(bits, to_bits(x + 0.0)), 1)
    if self.sources is not None:
        self.sources.append((name, value))
    return 0
