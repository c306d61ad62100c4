"""AdaptiveNB's engine: a row's score is a weighted sum of terms, and the weights are learned."""
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..engine.clock cimport scale_at
from ..engine.engine cimport Engine
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..engine.posterior cimport to_probabilities
from ..engine.removal cimport Removal
from .grid cimport Grid
from .mixer cimport Family
from .roster cimport Roster
from .sources cimport Source
from .terms cimport MEMORIES, NEAR, RECENT, TERMS, WIDE, Setting
from .timeline cimport VALUE, Lag, Timeline, track_at

cdef double LONGEST_DELAY = 2048  # rows; by then the fading memories have all but turned over
cdef double HEAVIEST_STEP = 100   # a heavier row trains the weights as if it weighed this
cdef double LEAST_ALPHA = 1e-6    # terms must stay finite


cdef class AdaptiveEngine(Engine):
    cdef Roster roster
    cdef Py_ssize_t delay
    cdef Grid blocks   # a row of terms for the whole row, then one for each of its features
    cdef Grid sums     # one row: the scores that they add up to
    # A row is usually learned straight after it was predicted, and its terms are then reused.
    cdef bint reusable
    cdef int64_t reusable_at  # the engine's clock

    def __cinit__(self):
        self.roster = Roster(self.features)
        self.blocks = Grid(0, 0)
        self.sums = Grid(0, 1)

    def _start(self, *arguments):
        Engine._start(self, *arguments)
        with self.lock:
            self.context.row_by_row = True
            self.reusable = False
            self.roster = Roster(self.features)

    def _set_delay(self, double rows):
        self.delay = round(min(rows, LONGEST_DELAY))
        self.reusable = False  # Any assignment of an option comes here, and one may evict.

    def _mute(self, terms):
        """Silence terms, given as (family, place), to measure what they are worth."""
        with self.lock:
            for family, place in terms:
                (<Family?>self.roster.families[family]).gains[range(TERMS)[place]] = 0
            self.reusable = False

    cdef int score_row(self, double* scores) except -1:
        self.weigh(self.roster.timeline, self.roster.gather())
        memcpy(scores, self.sums.values, self.sums.rows * sizeof(double))
        return self.shift_prior(scores)

    cdef int weigh(self, Timeline timeline, bint same_row) except -1:
        """Fill `blocks` and `sums` for the row gathered, from what this timeline knows."""
        cdef Roster roster = self.roster
        cdef Py_ssize_t i, n_classes = self.context.n_classes, size = roster.row.rows
        cdef double alpha = max(self.context.alpha, LEAST_ALPHA)
        cdef Source source
        cdef double* block
        if (same_row and self.reusable and timeline is roster.timeline
                and alpha == timeline.setting.alpha and n_classes == self.sums.rows
                and self.reusable_at == self.context.clock.rows):
            return 0
        self.reusable = False
        timeline.setting.alpha = alpha
        if self.blocks.width != n_classes * TERMS:
            self.blocks = Grid(0, n_classes * TERMS)
        self.blocks.rows = self.sums.rows = 0
        self.blocks.set_rows(1 + size)
        self.sums.set_rows(n_classes)

        timeline.write_row_terms(roster.row, self.blocks.row(0))
        roster.weights.family.settle(self.blocks.row(0), n_classes, 1)
        roster.weights.add_scores(self.blocks.row(0), self.sums.values)
        # Features repeat each other's evidence, so the more there are, the less each counts.
        cdef double share = (<double>max(size, 1)) ** -0.4
        for i in range(size):
            source = <Source>roster.ordered[i]
            block = self.blocks.row(1 + i)
            source.write_terms(track_at(timeline, roster.row, i), roster.row.row(i)[VALUE],
                               &timeline.setting, share, block)
            source.weights.add_scores(block, self.sums.values)
        self.reusable = timeline is roster.timeline
        self.reusable_at = self.context.clock.rows
        return 0

    cdef int shift_prior(self, double* scores) except -1:
        """With `priors`, trade the class frequencies that the scores have adapted to for those.

        They are the recent ones. A class too rare to show there keeps near its lasting share.
        """
        cdef Py_ssize_t c
        cdef Scores given
        cdef double lasting, share, total = 0, recent_total = 0
        cdef Setting* setting = &self.roster.timeline.setting
        cdef const double* recent = self.roster.timeline.sequence.counts.row(0) + RECENT
        if self.classes.priors is not None:
            given = Scores(self.context.n_classes)
            self.classes.log_priors(given.values)
            for c in range(given.size):
                total += self.classes.weights[c]
                recent_total += recent[c * MEMORIES]
            for c in range(given.size):
                lasting = max(self.classes.weights[c] / total, 1e-100)
                share = (recent[c * MEMORIES] + setting.unit[RECENT]) / (
                    recent_total + setting.unit[RECENT] / lasting)
                scores[c] += given.values[c] - log(share)
        return 0

    cdef int learn_row(self, int32_t c, double w) except -1:
        """The weights learn first, from a prediction that this row has had no part in."""
        cdef Roster roster = self.roster
        cdef Py_ssize_t i
        cdef double true_weight = w / self.context.clock.scale
        cdef bint same_row = roster.gather()
        cdef bint predictable = self.classes.weights[c] > 0
        cdef Timeline known_then = self.timeline_at_prediction()
        if predictable:
            self.weigh(known_then, same_row)
            self.train(c, min(true_weight, HEAVIEST_STEP))
            known_then.train_metric(c, min(true_weight, HEAVIEST_STEP))
        self.reusable = False
        if roster.row.rows < self.features.row_size:
            roster.adopt([<Likelihood>self.features.row[i] for i in range(self.features.row_size)])
            roster.gather()
        Engine.learn_row(self, c, w)
        roster.timeline.learn(roster.row, c, true_weight, predictable and roster.lag is None)
        if roster.lag is not None:
            roster.lag.push(roster.row, c, true_weight)
        return 0

    cdef Timeline timeline_at_prediction(self):
        cdef Roster roster = self.roster
        cdef Timeline copy
        if self.delay == 0:
            roster.lag = None
            return roster.timeline
        if roster.lag is None:
            copy = roster.timeline.blank()
            copy.load(roster.timeline.dump())
            roster.lag = Lag(copy)
        roster.lag.catch_up(self.delay)
        return roster.lag.timeline

    cdef void train(self, int32_t c, double w) noexcept:
        """One step down the log loss of the scores in `sums`, which are used up."""
        cdef Py_ssize_t i
        cdef double* errors = self.sums.values
        to_probabilities(errors, self.sums.rows)
        errors[c] -= 1
        for i in range(self.sums.rows):
            errors[i] *= w
        self.roster.weights.train(self.blocks.row(0), errors)
        for i in range(self.roster.row.rows):
            (<Source>self.roster.ordered[i]).weights.train(self.blocks.row(1 + i), errors)
        for family in self.roster.families.values():
            (<Family>family).step()

    cdef int unlearn_row(self, int32_t c, const Removal* removal) except -1:
        self.reusable = False
        self.roster.gather()
        cdef double true_weight = removal.weight / scale_at(&self.context.clock, removal.age)
        self.roster.timeline.unlearn(self.roster.row, c, true_weight, removal.age)
        return Engine.unlearn_row(self, c, removal)

    cdef list explain_row(self, object x):
        cdef Roster roster = self.roster
        cdef Source source
        self.weigh(roster.timeline, roster.gather())
        cdef Scores prior = Scores(self.context.n_classes), similar = Scores(prior.size)
        cdef Scores own
        cdef Py_ssize_t c, term
        for c in range(prior.size):
            for term in range(TERMS):
                (similar.values if term in (NEAR, WIDE) else prior.values)[c] += (
                    roster.weights.weight(c, term) * self.blocks.row(0)[c * TERMS + term])
        self.shift_prior(prior.values)
        cdef list parts = [("prior", None, prior.to_list())]
        cdef dict lines = {source: 1 + i for i, source in enumerate(roster.ordered)}
        for source in roster.held:
            own = Scores(prior.size)
            source.weights.add_scores(self.blocks.row(lines[source]), own.values)
            name = source.feature.name
            parts.extend([(name, *part) for part in
                          source.explain(x[name], &roster.timeline.setting, own.to_list())])
        if roster.timeline.components.n_near:
            parts.append(("similar rows", None, similar.to_list()))
        return parts

    cdef int drop_class(self, int32_t c) except -1:
        self.reusable = False
        self.roster.drop_class(c)
        return Engine.drop_class(self, c)

    cdef int merge_extra(self, Engine other, const int32_t* classes, double factor) except -1:
        self.reusable = False
        return self.roster.merge((<AdaptiveEngine?>other).roster, classes)

    cdef object dump_extra(self):
        return self.roster.dump()

    cdef int load_extra(self, object state) except -1:
        return self.roster.load(state)
