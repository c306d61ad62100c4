"""Tokens and levels as evidence. A token counts once in a row, however often it occurs."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memchr

from ..adaptive.floats cimport log_of
from ..likelihoods.digests cimport is_digest
from ..likelihoods.likelihood cimport Scores
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.memory cimport resized
from ..support.simd cimport vectorised
from ..support.values cimport require
from ..tokens.bag cimport Bag
from ..tokens.keys cimport Key, key_value
from ..tokens.packing cimport TERMINATOR, pack_texts
from ..tokens.postings cimport (Posting, Postings, count_in, free_postings, items_of, posting_for,
                                remove_posting)
from ..tokens.table cimport CountTable
from .levels cimport Levels
from .shortlist cimport LONGEST, Shortlist
from .view cimport View
from .weights cimport Weights

from heapq import heappush, heappushpop


cdef enum:
    ODDS, SHARE, MATCH, MEASURES  # of a token for a label, each scaled to about 1
    TERMS = 2 * MEASURES  # each one's sum over the tokens by √length, and then each one's largest
    WIDE = 128  # labels that a token must have met for its leaders to be kept apart

cdef double LEAST_SHARE = 1 / 64.0  # of a token's rows that a label needs to get its vote
cdef double ODDS_ROWS = 8, SHARE_ROWS = 2  # made-up rows in which a token says nothing


@cython.final
cdef class Leaders:
    """Those counts of a common token that may get its vote."""

    cdef Postings postings

    def __dealloc__(self):
        free_postings(&self.postings)


@cython.final
cdef class TokenView(View):
    cdef TokenLikelihood feature
    cdef TokenLikelihood words  # of which its tokens are pieces, or None
    cdef dict leaders     # by token id; they save time, and never change a result
    cdef Py_ssize_t size  # of the vocabulary, unless a token has left it and so moved the ids

    def __cinit__(self, TokenLikelihood feature not None, TokenLikelihood words=None):
        self.feature, self.words = feature, words
        self.weights = Weights(0.5, 0.5, 0.5, 0.5, 0.5, 0.5)
        self.reset()

    cdef void reset(self) noexcept:
        self.size = -1

    cdef int write(self, Shortlist shortlist, double* terms) except -1:
        cdef Py_ssize_t i, k, j
        cdef Labels labels
        cdef double[MEASURES * LONGEST] token
        cdef double* each
        _look_up(self)
        _describe(shortlist, &labels)
        cdef double norm = 1 / sqrt(max(self.feature.bag.size, 1))
        for i in range(self.feature.bag.size):
            if _token_terms(self, i, shortlist, &labels, token):
                for k in range(shortlist.size):
                    each = terms + k * TERMS
                    for j in range(MEASURES):
                        each[j] += norm * token[j * LONGEST + k]
                        each[MEASURES + j] = max(each[MEASURES + j], token[j * LONGEST + k])
        return 0

    cdef list explain(self, Shortlist shortlist, object value):
        cdef Py_ssize_t i, k, j, largest
        cdef Labels labels
        cdef double[MEASURES * LONGEST] token
        cdef Scores own, left = Scores(shortlist.size * TERMS)
        cdef Bag bag = self.feature.bag
        cdef list parts = [], words = []
        for i in range(0 if self.words is None else self.words.bag.size):
            words.append(f" {key_value(self.words.bag.tokens[i].key)} ")
        self.write(shortlist, left.values)
        _describe(shortlist, &labels)
        for i in range(bag.size):
            if _token_terms(self, i, shortlist, &labels, token):
                own = Scores(left.size)
                for k in range(shortlist.size):
                    for j in range(MEASURES):
                        own.values[k * TERMS + j] = token[j * LONGEST + k] / sqrt(bag.size)
                        largest = k * TERMS + MEASURES + j  # goes to the first token that has it
                        if token[j * LONGEST + k] == left.values[largest]:
                            own.values[largest], left.values[largest] = left.values[largest], 0
                shown = key_value(bag.tokens[i].key)
                parts.append((value if _is_hidden(self, shown) else _whole(shown, words), own))
        return parts

    cdef int vote(self, Shortlist shortlist) except -1:
        cdef Py_ssize_t i, j
        cdef Bag bag = self.feature.bag
        cdef Postings* postings
        cdef Posting* items
        cdef double total, rows, count
        _look_up(self)
        for i in range(bag.size):
            if bag.tokens[i].id < 0:
                continue
            postings = &self.feature.table.postings[bag.tokens[i].id]
            total = count_in(postings, 0)
            rows = shortlist.rows(0, total) + SHARE_ROWS
            if postings.size > WIDE:
                postings = _leaders(self, bag.tokens[i].id, LEAST_SHARE * total)
            items = items_of(postings)
            for j in range(postings.size):
                count = items[j].count - shortlist.entries[items[j].c].own
                if items[j].c and count >= LEAST_SHARE * total:
                    shortlist.vote(items[j].c, count / (shortlist.unit * rows) + 1e-300)
        return 0

    cdef int learn(self, list classes, double w) except -1:
        cdef CountTable table = self.feature.table
        cdef Bag bag = self.feature.bag
        cdef Py_ssize_t i
        cdef int32_t c, id
        cdef Posting* posting
        cdef Py_ssize_t unseen = _look_up(self)
        self.size += unseen
        table.learn(bag, 0, w)  # Only this may admit and evict tokens.
        _look_up(self)
        for c in classes[1:]:
            table.cover(c + 1)
            for i in range(bag.size):
                id = bag.tokens[i].id
                if id >= 0:
                    posting = posting_for(&table.postings[id], c)
                    table.sums[c].pairs += posting.count == 0
                    table.sums[c].total += w
                    posting.count += w
                    if table.postings[id].size > WIDE and id in self.leaders and (
                            posting.count >= LEAST_SHARE * count_in(&table.postings[id], 0)):
                        posting_for(&(<Leaders>self.leaders[id]).postings, c).count = posting.count
        return 0

    cdef list evidence(self, Shortlist shortlist, Py_ssize_t n):
        """By the log odds ratio of a token in a label's rows and in the others."""
        cdef CountTable table = self.feature.table
        cdef Py_ssize_t id, j
        cdef Posting* items
        cdef double rows, both
        cdef dict best = {}
        for id in range(table.vocabulary.size):
            if _is_hidden(self, key_value(table.vocabulary.keys[id])):
                continue
            items = items_of(&table.postings[id])
            rows = shortlist.rows(0, count_in(&table.postings[id], 0))
            for j in range(items[0].c == 0, table.postings[id].size):
                both = min(shortlist.rows(items[j].c, items[j].count), rows)
                found = best.setdefault(items[j].c, [])
                (heappush if len(found) < n else heappushpop)(
                    found, (_log_odds_ratio(both, rows, shortlist.share_of(items[j].c)), id))
        return [(c, key_value(table.vocabulary.keys[id]), strength)
                for c, found in best.items() for strength, id in found]

    cdef bint is_blank(self) noexcept:
        return self.feature.bag.size == 0

    cdef object pack(self):
        cdef Py_ssize_t i
        cdef Bag bag = self.feature.bag
        _look_up(self)
        cdef Key* keys = <Key*>resized(NULL, bag.size, sizeof(Key))
        try:
            for i in range(bag.size):
                keys[i] = bag.tokens[i].key
            return pack_texts(keys, bag.size) or [key_value(keys[i]) for i in range(bag.size)]
        finally:
            PyMem_Free(keys)

    cdef int unpack(self, object packed) except -1:
        cdef const char* start
        cdef const char* stop
        cdef const char* end
        self.feature.begin()
        if type(packed) is not bytes:
            for token in <list?>packed:
                self.feature.bag.add(token, 1)
            return 0
        start = <bytes>packed
        end = start + len(<bytes>packed)
        while start < end:
            stop = <const char*>memchr(start, TERMINATOR, end - start)
            require(stop != NULL, "a kept token has no end")
            self.feature.bag.add_text(start, stop - start, 1)
            start = stop + 1
        self.feature.bag.distinct = True
        return 0


