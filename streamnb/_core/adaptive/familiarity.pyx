"""How ordinary a row looks, as its rank among rows that the model had yet to learn.

A row has several signs of being familiar. Each is put in units of its spread, and they are added.
"""
cimport cython
from libc.math cimport NAN, log, sqrt
from libc.string cimport memcpy

from ..engine.posterior cimport first_best
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.text_views cimport views_of
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..tokens.postings cimport Posting, items_of
from .constants cimport MISSING, RARE
from .discriminant cimport compare_vector
from .fingerprint cimport uniform
from .floats cimport log_of
from .tokens cimport Reading
from .weights cimport find_odds

from .arrays import Field, allocate, counter

cdef extern from *:
    const double ALL_NOTED "2048.0"  # rows; later ones are noted ever more seldom,
    const double LEAST_NOTED "0.06"  # down to this share
    const double USUAL_RANGE "4.0"   # spreads from a number's mean

cdef double[SIGNS] WEIGHTS = [1, 1, 0.3, 1, 1, 1, 2, 0.5, 0.5]
cdef double[SIGNS] LEAST_SPREADS = [1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.05, 0.1, 0.1]


@cython.final
cdef class Familiarity:
    STATE = {
        "noted": Field((RING, SIGNS), "<f4", -1e4, 1e4, NAN),
        "count": counter(),
        "first": counter(),
    }

    def __init__(self, Base base not None):
        self.base = base
        allocate(self, {})

    def derive(self):
        self.calibrated = -1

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
        memcpy(&self.noted[self.count % RING, 0], self.signs, SIGNS * sizeof(float))
        self.count += 1
        return 0

    cdef double rank(self, Row row) except -1:
        """Of the row that the base has just scored."""
        if self.base.known == 0 and not row.bags:
            return 0
        if self.calibrated != self.count + self.first:
            _calibrate(self)
        _measure(self, row, -1)
        cdef double total = _add_up(self, self.signs)
        cdef Py_ssize_t i, halves = 1
        for i in range(self.size):
            halves += <int>(self.totals[i] < total) + <int>(self.totals[i] <= total)
        return halves / (2.0 * self.size + 2)


cdef void _calibrate(Familiarity self) noexcept:
    cdef double[SIGNS] counts, sums, squares
    cdef const float* signs
    cdef double sign, mean, age, trend = 0
    cdef Py_ssize_t i, k, size = max(min(self.count - self.first, RING), 0)
    cdef size_t oldest = self.count - size
    for k in range(SIGNS):
        counts[k] = sums[k] = squares[k] = 0
    for i in range(size):
        signs = &self.noted[(oldest + i) % RING, 0]
        for k in range(SIGNS):
            sign = signs[k] if signs[k] == signs[k] else 0
            counts[k] += signs[k] == signs[k]
            sums[k], squares[k] = sums[k] + sign, squares[k] + sign * sign
    for k in range(SIGNS):
        self.centres[k] = mean = sums[k] / max(counts[k], 1)
        self.weights[k] = WEIGHTS[k] * (counts[k] > 0) / sqrt(
            max(squares[k] / max(counts[k], 1) - mean * mean, LEAST_SPREADS[k] ** 2))
    age = 1.0 / max(size - 1, 1)  # of one row, as a share of the oldest's
    for i in range(size):
        self.totals[i] = _add_up(self, &self.noted[(oldest + i) % RING, 0])
        trend += self.totals[i] * (i * age - 0.5)
    # The model has learned more since, so the totals are moved along their trend to the present.
    trend = 12 * max(trend, 0) / (size + 200)
    for i in range(size):
        self.totals[i] += trend * (1 - i * age)
    self.size, self.calibrated = size, self.count + self.first


cdef double _add_up(Familiarity self, const float* signs) noexcept:
    """A sign that a row lacks counts as ordinary."""
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(SIGNS):
        total += (signs[i] - self.centres[i]) * self.weights[i] if signs[i] == signs[i] else 0
    return total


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
