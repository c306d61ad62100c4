"""How ordinary a row looks, as its rank among rows that the model had yet to learn.

A row has several signs of being familiar. Each is put in units of its spread, and they are added.
"""
cimport cython
from libc.math cimport NAN, log
from libc.string cimport memcpy

from ..engine.posterior cimport first_best
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..tokens.postings cimport Posting, items_of
from .constants cimport MISSING, RARE
from .discriminant cimport compare_vector
from .fingerprint cimport uniform
from .floats cimport log_of
from .tokens cimport Reading, views_of
from .weights cimport find_odds

import numpy as np

from .arrays import Field, allocate, counter

cdef extern from *:
    const double ALL_NOTED "2048.0"  # rows; later ones are noted ever more seldom,
    const double LEAST_NOTED "0.06"  # down to this share
    const double USUAL_RANGE "4.0"   # spreads from a number's mean

cdef enum:
    ODDS, WORDS, PAIRS, PIECES, ANGLE, DISTANCE, NEARNESS, RANGE, LEVELS, SIGNS

WEIGHTS = np.array([1, 1, 0.3, 1, 1, 1, 2, 0.5, 0.5])
LEAST_SPREADS = np.array([1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.05, 0.1, 0.1])


@cython.final
cdef class Familiarity:
    STATE = {
        "noted": Field((RING, SIGNS), "<f4", -1e4, 1e4, NAN),
        "count": counter(),
        "first": counter(),
    }

    def __init__(self, Base base not None):
        self.base, self.signs = base, np.zeros(SIGNS, np.float32)
        allocate(self, {})

    def derive(self):
        self.scale = None

    cdef int offer(self, Row row, Py_ssize_t slot) except -1:
        """Note the row now and then. A young model knew less, so the earlier half do not count."""
        cdef double chance = ALL_NOTED / (self.base.statistics.sample.time + 1)
        if uniform(7, self.base.steps) < max(chance, LEAST_NOTED):
            self.first += self.count % 2
            self.note(row, slot)
        return 0

    cdef int note(self, Row row, Py_ssize_t slot) except -1:
        """Keep the signs of the row that the base has just scored without it."""
        _measure(self, row, slot)
        memcpy(&self.noted[self.count % RING, 0], &self.signs[0], SIGNS * sizeof(float))
        self.count, self.scale = self.count + 1, None
        return 0

    cdef double rank(self, Row row) except -1:
        """Of the row that the base has just scored."""
        if self.base.known == 0 and not row.bags:
            return 0
        if self.scale is None:
            self.scale = _calibrate(self)
        _measure(self, row, -1)
        centres, weights, totals = self.scale
        total = _add_up(np.asarray(self.signs), centres, weights)
        return (totals.searchsorted(total) + totals.searchsorted(total, "right") + 1) / (
            2.0 * len(totals) + 2)


cdef tuple _calibrate(Familiarity self):
    size = min(self.count - self.first, RING)
    signs = np.take(self.noted, np.arange(self.count - size, self.count) % RING, 0).astype(float)
    counts = np.maximum(np.isfinite(signs).sum(axis=0), 1)
    centres = np.nansum(signs, axis=0) / counts
    spreads = np.sqrt(np.nansum((signs - centres) ** 2, axis=0) / counts)
    weights = WEIGHTS / np.maximum(spreads, LEAST_SPREADS) * np.isfinite(signs).any(axis=0)
    # The model has learned more since, so the totals are moved along their trend to the present.
    totals, ages = _add_up(signs, centres, weights), np.linspace(1, 0, size)
    trend = 12 * max(totals @ (0.5 - ages), 0) / (size + 200)
    return centres, weights, np.sort(totals + trend * ages)


cdef object _add_up(signs, centres, weights):
    """A sign that a row lacks counts as ordinary."""
    return np.where(signs == signs, (signs - centres) * weights, 0).sum(axis=-1)


cdef int _measure(Familiarity self, Row row, Py_ssize_t slot) except -1:
    """Most signs compare the row with the class that the counts take it for."""
    cdef Base base = self.base
    cdef double[SIGNS] sums, counts
    cdef Py_ssize_t i, place, n = base.statistics.n_classes, c = first_best(&base.counted[0], n)
    cdef double z, widest = USUAL_RANGE
    for i in range(SIGNS):
        sums[i] = counts[i] = 0
    if row.bags:  # In a table, a stranger is often far from all classes but one.
        sums[ODDS], counts[ODDS] = -log(find_odds(&base.counted[0], n, &base.errors[0]) - 0.9999), 1
    for place in row.bags:
        feature = base.places.bags[place]
        vector = (<EncodedText>feature).vector if isinstance(feature, EncodedText) else feature
        if isinstance(vector, Vector) and compare_vector(
                vector, &base.reading, c, &sums[ANGLE], &sums[DISTANCE]):
            counts[ANGLE] = counts[DISTANCE] = counts[ANGLE] + 1
        for i, view in enumerate(() if isinstance(feature, Vector) else views_of(feature)):
            _cover(view, &base.reading, c, &sums[WORDS + i], &counts[WORDS + i])
    for i in range(row.size):
        place = row.places[i]
        if base.statistics.book.is_level[place]:
            counts[LEVELS] += 1
            sums[LEVELS] += row.codes[place] != MISSING and row.codes[place] != RARE
        else:
            z = (row.values[place] - base.statistics.book.origins[place]) * (
                base.statistics.book.scales[place])
            widest = max(widest, abs(z))
            sums[RANGE], counts[RANGE] = log(USUAL_RANGE / widest), 1
    if base.statistics.neighbours is not None and (z := base.remoteness(row, slot)):
        sums[NEARNESS], counts[NEARNESS] = -log(z), 1
    for i in range(SIGNS):
        self.signs[i] = min(max(sums[i] / counts[i], -1e4), 1e4) if counts[i] else NAN
    return 0


cdef int _cover(TokenLikelihood view, const Reading* reading, Py_ssize_t c, double* seen,
                double* everything) except -1:
    """Add each token's rarity to `everything`, and also to `seen` if class c has it."""
    cdef Py_ssize_t i, j, id
    cdef const Posting* items
    cdef double count, total, own, rarity, rows = reading.rows + 2
    view.bag.fold()
    view.table.look_up(view.bag)
    for i in range(view.bag.size):
        id, total, own = view.bag.tokens[i].id, 0, 0
        if id >= 0:
            items = items_of(&view.table.postings[id])
            for j in range(view.table.postings[id].size):
                count = items[j].count * reading.scales[items[j].c]
                if items[j].c == reading.own.c:
                    count = max(count - reading.own.weight * view.bag.tokens[i].count, 0)
                total, own = total + count, count if items[j].c == c else own
        rarity = log_of(min(1 + rows / (total + 1), 1e30))
        seen[0] += rarity * own / (own + 0.5)
        everything[0] += rarity
    return 0
