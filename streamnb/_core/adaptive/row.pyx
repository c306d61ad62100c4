"""The row that the engine's features hold, as the model's parts see it."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN
from libc.string cimport memset

from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport NumberLikelihood
from ..likelihoods.phrase cimport Phrase
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..support.memory cimport extended
from ..support.simd cimport to_bits
from ..tokens.bag cimport Bag
from ..tokens.hashing cimport lasting_hash
from ..tokens.keys cimport key_value
from .constants cimport LANES, MAX_COLUMNS, MISSING, RARE
from .fingerprint cimport fingerprint_of_bits, stir

from zlib import crc32

import numpy as np


@cython.final
cdef class Row:
    """Scratch memory. It is filled by `clear`, any number of `put`, and `close`."""

    def __cinit__(self, Py_ssize_t room):
        self.values, self.codes = np.full(room, NAN), np.full(room, MISSING, np.uint8)
        self.places, self.blocks = np.zeros((2, room + 1), np.int32)
        self.is_held = np.zeros(room, np.uint8)
        self.bags = []

    cdef void clear(self) noexcept:
        self.clear_codes()
        if self.bags:
            del self.bags[:]

    cdef void clear_codes(self) noexcept nogil:
        cdef Py_ssize_t i, lane, first
        for i in range(self.n_blocks):
            first = self.blocks[i] * LANES
            for lane in range(LANES):
                self.values[first + lane] = NAN
            memset(&self.codes[first], MISSING, LANES)
            memset(&self.is_held[first], False, LANES)
        self.size = self.n_blocks = self.fingerprint = 0

    cdef void put(self, Py_ssize_t place, double value) noexcept nogil:
        cdef Py_ssize_t i, at = self.n_blocks, block = place // LANES
        self.values[place] = value
        while at and self.blocks[at - 1] > block:
            at -= 1
        if at == 0 or self.blocks[at - 1] < block:
            for i in range(self.n_blocks, at, -1):
                self.blocks[i] = self.blocks[i - 1]
            self.blocks[at] = block
            self.n_blocks += 1

    cdef void close(self) noexcept nogil:
        cdef Py_ssize_t i, place, size = 0
        for i in range(self.n_blocks):
            for place in range(self.blocks[i] * LANES, (self.blocks[i] + 1) * LANES):
                self.places[size] = place
                size += self.values[place] == self.values[place]
        self.size = size


@cython.final
cdef class Places:
    """Where the model's arrays have each feature."""

    def __cinit__(self, Features features not None):
        self.features, self.generation = features, features.generation
        self.arrange([], [])

    def __dealloc__(self):
        PyMem_Free(self.last)

    def arrange(self, list dense, list bags):
        self.dense, self.bags, self.by_feature, self.salts = [], [], {}, {}
        self.add(dense + bags)

    def add(self, list features):
        cdef Likelihood feature
        self.n_held = 0
        for feature in features:
            self.salts[feature] = stir(
                1, crc32(str(feature.name).encode("utf-8", "replace")) >> 2)
            if feature.numeric or feature.kind == "categorical":
                self.by_feature[feature] = len(self.dense)
                self.dense.append(feature)
            else:
                self.bags.append(feature)
                self.by_feature[feature] = -len(self.bags)

    def held(self):
        """The name of each feature held, and its place as in `by_feature`."""
        features = [<Likelihood>self.features.row[i] for i in range(self.features.row_size)]
        return [((<Likelihood>feature).name, self.by_feature[feature])
                for feature in features if feature in self.by_feature]

    def place_of(self, Likelihood feature):
        return self.by_feature[feature]

    def name(self, Py_ssize_t place):
        return (<Likelihood>(self.dense[place] if place >= 0 else self.bags[-1 - place])).name

    def is_level(self, Py_ssize_t place):
        return not (<Likelihood>self.dense[place]).numeric

    cdef bint gather(self, Row row) except -1:
        """Fill the row from the features held that have a place.

        True if it is the same again, and then it keeps its codes.
        """
        cdef Py_ssize_t i, size = self.features.row_size
        cdef uint64_t bits, fingerprint = 0
        cdef bint changed = False
        cdef Held* held
        if size > self.n_held:
            self.last = <Held*>extended(self.last, self.n_held, size, sizeof(Held))
            self.n_held = size
        for i in range(size):
            held = &self.last[i]
            if held.feature != self.features.row[i]:
                _identify(self, held, <Likelihood>self.features.row[i])
            if held.feature == NULL:
                continue
            if held.place < 0:
                bits = _of_bag(<Likelihood>held.feature, &changed)
            else:
                held.value = (<NumberLikelihood>held.feature).x if not held.is_level else (
                    fingerprint_of_bits((<Phrase>held.feature).hidden
                                        or lasting_hash((<Phrase>held.feature).bag.tokens[0].key)))
                bits = to_bits(held.value + 0.0)
            fingerprint += stir(stir(held.salt, bits), 1)
        if fingerprint == row.fingerprint and not changed:
            return True
        row.clear()
        for i in range(size):
            held = &self.last[i]
            if held.feature != NULL and held.place < 0:
                row.bags.append(-1 - held.place)
            elif held.feature != NULL:
                row.put(held.place, held.value)
                row.is_held[held.place] = held.is_level
        row.close()
        row.fingerprint = fingerprint
        if len(row.bags) > 1:
            row.bags.sort()
        return False

    cdef list newcomers(self):
        """The features held that have no place. Names, not their order, decide the places."""
        held = [<Likelihood>self.features.row[i] for i in range(self.features.row_size)]
        return sorted([each for each in held if each not in self.by_feature], key=_spelling)

    cdef object remainder(self, Row row):
        """What the sample's columns cannot hold of the row: names and values in turn, or None."""
        cdef Py_ssize_t i, place
        cdef Likelihood feature
        cdef list kept = []
        for i in range(row.size):
            place = row.places[i]
            if row.is_held[place] and row.codes[place] == RARE:
                feature = self.dense[place]
                kept += feature.name, key_value((<TokenLikelihood>feature).bag.tokens[0].key)
            elif place >= MAX_COLUMNS:
                kept += (<Likelihood>self.dense[place]).name, row.values[place]
        for place in row.bags:
            feature = self.bags[place]
            kept += feature.name, value_of(feature)
        return kept or None

    cdef int restore(self, Row row, list remainder) except -1:
        """Add to an open row, and make the features hold the values. No code of the user's runs."""
        cdef Py_ssize_t i, place
        cdef Likelihood feature
        for i in range(0, len(remainder) - 1, 2):
            feature, value = self.features.by_name.get(remainder[i]), remainder[i + 1]
            if feature not in self.by_feature:
                continue
            place = self.by_feature[feature]
            if place < 0:
                _hold(feature, value)
                row.bags.append(-1 - place)
            elif feature.numeric:
                feature.read(value)
                row.put(place, value)
            else:
                (<TokenLikelihood>feature).bag.clear()
                (<TokenLikelihood>feature).bag.add(value, 1)
                row.put(place, fingerprint_of_bits(
                    lasting_hash((<TokenLikelihood>feature).bag.tokens[0].key)))
                row.is_held[place] = True
        return 0


