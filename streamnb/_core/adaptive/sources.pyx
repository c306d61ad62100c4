"""The engine's features as the experts see them: each with a place, a family and a number."""
cimport cython
from libc.stdint cimport uint64_t

from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.gaussian cimport Gaussian
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..support.values cimport require
from ..tokens.bag cimport Bag
from ..tokens.keys cimport FLOAT, INTEGER, SHORT, Key, key_value, tag_of
from .fingerprint cimport fingerprint_of_bits, stir


cdef class Source:
    cdef double value(self) noexcept:
        """The value held, as the number that the experts get."""
        return 0

    cdef bint has_changed(self) noexcept:
        """Whether what is held may differ since the last call, even if `value` does not."""
        return False

    cdef object keep(self):
        """What `hold` needs beside the number, as plain data."""
        return None

    cdef int hold(self, double value, object kept) except -1:
        """Make the feature hold an earlier value again. No code of the user's runs."""
        raise NotImplementedError


cdef class NumberSource(Source):
    def __cinit__(self):
        self.family = "number"

    cdef double value(self) noexcept:
        return (<Gaussian>self.feature).x

    cdef int hold(self, double value, object kept) except -1:
        return self.feature.read_number(value)


cdef class LevelSource(Source):
    def __cinit__(self):
        self.family = "level"

    cdef double value(self) noexcept:
        return _fingerprint((<TokenLikelihood>self.feature).bag.tokens[0].key)

    cdef object keep(self):
        return key_value((<TokenLikelihood>self.feature).bag.tokens[0].key)

    cdef int hold(self, double value, object kept) except -1:
        (<TokenLikelihood>self.feature).bag.clear()
        return (<TokenLikelihood>self.feature).bag.add(kept, 1)


cdef double _fingerprint(Key key) noexcept:
    cdef uint64_t state = 0
    cdef unsigned char byte
    cdef bytes spelled
    if tag_of(key) <= SHORT:
        state = stir(stir(state, key.low), key.high)
    elif tag_of(key) in (INTEGER, FLOAT):
        state = stir(stir(state, key.low), tag_of(key))
    else:
        try:
            spelled = str(key_value(key)).encode("utf-8", "replace")
        except Exception:  # An object that cannot be printed still has its lasting counts.
            return 0
        for byte in spelled:
            state = stir(state, byte)
    return fingerprint_of_bits(state)


cdef class TokenSource(Source):
    def __cinit__(self):
        self.family = "tokens"

    cdef bint has_changed(self) noexcept:
        if not isinstance(self.feature, TextViews):
            return True
        cdef bint changed = (<TextViews>self.feature).changed
        (<TextViews>self.feature).changed = False
        return changed

    cdef object keep(self):
        if isinstance(self.feature, TextViews) and (<TextViews>self.feature).text is not None:
            return str((<TextViews>self.feature).text)
        cdef Bag bag = (<TokenLikelihood>self.feature).bag
        cdef Py_ssize_t i
        bag.fold()
        return {key_value(bag.tokens[i].key): bag.tokens[i].count for i in range(bag.size)}

    cdef int hold(self, double value, object kept) except -1:
        if isinstance(kept, str):
            return TextViews.read(<TextViews?>self.feature, kept)
        return TokenLikelihood.read(<TokenLikelihood>self.feature, kept)


cdef class VectorSource(Source):
    def __cinit__(self):
        self.family = "vector"

    cdef bint has_changed(self) noexcept:
        return (<Vector>self.feature).take_changed()

    cdef object keep(self):
        return (<Vector>self.feature).packed()

    cdef int hold(self, double value, object kept) except -1:
        return (<Vector>self.feature).unpack(kept)


cdef class EncodedSource(TokenSource):
    """The vector is kept with the text, so that a rehearsal needs no encoder."""

    def __cinit__(self):
        self.family = "encoded text"

    cdef bint has_changed(self) noexcept:
        return TokenSource.has_changed(self) | (<EncodedText>self.feature).vector.take_changed()

    cdef object keep(self):
        return TokenSource.keep(self), (<EncodedText>self.feature).vector.packed()

    cdef int hold(self, double value, object kept) except -1:
        tokens, packed = kept
        TokenSource.hold(self, value, tokens)
        return (<EncodedText>self.feature).vector.unpack(packed)


@cython.final
cdef class Sources:
    def __cinit__(self, Features features not None):
        self.features = features
        self.generation = features.generation
        self.by_place, self.by_feature = [], {}
        self.held, self.ordered, self.row = [], [], Grid(0, 2)

    cdef bint gather(self) except -1:
        """Fill `row` from the features held that have a source. True if it is the same again."""
        cdef Py_ssize_t i
        cdef Source source
        cdef double value
        cdef bint same = len(self.held) == self.features.row_size
        for i in range(len(self.held) if same else 0):
            same &= (<Source>self.held[i]).feature is <Likelihood>self.features.row[i]
        if not same:
            _arrange(self)
        for i in range(self.row.rows):
            source = <Source>self.ordered[i]
            value = source.value()
            same &= not source.has_changed() and value_in(self.row, i) == value
            self.row.row(i)[VALUE] = value
        return same

    cdef list newcomers(self):
        """The features held that have no source. Names, not their order, decide the places."""
        held = [<Likelihood>self.features.row[i] for i in range(self.features.row_size)]
        return sorted([each for each in held if each not in self.by_feature], key=_spelling)

    cdef Source add(self, Likelihood feature):
        cdef Source source
        if isinstance(feature, Gaussian):
            source = NumberSource()
        elif isinstance(feature, Vector):
            source = VectorSource()
        elif isinstance(feature, EncodedText):
            source = EncodedSource()
        else:
            source = LevelSource() if feature.kind == "categorical" else TokenSource()
        source.feature, source.place = feature, len(self.by_place)
        self.by_place.append(source)
        self.by_feature[feature] = source
        return source

    cdef list prune(self):
        """Forget the features that the engine has dropped, and return the places they had."""
        cdef Source source
        cdef list gone = [source.place for source in self.by_place if not source.feature.known]
        self.generation = self.features.generation
        if gone:
            self.by_place = [source for source in self.by_place if source.feature.known]
            self.by_feature = {source.feature: source for source in self.by_place}
            for place, source in enumerate(self.by_place):
                source.place = place
            self.held, self.ordered = [], []
            self.row.set_rows(0)
        return gone


def _spelling(Likelihood feature):
    return str(feature.name), isinstance(feature.name, str)


def _place(Source source):
    return source.place


cdef int _arrange(Sources sources) except -1:
    cdef Py_ssize_t i
    found = [sources.by_feature.get(<Likelihood>sources.features.row[i])
             for i in range(sources.features.row_size)]
    cdef list held = [source for source in found if source is not None]
    cdef list ordered = sorted(held, key=_place)
    sources.row.set_rows(len(held))
    sources.held, sources.ordered = held, ordered
    for i in range(len(ordered)):
        sources.row.row(i)[PLACE] = (<Source>ordered[i]).place
    return 0


cdef Grid stored_row(object data, Py_ssize_t n_features):
    cdef Grid row = Grid(0, 2)
    cdef Py_ssize_t i
    row.load_list(data, n_features)
    for i in range(row.rows):
        require((place_in(row, i - 1) + 1 if i else 0) <= row.row(i)[PLACE] < n_features,
                "a kept row has an unknown feature")
    return row
