"""What each part of the model does with a query and with a lesson."""
cimport cython
from libc.math cimport exp2

from ..engine.posterior cimport first_best
from .fingerprint cimport uniform
from .weights cimport Weights, log_loss

from .arrays import Field, counter
from .boosting import replant, rescore

cdef extern from *:
    const int REHEARSALS "3"             # for each row that could not train
    const double HELD_OUT "0.0625"       # of the rows in runs, the share kept from the trees
    const int GAP "16"                   # the latest rows, which do not vote in the base
    const double LEAST_MISTAKE "0.0625"  # the weight of one among only mistakes
    const double SLOWEST_PACE "0.2"      # of the forest; between these, it is twice its weight
    const double FASTEST_PACE "2.0"
    const double FEW_ROWS "32.0"         # within which a step is mostly noise, and is shortened
    const int CALM_ROWS "512"            # between restore points,
    const int UPSET_ROWS "4096"          # and for which one is kept after a surprise


@cython.final
cdef class Learner:
    STATE = {
        "finalized": Field((), "?", 0, 1),
        "saved_at": counter(),
        "upset": Field((), "?", 0, 1),
        "retracted": counter(),
    }

    def __init__(self, features, double half_life):
        self.places, self.statistics = Places(features), Statistics(half_life)
        self.base = Base(self.statistics, self.places)
        self.selector = Selector(self.statistics.sizes)
        self.correction, self.familiarity = Correction(self.base), Familiarity(self.base)
        self.rehearsal = Rehearsal(self.base, self.familiarity)
        self.derive()

    def parts(self):
        """All that has a `STATE`, by name."""
        return {**self.statistics.parts(), **self.base.parts(), **self.correction.parts(),
                "rehearsal": self.rehearsal, "selector": self.selector,
                "familiarity": self.familiarity, "learner": self}

    def weights(self):
        parts = self.base.parts() | self.correction.parts()
        return [part for part in parts.values() if isinstance(part, Weights)]

    def derive(self):
        """After arrays have been replaced."""
        self.row, self.scored = Row(self.statistics.sizes["feature"]), False
        for part in self.statistics, self.base, self.correction, self.rehearsal, self.familiarity:
            part.derive()

    def rehearse(self, Py_ssize_t turns):
        self.scored = False
        self.rehearsal.rehearse(turns)

    def refit(self, Py_ssize_t turns):
        """After the sample has changed in bulk: fit every tree anew, and rehearse."""
        _replant(self.statistics, HELD_OUT)
        self.rehearse(turns)
        self.rehearsal.calibrate()

    def finalize(self):
        """Make the most of the rows so far, to answer many by the base."""
        if self.finalized:
            return
        self.finalized, self.scored = True, False
        if self.rehearsal.balance < 0:
            _replant(self.statistics, HELD_OUT)
            self.rehearse(self.statistics.sample.count)
        _replant(self.statistics, 0)
        self.rehearsal.calibrate()

    def rank(self):
        """The familiarity of the row that the engine's features hold."""
        _score_base(self)
        return self.familiarity.rank(self.row)

    @property
    def correcting(self):
        return self.is_correcting()

    cdef bint is_correcting(self) noexcept:
        return not self.finalized and (
            self.order == TIME or self.order == AUTO and self.selector.has_earned())

    cdef Py_ssize_t gap(self) noexcept:
        return 0 if self.finalized else max(GAP, self.correction.delay)

    cdef const double* score(self) except NULL:
        """The scores of the row that the engine's features hold."""
        _score_base(self)
        if not self.is_correcting():
            return &self.base.scores[0]
        if not self.corrected:
            self.correction.score(self.row, False)
            self.corrected = True
        return &self.correction.scores[0]

    cdef int train(self, int32_t c, double w) except -1:
        """The weights learn first, from scores that the row has had no part in."""
        cdef Statistics statistics = self.statistics
        cdef Selector selector = self.selector
        cdef Py_ssize_t k, n = statistics.n_classes
        cdef double total = 0
        self.scored &= not self.finalized
        self.finalized = False
        _score_base(self)
        cdef const double* scores = &self.base.scores[0]
        cdef bint known = n > 1 and statistics.sample.offered[c] > 0
        cdef double loss = log_loss(scores, n, c)
        cdef bint mistaken = first_best(scores, n) != c
        cdef double calm = selector.calm()
        cdef bint alternates = c != selector.contrary_class and self.rehearsal.balance > 0 and (
            self.order != NONE)
        selector.count_lesson(self.row.fingerprint, c, w, loss, mistaken, self.correction.delay)
        _keep_restore_point(self)
        self.mixed, self.weight = self.rehearsal.observe(c), w
        self.trying = self.order == TIME or self.order == AUTO and selector.is_on_trial()
        if self.trying and known:
            if self.correction.delay or not self.corrected:
                self.correction.score(self.row, True)
            selector.account(c, loss - log_loss(&self.correction.scores[0], n, c), self.mixed)
            self.correction.train(c, w)
        cdef bint trains = self.mixed and self.order != NONE and known and selector.contrary <= 2
        if selector.gets_only_mistakes() and mistaken:
            # They stand for a small part of the rows. At full weight they would undo the rest.
            for k in range(n):
                total += statistics.shares[k]
            self.weight, trains = w * max(LEAST_MISTAKE, 1 / (1 + total / (200 * w))), False
            alternates = False
        # A class's new name may be too rare to pass for mixed, but other labels come between.
        self.base.follow(c, w * ((trains or alternates) and statistics.sample.offered[c] > 4))
        if trains and not statistics.sample.is_repeat(self.row.fingerprint):
            self.familiarity.offer(self.row, -1)
            w *= (min(statistics.sample.time / FEW_ROWS, 1) * calm) ** 2
            self.base.train(c, w, True, True)
        return 0

    cdef int learn(self, int32_t c) except -1:
        """After `train`, and after the engine has learned the row."""
        cdef Statistics statistics = self.statistics
        cdef bint in_runs = self.order == NONE or self.rehearsal.balance < 0
        self.scored = False
        if self.base.known < self.row.size:
            statistics.book.encode(self.row)
        if self.trying:
            self.correction.learn(self.row, c, self.weight)
        if self.mixed:
            statistics.history.learn(self.row, c)
        statistics.learn(self.row, self.places.remainder(self.row), c, self.weight,
                         self.order == TIME or self.rehearsal.balance >= 0,
                         in_runs and uniform(6, statistics.sample.time) < HELD_OUT)
        statistics.tend(self.row)
        cdef double pace = min(max(2 * self.base.forest_weight(), SLOWEST_PACE), FASTEST_PACE)
        if self.rehearsal.balance < 0:  # The trees have much to learn of a class that is young.
            pace = FASTEST_PACE * max(1, statistics.sample.time / (
                2.0 * statistics.n_classes * statistics.sample.offered[c]))
        statistics.grow_forest(pace * (self.row.size > 0))
        if self.order == NONE or in_runs and not self.mixed:
            self.rehearsal.rehearse(REHEARSALS)
        elif self.base.absent_share() > 0.3:  # Only rehearsals weigh those against the others.
            self.rehearsal.rehearse(1)
        return 0

    cdef int unlearn(self, int32_t c, double w, double age, Py_ssize_t slot) except -1:
        """The row gathered, before the engine has. `w` is the weight that it was learned with."""
        cdef Statistics statistics = self.statistics
        self.scored = self.finalized = False
        statistics.book.encode(self.row)
        if self.order == TIME or self.selector.rest == 0:
            self.correction.unlearn(self.row, c, w, age)
        if statistics.half_life:
            w *= exp2(-age / statistics.half_life)
        self.retracted += statistics.unlearn(self.row, slot, c, w) > self.saved_at
        if self.upset and 4 * self.retracted > statistics.sample.time - self.saved_at:
            for weights in self.weights():
                weights.restore()
            self.saved_at, self.upset, self.retracted = statistics.sample.time, False, 0
            self.selector.credit = self.selector.run_gain = 0
        return statistics.grow_forest(1)