cdef bint _is_hidden(TokenView view, object token) except -1:
    return type(view.feature) is Levels and (<Levels>view.feature).has_digests and is_digest(token)


cdef object _whole(object piece, list words):
    """The first word that has a piece, unless that is of a script without spaces."""
    for word in words if words and len(piece) > 2 else ():
        if piece in word:
            return word.strip()
    return piece.strip() if words else piece


cdef Py_ssize_t _look_up(TokenView view) except -1:
    """Make the tokens distinct, and give them their ids. Return how many have none."""
    cdef Py_ssize_t i
    cdef Bag bag = view.feature.bag
    cdef CountTable table = view.feature.table
    if view.size != table.vocabulary.size:
        view.size, view.leaders = table.vocabulary.size, {}
    bag.fold()
    for i in range(bag.size):
        bag.tokens[i].count = 1
    return table.look_up(bag)


cdef Postings* _leaders(TokenView view, int32_t id, double least) except NULL:
    """A label's share rises only as it is learned, so `learn` keeps these complete."""
    cdef Py_ssize_t j
    cdef Leaders leaders = view.leaders.get(id)
    cdef Postings* postings = &view.feature.table.postings[id]
    cdef Posting* items = items_of(postings)
    if leaders is None:
        leaders = view.leaders[id] = Leaders()
        for j in range(1, postings.size):
            if items[j].count >= least:
                posting_for(&leaders.postings, items[j].c).count = items[j].count
    for j in reversed(range(leaders.postings.size)):
        if items_of(&leaders.postings)[j].count < least:
            remove_posting(&leaders.postings, j)
    return &leaders.postings


