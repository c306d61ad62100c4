"""AdaptiveNB's engine: which ensemble answers, and what each learns from a row."""
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..engine.clock cimport scale_at
from ..engine.engine cimport Engine
from ..engine.removal cimport Removal
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..support.values cimport require
from .committee cimport LIVE
from .constants cimport (FEWEST_KEPT, FIRST_REHEARSALS, FLOOD_SURPRISE, HEAVIEST_STEP,
                         LONGEST_DELAY, MOST_OWED, REHEARSALS_PER_ROW)
from .ensemble cimport Ensemble
from .expert cimport FAST, RECENT, Setting
from .grid cimport Grid
from .horizon cimport Horizon
from .label_order cimport LabelOrder
from .lag cimport Lag
from .mixer cimport Family
from .rehearsal cimport Rehearsal
from .sources cimport Source, Sources

from .migration import from_format_1

ORDERS = ("auto", "time", "none")

cdef enum:
    AUTO, TIME, NONE

cdef double LEAST_ALPHA = 1e-6  # terms must stay finite
# The dense state of one feature, and what each class adds to it. docs/adaptive.md has the parts.
cdef double FEATURE_BYTES = 6000, CLASS_BYTES = 2000


cdef class AdaptiveEngine(Engine):
    """Whatever moves classes or features drops the lag and the horizon, which then start anew."""

    cdef int ordering
    cdef Py_ssize_t delay
    cdef double byte_limit
    cdef public object _embeddings  # of the encoder, if there is one

    cdef Sources sources
    cdef Ensemble live
    cdef Lag lag             # None while labels come at once
    cdef Horizon horizon
    cdef Rehearsal rehearsal
    cdef LabelOrder label_order
    cdef bint unsampled      # whether it has learned rows that the reservoir was never offered
    cdef bint settled        # whether it answers as if frozen, until it learns again

    # A row is usually learned straight after it was predicted, and its terms are then reused.
    cdef Ensemble weighed    # that has the terms of the row gathered; None if none has
    cdef int64_t weighed_at  # the engine's clock

    def __cinit__(self):
        self.begin()

    def _start(self, *arguments):
        Engine._start(self, *arguments)
        with self.lock:
            self.begin()

    cdef int begin(self) except -1:
        self.context.row_by_row = True
        self.sources = Sources(self.features)
        self.live = Ensemble(LIVE, None, self.context.clock.half_life)
        self.rehearsal = Rehearsal(self.sources, self.classes, self.live)
        self.horizon, self.label_order = Horizon(self.live), LabelOrder()
        self.lag = self.weighed = None
        self.unsampled = self.settled = False
        return 0

    def _adapt(self, str order, double label_delay, double max_bytes):
        """Take the options after any assignment."""
        with self.lock:
            self.weighed = None
            self.delay = round(min(label_delay, LONGEST_DELAY))
            self.byte_limit = max_bytes
            before, self.ordering = self.ordering, ORDERS.index(order)
            if before != self.ordering:
                self.prepare(INFINITY)

    def _freeze(self):
        Engine._freeze(self)
        self._finalize(False)

    def _finalize(self, bint afresh=True):
        """With `afresh`, what was rehearsed before all classes had come is rehearsed again."""
        with self.lock:
            if afresh and not self.label_order.is_trusted():
                self.rehearsal.owed = MOST_OWED * self.rehearsal.reservoir.count
            self.settled = True
            self.prepare(INFINITY)
            if self.takes_order_as_time() and self.answering() is self.rehearsal.ensemble:
                self.horizon.compare(self.rehearsal.latest_loss(), self.horizon.steady_loss)
                self.prepare(0)

    def _mute(self, terms):
        """Silence the terms whose names begin in one of these ways, to measure their worth."""
        with self.lock:
            self.weighed = None
            for ensemble in self.ensembles():
                for family in (<Ensemble>ensemble).families.values():
                    (<Family>family).mute(tuple(terms))

    def _samples(self):
        """For each encoded feature, a text that it has learned and the vector that it had."""
        with self.lock:
            return [(<EncodedText>feature).sample for feature in self.features.known
                    if isinstance(feature, EncodedText) and (<EncodedText>feature).sample]

    @property
    def _answers_by(self):
        return ("live", "lagging", "steady", "order-free")[self.answering().role]

    cdef Ensemble answering(self):
        if self.needs_order_free():
            # A burst can begin while all rehearsals are still owed, and is short at first.
            if (self.ordering == AUTO and self.label_order.has_turned() and self.rehearsal.owed >= 1
                    and self.rehearsal.turn < FIRST_REHEARSALS and not self.unsampled):
                return self.live
            return self.rehearsal.ensemble
        return self.horizon.steady if self.settled and self.horizon.drifted else self.live

    cdef bint needs_order_free(self) noexcept:
        return not self.takes_order_as_time() or (
            self.settled and not (self.horizon.drifted or self.unsampled))

    cdef inline bint takes_order_as_time(self) noexcept:
        return self.ordering == TIME or self.ordering == AUTO and self.label_order.is_trusted()

    cdef int prepare(self, double most_rehearsals) except -1:
        """After any change that can decide which ensemble answers.

        Without a fair sample, the order-free one has only the lasting statistics.
        """
        self.align()
        self.weighed = None
        if self.needs_order_free() and not self.unsampled:
            return self.rehearsal.prepare(most_rehearsals)
        return self.rehearsal.restart(False) if self.rehearsal.active else 0

    cdef int align(self) except -1:
        """Make room for the engine's new classes, and forget the features that it has dropped."""
        cdef Py_ssize_t n_classes = self.context.n_classes
        cdef double alpha = max(self.context.alpha, LEAST_ALPHA)
        self.live.setting.alpha = self.rehearsal.ensemble.setting.alpha = alpha
        if self.live.setting.n_classes < n_classes:
            self.weighed = None
            for ensemble in self.ensembles():
                (<Ensemble>ensemble).cover(n_classes)
            self.rehearsal.reservoir.cover(n_classes)
            self.label_order.counts.set_rows(n_classes)
        if self.sources.generation != self.features.generation and (gone := self.sources.prune()):
            self.lag = self.weighed = None
            for place in reversed(gone):
                self.live.drop_feature(place)
                self.rehearsal.ensemble.drop_feature(place)
            self.horizon = Horizon(self.live)
            self.rehearsal.reservoir.drop_features(gone)
            self.rehearsal.restart(self.rehearsal.active)
        return 0

    cdef list ensembles(self):
        ensembles = [self.live, self.rehearsal.ensemble, self.horizon.steady, self.horizon.stale,
                     None if self.lag is None else self.lag.ensemble]
        return [ensemble for ensemble in ensembles if ensemble is not None]

    cdef Source add_source(self, Likelihood feature):
        cdef Source source = self.sources.add(feature)
        cdef Ensemble ensemble
        for ensemble in self.ensembles():
            ensemble.add_committee(source.family, feature, ensemble.on_features)
        return source

    cdef int gather(self) except -1:
        self.align()
        if not self.sources.gather() or self.weighed_at != self.context.clock.rows:
            self.weighed = None
        return 0

    cdef int weigh(self, Ensemble ensemble) except -1:
        if self.weighed is not ensemble:
            self.weighed = None
            ensemble.weigh(self.sources.row)
            self.weighed, self.weighed_at = ensemble, self.context.clock.rows
        return 0

    cdef int score_row(self, double* scores) except -1:
        cdef Ensemble ensemble = self.answering()
        self.gather()
        self.weigh(ensemble)
        memcpy(scores, ensemble.sums.values, self.context.n_classes * sizeof(double))
        return self.shift_prior(ensemble, scores)

    cdef int shift_prior(self, Ensemble ensemble, double* scores) except -1:
        """With `priors`, trade the class frequencies that the scores have adapted to for those.

        They are the recent ones. A class too rare to show there keeps near its lasting share.
        """
        cdef Py_ssize_t c
        cdef Scores given
        cdef double lasting, share, total = 0, recent_total = 0
        cdef Setting setting = self.live.setting
        if ensemble is self.rehearsal.ensemble:
            self.rehearsal.shift_prior(scores)
        elif self.classes.priors is not None:
            given = Scores(self.context.n_classes)
            self.classes.log_priors(given.values)
            for c in range(given.size):
                total += self.classes.weights[c]
                recent_total += setting.totals.row(c)[RECENT]
            for c in range(given.size):
                lasting = max(self.classes.weights[c] / total, 1e-100)
                share = (setting.totals.row(c)[RECENT] + setting.unit[RECENT]) / (
                    recent_total + setting.unit[RECENT] / lasting)
                scores[c] += given.values[c] - log(share)
        return 0

    cdef list explain_row(self, object x):
        cdef Ensemble ensemble = self.answering()
        cdef Source source
        cdef Scores shift = Scores(self.context.n_classes)
        self.gather()
        self.weigh(ensemble)
        self.shift_prior(ensemble, shift.values)
        row = {source.place: (source.feature.name, x[source.feature.name])
               for source in self.sources.held}
        parts = ensemble.explain(list(row), row)
        parts[0] = "prior", None, [a + b for a, b in zip(parts[0][2], shift.to_list())]
        return parts

    cdef int check_room(self, Py_ssize_t new_classes, Py_ssize_t new_features) except -1:
        cdef Py_ssize_t n_classes = self.context.n_classes + new_classes
        cdef Py_ssize_t n_features = len(self.features.known) + new_features
        cdef double size = n_features * (FEATURE_BYTES + CLASS_BYTES * n_classes)
        cdef double vectors = 0
        for name in self.features.kinds:  # Only a named feature can be a vector.
            if feature := self.features.by_name.get(name) or self.features.arrivals.get(name):
                vectors += feature.dense_bytes(n_classes)
        size += vectors
        if size > self.byte_limit:
            raise ValueError(
                f"{n_features:,} features and {n_classes:,} classes would take about {size:,.0f} "
                f"bytes, more than max_bytes={self.byte_limit:.0f}; " + (
                    "a vector's covariance grows with the square of its length"
                    if 2 * vectors > size else
                    "is an id or a token used as a feature name or a label?"))
        return 0

    cdef int learn_row(self, int32_t c, double w) except -1:
        """The weights learn first, from a prediction that this row has had no part in."""
        cdef double true_weight = w / self.context.clock.scale
        self.gather()
        cdef Grid row = self.sources.row
        self.label_order.observe(c)
        # A burst would only teach the weights to repeat the last label.
        cdef bint trains = self.classes.weights[c] > 0 and (
            self.ordering == TIME or not self.label_order.in_burst())
        cdef Ensemble known_then = self.ensemble_at_prediction()
        if trains:
            if self.horizon.is_due() and self.takes_order_as_time():
                self.weigh(self.live)
                self.horizon.probe(row, c, min(true_weight, HEAVIEST_STEP))
            self.weigh(known_then)
            known_then.train(row, c, min(true_weight, HEAVIEST_STEP), self.live.clocks[FAST].rows)
        if row.rows < self.features.row_size:
            for feature in self.sources.newcomers():
                self.add_source(feature)
            self.sources.gather()
        Engine.learn_row(self, c, w)
        self.live.learn(row, c, true_weight, trains and self.lag is None)
        if self.lag is not None:
            self.lag.push(row, c, true_weight)
        self.horizon.pass_row()
        if self.label_order.surprise > FLOOD_SURPRISE:  # What follows says nothing of other times.
            self.horizon.drop_copy()
        self.rehearsal.offer(c, true_weight)
        self.settled = False
        self.unsampled = self.unsampled and not self.is_sampled()
        return self.prepare(REHEARSALS_PER_ROW)

    cdef Ensemble ensemble_at_prediction(self):
        if self.delay == 0:
            self.lag = None
            return self.live
        if self.lag is None:
            self.lag = Lag(self.live)
        self.lag.ensemble.setting.alpha = self.live.setting.alpha
        self.lag.catch_up(self.delay)
        return self.lag.ensemble

    cdef bint is_sampled(self) noexcept:
        """Whether the reservoir can stand for nearly all that was learned."""
        cdef Py_ssize_t c
        cdef double weight, everything = 0, covered = 0
        for c in range(self.context.n_classes):
            weight = self.classes.weights[c] / self.context.clock.scale
            everything += weight
            if self.rehearsal.reservoir.offered.values[c] >= min(weight / 2, 4 * FEWEST_KEPT):
                covered += weight
        return covered >= 0.95 * everything

    cdef int unlearn_row(self, int32_t c, const Removal* removal) except -1:
        self.gather()
        self.weighed = None
        cdef double true_weight = removal.weight / scale_at(&self.context.clock, removal.age)
        self.live.unlearn(self.sources.row, c, true_weight, removal.age)
        self.rehearsal.withdraw(c)
        return Engine.unlearn_row(self, c, removal)

    cdef int drop_class(self, int32_t c) except -1:
        self.align()
        self.lag = self.weighed = None
        self.live.drop_class(c)
        self.rehearsal.ensemble.drop_class(c)
        self.rehearsal.reservoir.drop_class(c)
        self.label_order.drop_class(c)
        self.horizon = Horizon(self.live)
        return Engine.drop_class(self, c)

    cdef int merge_extra(self, Engine engine, const int32_t* classes, double factor) except -1:
        cdef AdaptiveEngine other = <AdaptiveEngine?>engine
        cdef Source ours, theirs
        cdef Grid places = Grid(0, 1)
        self.lag = None
        self.align()
        other.align()
        for theirs in other.sources.by_place:
            feature = self.features.by_name[theirs.feature.name]
            ours = self.sources.by_feature.get(feature) or self.add_source(feature)
            places.append(ours.place)
        self.live.merge(other.live, places, classes)
        self.horizon.merge(other.horizon, places, classes)
        self.label_order.merge(other.label_order, classes)
        self.rehearsal.merge(other.rehearsal, places, classes)
        self.settled = False
        self.unsampled = (self.unsampled or other.unsampled) and not self.is_sampled()
        return self.prepare(INFINITY)

    cdef object dump_extra(self):
        cdef Source source
        self.align()
        positions = {feature: i for i, feature in enumerate(self.features.known)}
        return {
            "features": [positions[source.feature] for source in self.sources.by_place],
            "live": self.live.dump(),
            "lag": None if self.lag is None else self.lag.dump(),
            "horizon": self.horizon.dump(),
            "label_order": self.label_order.dump(),
            "rehearsal": self.rehearsal.dump(),
            "unsampled": self.unsampled,
            "settled": self.settled,
        }

    cdef int load_extra(self, object state) except -1:
        """The engine has loaded its classes and features."""
        self.align()
        if "timeline" in state:
            state = from_format_1(state, [
                (<Likelihood>feature).kind for feature in self.features.known])
        require(sorted(state["features"]) == list(range(len(self.features.known))),
                "the weights do not match the features")
        for position in state["features"]:
            self.add_source(self.features.known[position])
        self.live.load(state["live"])
        if state["lag"] is not None:
            self.lag = Lag(self.live, {**state["lag"]})
        self.unsampled = state["unsampled"] and self.context.n_classes > 0
        self.settled = state["settled"]
        if "rehearsal" in state:
            self.horizon.load({**state["horizon"]})
            self.label_order.load({**state["label_order"]})
            self.rehearsal.load({**state["rehearsal"]})
        else:
            self.label_order.assume_shuffled(self.classes.weights, self.context.clock.scale)
        if self.needs_order_free() and not self.rehearsal.active:
            self.prepare(0)
        return 0
