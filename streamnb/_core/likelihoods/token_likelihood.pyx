"""What all likelihoods over tokens share: reading a value into a bag, and a table of counts."""
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_AsDouble, PyLong_CheckExact
from cpython.object cimport PyObject
from libc.math cimport log
from libc.stdint cimport int32_t

from ..engine.context cimport GROW, IGNORE, RESERVE
from ..tokens.bag cimport next_items
from ..tokens.keys cimport integer_key, key_value
from ..tokens.postings cimport Posting, items_of, sum_of
from ..engine.removal cimport Removal
from ..tokens.scanner cimport Scanner
from ..support.values cimport check_count, is_missing, is_number, shown, to_count

from collections.abc import Mapping, Set
from heapq import heappush, heappushpop


cdef class TokenLikelihood(Likelihood):
    def __cinit__(self, *_):
        self.bag = Bag(self.context.max_token_length)
        self.table = CountTable(self.context.max_vocabulary)
        self.scratch = Scores(0)

    def bound(self):
        """Follow a change of `max_vocabulary`."""
        self.table.bound(self.context.max_vocabulary, self.context.clock.scale)

    def kept_of_dropped(self):
        if self.table.has_evicted():
            return "the gaps of the tokens that it pushed out"

    cdef int read(self, object value) except -1:
        self.begin()
        if isinstance(value, dict):
            _read_counts(self, <dict>value)
        elif isinstance(value, str):
            _read_text(self, str(value))
        elif isinstance(value, (list, tuple)):
            _read_sequence(self, value)
        elif isinstance(value, Set):
            _read_tokens(self, value)
        elif isinstance(value, Mapping):
            _read_counts(self, dict(value))
        elif hasattr(value, "tolist") and getattr(value, "ndim", 1) == 1:
            if hasattr(value, "items"):  # a pandas Series, whose index names the tokens
                _read_counts(self, dict(value.items()))
            else:
                _read_sequence(self, value.tolist())
        else:
            raise TypeError(
                f"expected tokens or their counts, got {shown(value)} ({type(value).__name__})")
        return self.finish()

    cdef void begin(self) noexcept:
        self.bag.clear()

    cdef int add(self, object token, double count) except -1:
        if (count == 1 or self.admits(count)) and not is_missing(token):
            self.bag.add(token, count)
        return 0

    cdef int add_position(self, Py_ssize_t position, double count) except -1:
        if count == 1 or self.admits(count):
            self.bag.add_key(integer_key(position), count)
        return 0

    cdef bint admits(self, double count) except -1:
        """Refuse a bad count. Zero and NaN mean that the token is absent."""
        if count == count:
            check_count(count)
        return count > 0

    cdef int finish(self) except -1:
        cdef Py_ssize_t i
        if self.is_fixed() and self.context.fixed.look_up(self.bag):
            for i in range(self.bag.size):
                if self.bag.tokens[i].id < 0:
                    self.bag.tokens[i].count = 0
            self.bag.drop_zeros()
        return 0

    cdef bint is_fixed(self) noexcept:
        return self.context.fixed is not None

    cdef int prepare(self, Smoothing* smoothing) except -1:
        """Look up the tokens held, and apply the `unknown` rule to them."""
        cdef Py_ssize_t n_classes = self.context.n_classes
        if self.scratch.size < 3 * n_classes:
            self.scratch = Scores(4 * n_classes)
        self.table.cover(n_classes)
        smoothing.alpha = self.context.alpha * self.context.clock.scale
        if self.is_fixed():
            self.table.look_up(self.bag)
            smoothing.size = self.context.fixed.size
            smoothing.score_unseen = True
            return 0
        if self.context.unknown == GROW:
            self.bag.fold()
        cdef Py_ssize_t unseen = self.table.look_up(self.bag)
        smoothing.size = self.table.vocabulary.size
        if self.context.unknown == RESERVE:
            smoothing.size += 1
        elif self.context.unknown == GROW:
            smoothing.size += unseen
        smoothing.score_unseen = self.context.unknown != IGNORE and smoothing.size > 0
        return 0

    cdef int score_tokens(self, const Token* tokens, Py_ssize_t n, const Smoothing* smoothing,
                          double* scores) except -1:
        raise NotImplementedError

    cdef int score(self, double* scores) except -1:
        cdef Smoothing smoothing
        self.prepare(&smoothing)
        return self.score_tokens(self.bag.tokens, self.bag.size, &smoothing, scores)

    cdef list explain(self, object value):
        cdef Smoothing smoothing
        cdef Scores scores
        cdef Py_ssize_t i
        cdef list parts = []
        self.bag.fold()
        self.prepare(&smoothing)
        for i in range(self.bag.size):
            scores = Scores(self.context.n_classes)
            self.score_tokens(&self.bag.tokens[i], 1, &smoothing, scores.values)
            parts.append((key_value(self.bag.tokens[i].key), scores.to_list()))
        return parts

    cdef int learn(self, int32_t c, double w) except -1:
        return self.table.learn(self.bag, c, w)

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        return self.table.check_unlearn(self.bag, c, removal)

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        return self.table.unlearn(self.bag, c, removal)

    cdef double held_mass(self) noexcept:
        return self.bag.total()

    cdef double mass(self, int32_t c) noexcept:
        return self.table.sums[c].total if c < self.table.n_classes else 0

    cdef bint is_exact(self) noexcept:
        return not self.table.limit

    cdef object size(self):
        return self.context.fixed.size if self.is_fixed() else self.table.vocabulary.size

    cdef double outcomes(self) noexcept:
        """Over how many outcomes a class's mass is smoothed."""
        return self.context.fixed.size if self.is_fixed() else self.table.vocabulary.size

    cdef list evidence(self, Py_ssize_t n):
        cdef Py_ssize_t i, c, id, n_classes = self.context.n_classes
        # Unsmoothed, every token of one class only would tie at infinity.
        cdef double alpha = (self.context.alpha or 1) * self.context.clock.scale
        cdef double total, strength, everything = 0, added = alpha * self.outcomes()
        cdef Posting* items
        cdef Scores offset = Scores(n_classes), weakest = Scores(n_classes)
        cdef list best = [[] for _ in range(n_classes)]
        for c in range(n_classes):
            everything += self.mass(c)
        for c in range(n_classes):
            offset.values[c] = log(everything - self.mass(c) + added) - log(self.mass(c) + added)
        for id in range(self.table.vocabulary.size):
            items = items_of(&self.table.postings[id])
            total = sum_of(&self.table.postings[id])
            for i in range(self.table.postings[id].size):
                c = items[i].c
                strength = (log(items[i].count + alpha) - log(total - items[i].count + alpha)
                            + offset.values[c])
                if strength > weakest.values[c]:
                    (heappush if len(best[c]) < n else heappushpop)(best[c], (strength, -id))
                    if len(best[c]) == n:
                        weakest.values[c] = best[c][0][0]
        return [
            (c, key_value(self.table.vocabulary.keys[-<Py_ssize_t>entry[1]]), entry[0])
            for c in range(n_classes) for entry in sorted(best[c], reverse=True)
        ]

    cdef int rescale(self, double factor, double faded) except -1:
        return self.table.rescale(factor, faded)

    cdef bint watch(self, double horizon) except -1:
        self.table.watch(horizon)
        return self.table.fading.size > 0

    cdef bint fade(self, double faded) except -1:
        self.table.fade(faded)
        return self.table.fading.size > 0

    cdef int drop_class(self, int32_t c) except -1:
        return self.table.drop_class(c)

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        return self.table.merge((<TokenLikelihood?>other).table, classes, factor)

    cdef dict dump(self):
        return self.table.dump()

    cdef int load(self, dict state) except -1:
        return self.table.load(state, self.context.n_classes, self.context.skims)