cdef struct Labels:
    Py_ssize_t size
    double all_rows
    double[LONGEST] rows
    double[LONGEST] share


cdef void _describe(Shortlist shortlist, Labels* labels) noexcept:
    cdef Py_ssize_t k
    labels.size, labels.all_rows = shortlist.size, shortlist.rows_of(0)
    for k in range(shortlist.size):
        labels.rows[k] = shortlist.rows_of(shortlist.classes[k])
        labels.share[k] = shortlist.share_of(shortlist.classes[k])


cdef bint _token_terms(TokenView view, Py_ssize_t i, Shortlist shortlist, const Labels* labels,
                       double* terms) noexcept:
    """Each measure of one token for every label in turn. False if the token is unknown."""
    cdef int32_t k, id = view.feature.bag.tokens[i].id
    if id < 0:
        return False
    cdef Postings* postings = &view.feature.table.postings[id]
    cdef Posting* items = items_of(postings)
    cdef double rows = shortlist.rows(0, count_in(postings, 0))
    cdef double[LONGEST + 1] both  # the rows that have the token and the label, by `place`
    if rows < 1e-9:
        return False
    if postings.size > 6 * shortlist.size:
        _search(items, postings.size, shortlist, both + 1)
    else:
        for k in range(shortlist.size):
            both[k + 1] = 0
        for k in range(postings.size):
            both[shortlist.entries[items[k].c].place] = items[k].count
    for k in range(shortlist.size):
        both[k + 1] = min(shortlist.rows(shortlist.classes[k], both[k + 1]), rows)
    _formulas(labels, rows, both + 1, terms)
    return True


cdef void _search(const Posting* items, int32_t size, Shortlist shortlist, double* counts) noexcept:
    """One binary search for each label, all in step, so that none waits for memory or a branch."""
    cdef int32_t[LONGEST] at
    cdef int32_t k, half
    for k in range(shortlist.size):
        at[k] = 0
    while size > 1:
        half = size // 2
        size -= half
        for k in range(shortlist.size):
            at[k] += half * (items[at[k] + half].c <= shortlist.classes[k])
    for k in range(shortlist.size):
        counts[k] = items[at[k]].count * (items[at[k]].c == shortlist.classes[k])


cdef inline double _log_odds_ratio(double both, double rows, double prior) noexcept:
    """Of a token in a label's rows and in the others, smoothed towards 0."""
    cdef double ratio = (both / prior + ODDS_ROWS) / ((rows - both) / (1 - prior) + ODDS_ROWS)
    return log_of(<float>min(max(ratio, 1e-30), 1e30))


cdef vectorised _formulas(const Labels* labels, double rows, const double* both,
                          double* terms) noexcept:
    cdef Py_ssize_t k
    cdef double prior, share, match
    for k in range(labels.size):
        prior = labels.share[k]
        # The label's share of the token's rows, beyond its share of all rows.
        share = sqrt((both[k] + SHARE_ROWS * prior) / (rows + SHARE_ROWS)) - sqrt(prior)
        # Their correlation: high for a token that comes with the label, and only with it.
        match = (both[k] - prior * rows) * (1 - rows / (labels.all_rows + 1)) / sqrt(
            (rows + SHARE_ROWS) * (labels.rows[k] + SHARE_ROWS))
        terms[ODDS * LONGEST + k] = 0.3 * _log_odds_ratio(both[k], rows, prior)
        terms[SHARE * LONGEST + k] = 3 * share
        terms[MATCH * LONGEST + k] = 4 * match
