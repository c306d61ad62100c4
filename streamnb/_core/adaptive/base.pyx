"""The base score, which does not depend on the order of the latest rows.

First the terms from counts and moments are added up. The last sum takes that, the forest's score
and the neighbours' votes. The two are trained apart, because the first can leave out any row that
was learned, and the last only one that the trees have not seen. The neighbours are slow, so
they rest for a while whenever the last sum does about as well without their votes.
"""
cimport cython
from libc.math cimport log, pow

from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport Likelihood
from ..likelihoods.text_views cimport views_of
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..tokens.keys cimport key_value
from .constants cimport CLASS_PRIOR, LANES, MISSING, RARE
from .counts cimport Counts, finish_cells, write_slopes
from .discriminant cimport write_vector
from .fingerprint cimport uniform
from .floats cimport log_of
from .history cimport DEPTH
from .neighbours cimport Neighbours
from .tokens cimport PER_VIEW, PIECES, write_level, write_views
from .weights cimport find_errors, find_odds, finish, log_loss

import numpy as np

from .arrays import Field, allocate, counter

cdef extern from *:
    const double DILUTION "0.4"       # each of a row's n features counts n ** -DILUTION
    const double SLOPE_GAIN "2.0"
    const double HISTORY_GAIN "2.0"
    const double EXPECTED_ROWS "500.0"  # over which the given probabilities are averaged
    const double PATIENCE "8.0"       # rows of a class that were expected in vain,
    const double OVERDUE_COST "0.5"   # and the nats that each further one costs it
    const double CONFUSION "0.12"     # the part of its share that is given to a class by mistake
    const double VOTE_RENT "0.01"     # the share of the loss that the neighbours must save
    const double VOTE_RESERVE "4.0"   # nats by which they may fall short, before they rest
    const double VOTE_CREDIT "20.0"   # and that they may put by
    const int LONGEST_REST "16384"    # steps of the last sum
    const int FEWEST_VOTERS "24"      # among fewer rows, all are neighbours
    const double LEAST_COUNTED "0.1"  # the weight of the first sum in the last

cdef extern from "Python.h":
    Py_ssize_t PyList_GET_SIZE(object items) nogil

cdef enum:
    TOKENS, VECTOR, ENCODED  # the families of bags