cdef int _read_counts(TokenLikelihood reader, dict counts) except -1:
    cdef PyObject* items[128]
    cdef Py_ssize_t n, position = 0
    while n := next_items(counts, &position, items, 128):
        if not reader.bag.add_plain_counts(items, n):
            reader.begin()
            return _read_any_counts(reader, counts)
    reader.bag.distinct = True
    return 0


cdef int _read_any_counts(TokenLikelihood reader, dict counts) except -1:
    token = None
    try:
        for token, count in counts.items():
            if PyLong_CheckExact(count):
                reader.add(token, PyLong_AsDouble(count))
            else:
                reader.add(token, count if PyFloat_CheckExact(count) else to_count(count))
    except (TypeError, ValueError, OverflowError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"token {shown(token)}: {error}") from error
    return 0


cdef int _read_text(TokenLikelihood reader, str text) except -1:
    tokenizer = reader.context.tokenizer
    if isinstance(tokenizer, Scanner):
        return (<Scanner>tokenizer).scan(text, reader.bag)
    tokens = tokenizer(text)
    if tokens is None or isinstance(tokens, str):
        raise TypeError(f"the tokenizer must return tokens, but it returned {shown(tokens)}")
    if isinstance(tokens, Mapping):
        return _read_counts(reader, dict(tokens))
    return _read_tokens(reader, tokens)


cdef int _read_tokens(TokenLikelihood reader, object tokens) except -1:
    for token in tokens:
        reader.add(token, 1)
    return 0


cdef int _read_sequence(TokenLikelihood reader, object items) except -1:
    """Numbers are counts by position; anything else is a token."""
    cdef bint numbers = False, tokens = False
    cdef Py_ssize_t position
    for position, item in enumerate(items):
        if is_missing(item):
            continue
        if is_number(item):
            numbers = True
            reader.add_position(position, to_count(item))
        elif type(item) is tuple and len(item) == 2 and is_number(item[1]):
            raise TypeError(f"give pairs of a token and its count as a dict, got {shown(items)}")
        else:
            tokens = True
            reader.add(item, 1)
        if numbers and tokens:
            raise TypeError(f"a list must hold either tokens or counts, got {shown(items)}")
    return 0