cdef int _replant(Statistics statistics, double held_out) except -1:
    """Fit every tree anew. With a share of the rows held out, their odds are first found anew."""
    cdef Py_ssize_t slot
    if statistics.forest is None or statistics.n_classes < 2:
        return 0
    for slot in range(statistics.sample.size):
        statistics.sample.held_out[slot] = uniform(6, statistics.sample.times[slot] - 1) < held_out
    if held_out:
        rescore(statistics.forest)
    replant(statistics.forest, statistics.n_classes)
    statistics.neighbours.choose(statistics.forest.gains)
    return 0


cdef int _keep_restore_point(Learner self) except -1:
    """Wrong labels turn the weights over. If they are then unlearned, the weights go back."""
    cdef int64_t time = self.statistics.sample.time
    self.upset |= self.selector.is_surprised()
    if time - self.saved_at >= (UPSET_ROWS if self.upset else min(time // 4 + 16, CALM_ROWS)):
        for weights in self.weights():
            weights.save()
        self.saved_at, self.upset, self.retracted = time, False, 0
    return 0


cdef int _score_base(Learner self) except -1:
    cdef bint same = self.places.gather(self.row)
    if same and self.scored:
        return 0
    self.scored = self.corrected = False
    self.statistics.sample.expect(self.row.fingerprint)
    self.base.gap = self.gap()
    self.base.score(self.row, -1, True)
    self.scored = True
    return 0