@cython.final
cdef class Base:
    STATE = {
        "overdue": Field(("class",)),
        "expected": Field(("class",)),
        "missed": Field(("class",)),
        "usual": Field(("bag",), high=1),
        "steps": counter(),
        "losses": Field(low=-VOTE_CREDIT),
        "rest": counter(),
    }

    def __init__(self, Statistics statistics not None, Places places not None):
        sizes, rates = statistics.sizes, (0.03, 0.06, 0.06)
        self.statistics, self.places = statistics, places
        self.dense_weights = Weights(sizes, (DENSE_FAMILIES, "feature"), [0.3, 0.3, 0, 0], rates)
        self.bag_weights = Weights(
            sizes, ("bag", LANES), [[0.2] * 6, [0.6] * 3, [0.2] * 6 + [1.2, 0.4]],
            (0.05, 0.08, 0.03))
        self.prior_weights = Weights(sizes, (1, LANES), [[2]], rates)
        self.last_weights = Weights(  # without the votes, and with them
            sizes, (2, LANES), [[0.6, 0.6], [0.6, 0.6, 0.15, 0.15]], (0.12, 0, 0.02))
        self.dense, self.bags, self.prior, self.last = Terms(), Terms(), Terms(), Terms()
        self.unvoted = Terms()
        allocate(self, sizes)
        self.derive()

    def parts(self):
        return {"base": self, "dense weights": self.dense_weights, "bag weights": self.bag_weights,
                "prior weights": self.prior_weights, "last weights": self.last_weights}

    def derive(self):
        room = self.overdue.shape[0]
        self.counted, self.scores, self.scales, self.shares, self.factors = np.zeros((5, room))
        self.pieces = np.zeros(self.usual.shape[0])
        self.scratch, self.errors = np.zeros(5 * room), np.zeros(room, np.float32)

    def contributions(self):
        """Of the row last scored: see `Weights.contributions`."""
        return (self.dense_weights.contributions(self.dense),
                self.bag_weights.contributions(self.bags),
                self.last_weights.contributions(self.last))

    def token_contributions(self, Py_ssize_t place):
        """Likewise, each word and known pair of a bag with its scores."""
        cdef TokenLikelihood view
        cdef Terms terms = Terms()
        cdef Py_ssize_t i, j
        cdef list tokens = []
        feature = self.places.bags[place]
        terms.begin(self.reading.n_classes)
        for i, view in enumerate([] if isinstance(feature, Vector) else views_of(feature)[:PIECES]):
            for j in range(view.bag.size):
                if i == 0 or view.bag.tokens[j].id >= 0:
                    tokens.append(key_value(view.bag.tokens[j].key))
                    self.write_bag(place, i, j, terms)
        return tokens, self.bag_weights.contributions(terms)[1].sum(axis=2)

    cdef Py_ssize_t encode(self, Row row) except -1 nogil:
        """Give the row its codes, and count them. A level that was never seen is no value."""
        cdef Py_ssize_t i, place, known = 0
        self.statistics.book.encode(row)
        for i in range(row.size):
            place = row.places[i]
            if row.is_held[place] and row.codes[place] == RARE:
                with gil:
                    if not write_level(self.places.dense[place], &self.reading, NULL):
                        row.codes[place] = MISSING
            known += row.codes[place] != MISSING
        return known

    cdef int score(self, Row row, Py_ssize_t slot, bint whole) except -1 nogil:
        """Fill `counted`, and if `whole` also `scores`. A row of the sample is left out."""
        cdef Py_ssize_t c, n = self.statistics.n_classes
        cdef double total = CLASS_PRIOR * n
        for c in range(n):
            self.scales[c] = self.statistics.rested[c] / self.places.features.context.clock.scale
            total += self.statistics.shares[c]
        self.reading = Reading(n, self.alpha, total, self.statistics.left_out(slot),
                               &self.scales[0], &self.scratch[0])
        self.prior.begin(n)
        cdef float* chunk = self.prior.add(0, 0)
        for c in range(n):  # A row is never left out here, as that would give its class away.
            self.shares[c] = (self.statistics.shares[c] + CLASS_PRIOR) / total
            chunk[c * LANES], self.counted[c] = log_of(self.shares[c]), 0
        finish(chunk, n, 0.5, 30)
        for c in range(n):
            chunk[c * LANES + 1] = 1
        _write_dense(self, row, self.statistics.lasting)
        self.bags.begin(n)
        if PyList_GET_SIZE(row.bags):
            with gil:
                for c in row.bags:
                    self.write_bag(c, -1, -1, self.bags)
        self.prior_weights.add_scores(self.prior, &self.counted[0])
        self.dense_weights.add_scores(self.dense, &self.counted[0])
        self.bag_weights.add_scores(self.bags, &self.counted[0])
        self.last.begin(n)
        self.measured, self.distance = False, 0
        if whole and self.statistics.forest is not None:
            _write_last(self, self.statistics, row, slot)
        for c in range(n if whole else 0):
            self.scores[c] = (0 if self.last.size else self.counted[c]) - (
                2 * _lateness(self, c) * (slot < 0))
        self.last_weights.add_scores(self.last, &self.scores[0])
        return 0

    cdef int write_bag(self, Py_ssize_t place, Py_ssize_t view, Py_ssize_t only,
                       Terms terms) except -1:
        """Add a chunk: of the whole bag if `view` is -1, or else of one token of that view."""
        cdef Likelihood feature = self.places.bags[place]
        cdef Py_ssize_t family = VECTOR if isinstance(feature, Vector) else (
            ENCODED if isinstance(feature, EncodedText) else TOKENS)
        cdef float* chunk = terms.add(place, family)
        if family == VECTOR:
            write_vector(<Vector>feature, True, &self.reading, chunk)
        else:
            self.pieces[place] = write_views(
                <TokenLikelihood>feature, view, only, self.usual[place], &self.reading, chunk)
        if family == ENCODED and view < 0:
            write_vector((<EncodedText>feature).vector, False, &self.reading, chunk + 3 * PER_VIEW)
        finish(chunk, terms.n_classes, 1 if family == TOKENS else 0.5, 8)
        return 0

    cdef int train(self, int32_t c, double w, bint counted, bint last) except -1:
        """One step down the log loss of the row just scored, for either sum or both.

        A new row says nothing against a class that is not coming at present.
        """
        cdef Py_ssize_t k, n = self.statistics.n_classes
        cdef float* errors = &self.errors[0]
        cdef double* scores = &self.scratch[0]
        for k in range(n):
            scores[k] = (self.scores[k] if last else self.counted[k]) - 1e3 * (
                self.reading.own.c < 0 and self.missed[k] > PATIENCE)
        self.steps += 1
        if last and self.reading.own.c >= 0:  # Too few rows are held out to judge the votes by.
            self.rest = 0
        elif last and self.rest:
            self.rest -= 1
        elif last and self.measured:
            _judge_votes(self, c, w)
        if not find_errors(scores, n, c, w, uniform(3, self.steps), errors):
            return 0
        if counted:
            self.prior_weights.train(self.prior, errors)
            self.dense_weights.train(self.dense, errors)
            self.bag_weights.train(self.bags, errors)
        if last and self.last.size:
            _train_last(self, self.last)
        return 0

    cdef void follow(self, int32_t c, double w) noexcept:
        """Note the probabilities that were given; `w` is 0 for a row that did not come mixed.

        A class that keeps being expected and never comes has been retired. One that is not
        expected either has only paused.
        """
        cdef Py_ssize_t k, place, n = self.statistics.n_classes
        cdef double chance, share, total
        for k in range(n):  # With half of its cost, so that the cost ends twice as high as it must.
            self.scratch[k] = self.scores[k] + _lateness(self, k)
        total = find_odds(&self.scratch[0], n, &self.errors[0])
        for k in range(n):
            chance = self.errors[k] / total
            share = self.shares[k] * (w > 0)
            self.overdue[k] = max(self.overdue[k] + chance * (w > 0) - CONFUSION * share, 0)
            self.missed[k] += share
            self.expected[k] = self.expected[k] * (1 - 1 / EXPECTED_ROWS) + chance * w + 1e-30
        self.overdue[c] = self.missed[c] = 0
        for k in range(self.bags.size):
            place = self.bags.labels[2 * k]
            self.usual[place] += (self.pieces[place] - self.usual[place]) / 32
            self.usual[place] *= self.usual[place] > 1e-9

    cdef double absent_share(self) noexcept:
        """Of the classes that are not coming at present."""
        cdef Py_ssize_t c
        cdef double share = 0
        for c in range(self.statistics.n_classes):
            share += self.shares[c] * (self.missed[c] > PATIENCE)
        return share

    cdef void remove_prior(self, double* scores) noexcept:
        """Take out the class frequencies that the scores have adapted to."""
        cdef Py_ssize_t c
        for c in range(self.statistics.n_classes):
            scores[c] -= log(self.expected[c] + 50 * self.shares[c])

    cdef double remoteness(self, Row row, Py_ssize_t slot) except -1:
        """How far the row just scored is from its neighbours; 0 if it has none."""
        if not self.measured and self.statistics.neighbours.measure(row):
            _vote(self, self.statistics.neighbours, slot, <float*>&self.scratch[0])
        return self.distance

    cdef double forest_weight(self) noexcept:
        return self.last_weights.shared[0, <int>(self.rest == 0), FOREST]