cdef int _identify(Places places, Held* held, Likelihood feature) except -1:
    held.feature = NULL
    if (place := places.by_feature.get(feature)) is not None:
        held[0] = Held(<PyObject*>feature, place, not feature.numeric, places.salts[feature], 0)
    return 0


def level_fingerprint(level):
    cdef Bag bag = Bag()
    bag.add(level, 1)
    return fingerprint_of_bits(lasting_hash(bag.tokens[0].key))


def _spelling(Likelihood feature):
    return str(feature.name), isinstance(feature.name, str)


cdef uint64_t _of_bag(Likelihood feature, bint* changed) except? 0:
    """A fingerprint. Texts with the same words have the same, so `changed` is set besides."""
    cdef Py_ssize_t i
    cdef uint64_t state = 0
    if isinstance(feature, Vector):
        for i in range((<Vector>feature).length):
            state = stir(state, to_bits((<Vector>feature).x[i]))
        changed[0] |= (<Vector>feature).take_changed()
        return state
    if isinstance(feature, EncodedText):
        changed[0] |= (<EncodedText>feature).vector.take_changed()
    if isinstance(feature, TextViews):
        changed[0] |= (<TextViews>feature).changed
        (<TextViews>feature).changed = False
    cdef Bag bag = (<TokenLikelihood>feature).bag
    bag.fold()
    for i in range(bag.size):
        state += stir(stir(lasting_hash(bag.tokens[i].key), to_bits(bag.tokens[i].count)), 1)
    return state


cdef object value_of(Likelihood feature):
    """What it holds, as plain data. A text has its vector, so that a rehearsal needs no encoder."""
    cdef Py_ssize_t i
    cdef Bag bag
    if feature.numeric:
        return (<NumberLikelihood>feature).x
    if type(feature) is Phrase:
        return (<Phrase>feature).text or key_value((<Phrase>feature).bag.tokens[0].key)
    if isinstance(feature, Vector):
        return (<Vector>feature).packed()
    if isinstance(feature, TextViews) and (<TextViews>feature).text is not None:
        tokens = str((<TextViews>feature).text)
    else:
        bag = (<TokenLikelihood>feature).bag
        tokens = {key_value(bag.tokens[i].key): bag.tokens[i].count for i in range(bag.size)}
    if isinstance(feature, EncodedText):
        return tokens, (<EncodedText>feature).vector.packed()
    return tokens


cdef int _hold(Likelihood feature, object contents) except -1:
    if isinstance(feature, Vector):
        return (<Vector>feature).unpack(contents)
    if isinstance(feature, EncodedText):
        contents, packed = contents
        (<EncodedText>feature).vector.unpack(packed)
    if isinstance(contents, str):
        return TextViews.read(<TextViews?>feature, contents)
    return TokenLikelihood.read(<TokenLikelihood>feature, contents)