cdef inline double _lateness(Base self, Py_ssize_t c) noexcept nogil:
    return OVERDUE_COST / 2 * max(self.overdue[c] - PATIENCE, 0)


cdef int _write_dense(Base self, Row row, Counts counts) except -1 nogil:
    cdef Py_ssize_t i, place, block, known = self.encode(row), n = self.reading.n_classes
    cdef Py_ssize_t n_blocks = row.codes.shape[0] // LANES
    cdef float* chunk
    self.dense.begin(n)
    if known != self.known:
        self.known, self.dilution = known, pow(max(known, 1), -DILUTION)
    if known == 0:
        return 0
    counts.prepare(n, self.alpha, self.reading.own)
    for i in range(row.n_blocks):
        block = row.blocks[i]
        chunk = self.dense.add(CELLS * n_blocks + block, CELLS)
        counts.write_cells(row, block, chunk)
        for place in range(block * LANES, (block + 1) * LANES):
            if row.is_held[place] and row.codes[place] == RARE:
                with gil:
                    write_level(self.places.dense[place], &self.reading, chunk + place % LANES)
        finish_cells(chunk, n, self.dilution)
        if counts.book.has_numbers(block):
            counts.write_densities(row, block, self.dilution,
                                   self.dense.add(DENSITIES * n_blocks + block, DENSITIES))
            write_slopes(counts.book, row, block, n, SLOPE_GAIN * self.dilution,
                         self.dense.add(SLOPES * n_blocks + block, SLOPES))
        if self.reading.own.c < 0:  # A history tells of the next row, not of one that is rehearsed.
            _write_histories(self, row, block, HISTORIES * n_blocks + block)
    return 0


cdef int _write_histories(Base self, Row row, Py_ssize_t block,
                          Py_ssize_t position) except -1 nogil:
    cdef Py_ssize_t lane, k
    cdef const int32_t* labels
    cdef float* chunk = NULL
    for lane in range(LANES):
        labels = self.statistics.history.recall(row, block * LANES + lane)
        if labels:
            chunk = chunk or self.dense.add(position, HISTORIES)
            for k in range(DEPTH):
                if 0 <= labels[k] < self.reading.n_classes:
                    chunk[labels[k] * LANES + lane] += 1 / ((1 + k / 2.0) * self.shares[labels[k]])
    if chunk:
        finish_cells(chunk, self.reading.n_classes, HISTORY_GAIN * self.dilution)
    return 0


cdef int _write_last(Base self, Statistics statistics, Row row, Py_ssize_t slot) except -1 nogil:
    cdef Py_ssize_t c, n = statistics.n_classes
    if statistics.sample.time >= FEWEST_VOTERS and self.rest == 0:
        self.measured = statistics.neighbours.measure(row)
    cdef float* chunk = self.last.add(self.measured, self.measured)
    cdef const float* sums = statistics.forest.score(&row.codes[0])
    for c in range(n):
        chunk[c * LANES + COUNTED] = self.counted[c]
        chunk[c * LANES + FOREST] = sums[c] + 2 * self.prior.values[c * LANES]
    if self.measured:
        _vote(self, statistics.neighbours, slot, chunk + WIDE_VOTE)
    finish(chunk, n, 1, 30)
    return 0


cdef int _judge_votes(Base self, int32_t c, double w) except -1:
    """Train the last sum without the votes too, and let the neighbours rest if they add little."""
    cdef Py_ssize_t k, n = self.statistics.n_classes
    cdef double* scores = &self.scratch[n]
    self.unvoted.begin(n)
    cdef float* chunk = self.unvoted.add(False, False)
    for k in range(n):
        chunk[k * LANES + COUNTED] = self.last.values[k * LANES + COUNTED]
        chunk[k * LANES + FOREST] = self.last.values[k * LANES + FOREST]
        scores[k] = self.scratch[k] - self.scores[k] - 2 * _lateness(self, k)
    self.last_weights.add_scores(self.unvoted, scores)
    cdef double loss = log_loss(scores, n, c), voted = log_loss(&self.scratch[0], n, c)
    self.losses = max(self.losses + min(w, 1) * (voted - loss * (1 - VOTE_RENT)), -VOTE_CREDIT)
    if self.losses > VOTE_RESERVE:
        self.losses = VOTE_RESERVE / 2
        self.rest = min(self.statistics.sample.time // 2 + 512, LONGEST_REST)
    if find_errors(scores, n, c, w, uniform(3, self.steps), &self.errors[0]):
        _train_last(self, self.unvoted)
    return 0


cdef void _train_last(Base self, Terms terms) noexcept:
    """Each is a score in its own right, and stays one when its trees are replaced."""
    self.last_weights.train(terms, &self.errors[0])
    cdef float* shared = &self.last_weights.shared[0, terms.labels[1], 0]
    shared[COUNTED] = max(shared[COUNTED], LEAST_COUNTED)
    shared[FOREST] = max(shared[FOREST], 0)
    shared[WIDE_VOTE] = max(shared[WIDE_VOTE], -shared[NARROW_VOTE])


cdef void _vote(Base self, Neighbours neighbours, Py_ssize_t slot, float* terms) noexcept nogil:
    """Votes are weighted to stand for the classes' shares."""
    cdef Py_ssize_t c, n = self.statistics.n_classes
    cdef double total = 0
    for c in range(n):
        total += neighbours.masses[c]
    for c in range(n):
        self.factors[c] = self.shares[c] * total / (neighbours.masses[c] + 1e-30)
    self.distance = neighbours.vote(
        0, neighbours.size - min(self.gap, neighbours.size // 32) * (slot < 0), slot, 0,
        &self.factors[0], n, terms)
