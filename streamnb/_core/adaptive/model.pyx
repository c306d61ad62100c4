"""AdaptiveNB's engine. It keeps the textbook statistics, and has the learner follow them."""
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..batch.rows cimport Rows, about_row
from ..engine.clock cimport scale_at
from ..engine.engine cimport Engine
from ..engine.features cimport Features
from ..engine.removal cimport Removal
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..likelihoods.phrase cimport Phrase
from .derived cimport ANSWER, CHECK, COUNT, TRAIN, Derived
from .learner cimport NONE, Learner
from .row cimport value_of

import numpy as np

from . import explanation, layout, merging, migration, storage, threads
from .lookup import slots_of

ORDERS = ("auto", "time", "none")

cdef double LEAST_ALPHA = 1e-6  # terms must stay finite
# The dense state of one feature, and what each class adds to it. docs/adaptive.md has the parts.
cdef double FEATURE_BYTES = 6000, CLASS_BYTES = 2000


cdef class AdaptiveEngine(Engine):
    cdef Learner learner
    cdef Derived derived
    cdef public dict _columns  # of the schema: whether the user has named each one's kind
    cdef double byte_limit
    cdef bint is_private  # whether the call is a tenant's, which must not sway the weights
    cdef int64_t aligned_at         # the engine's clock, whose ageing changes the terms

    def __cinit__(self):
        self._columns = {}

    def _start(self, *arguments):
        Engine._start(self, *arguments)
        with self.lock:
            self.context.row_by_row = True
            self.learner = Learner(self.features, self.context.clock.half_life)
            self.derived = Derived(self.features, self._columns)

    def _sources(self):
        return self.derived.names()

    def _row_numbers(self):
        return list(self.derived.row_numbers)

    @property
    def _learner(self):
        return self.learner

    def _adapt(self, str order, double label_delay, double max_bytes):
        """Take the options after any assignment."""
        with self.lock:
            self.byte_limit = max_bytes
            self.align()
            self.learner.scored = False
            if self.learner.correction.set_delay(label_delay):
                self.learner.selector.rest = 0
            before, self.learner.order = self.learner.order, ORDERS.index(order)
            if before != NONE == self.learner.order:
                self.learner.rehearse(2 * self.learner.statistics.sample.count)

    def _freeze(self):
        Engine._freeze(self)
        self._finalize()

    def _finalize(self):
        with self.lock:
            self.align()
            self.learner.finalize()

    def _merge_classes(self, int32_t gone, int32_t kept):
        places, by_name = self.learner.places, self.features.by_name
        places.arrange(*[[by_name.get((<Likelihood>each).name, each) for each in features]
                         for features in (places.dense, places.bags)])
        self.derived.link()
        self.align()
        merging.merge_classes(self.learner, gone, kept)

    def _refit(self):
        self.align()
        self.learner.refit(min(self.learner.statistics.sample.count, 4096))

    def _familiarity(self, x):
        x = self.through(x)
        with self.lock:
            self.features.begin()
            self.features.read(x, False)
            if self.context.n_classes == 0:
                return 0.0
            self.align()
            self.derived.hold(ANSWER, -1, NULL)
            return self.learner.rank()

    def _await_label(self):
        with self.lock:
            self.learner.selector.await_label(self.learner.correction.delay)

    def _privately(self, ask, *arguments):
        self.is_private = True
        try:
            return ask(*arguments)
        finally:
            self.is_private = False

    def _redact(self, dict state):
        """Take the rows out of a dumped state."""
        with self.lock:
            storage.redact(self.learner, state["extra"])
            for entry in state["features"]:
                if type(feature := self.features.by_name.get(entry["name"])) is Phrase:
                    (<Phrase>feature).redact(entry["state"])

    cdef int align(self) except -1:
        """Make room for the engine's new classes, and forget the features that it has dropped."""
        cdef Learner learner = self.learner
        if learner is None:
            raise TypeError("the model was not initialised")
        learner.statistics.sample_bytes = self.byte_limit - len(self.features.known) * (
            FEATURE_BYTES + CLASS_BYTES * self.context.n_classes)
        learner.scored &= self.aligned_at == self.context.clock.rows
        self.aligned_at = self.context.clock.rows
        learner.base.alpha = max(self.context.alpha, LEAST_ALPHA)
        if learner.statistics.n_classes < self.context.n_classes:
            layout.add_classes(learner, self.context.n_classes)
            learner.scored = False
        if learner.places.generation != self.features.generation:
            learner.places.generation = self.features.generation
            self.derived.prune()
            self.drop_features()
        return 0

    cdef int drop_features(self) except -1:
        places = self.learner.places
        dense, bags = [[place for place, feature in enumerate(features)
                        if (<Likelihood>feature).known] for features in (places.dense, places.bags)]
        if len(dense) + len(bags) < len(places.by_feature):
            room = self.learner.statistics.sizes["feature"]
            layout.move_features(self.learner, dense, bags, room)
            places.arrange([places.dense[i] for i in dense], [places.bags[i] for i in bags])
        return 0

    cdef int score_row(self, double* scores) except -1:
        self.align()
        self.derived.hold(ANSWER, -1, NULL)
        memcpy(scores, self.learner.score(), self.context.n_classes * sizeof(double))
        self.count_query()
        return 0 if self.classes.priors is None else self.shift_prior(scores)

    def _score_batch(self, Rows rows not None):
        def gather(Py_ssize_t i):
            try:
                rows.read(self.features, i, False)
            except (TypeError, ValueError) as error:
                raise about_row(i, error) from error.__cause__
            self.derived.hold(ANSWER, -1, NULL)
            self.learner.places.gather(self.learner.row)
            self.learner.scored = False
            self.count_query()

        self.align()
        if self.classes.priors is None and self.context.n_classes:
            return threads.score_rows(self.learner, rows.size, gather)

    cdef void count_query(self) noexcept:
        if not (self._frozen or self.is_private):
            self.learner.selector.count_query(self.learner.row.fingerprint)

    cdef int shift_prior(self, double* scores) except -1:
        """Trade the class frequencies that the scores have adapted to for the given ones."""
        cdef Py_ssize_t c
        cdef Scores given = Scores(self.context.n_classes)
        self.learner.base.remove_prior(scores)
        self.classes.log_priors(given.values)
        for c in range(given.size):
            scores[c] += given.values[c]
        return 0

    cdef list explain_row(self, object x):
        cdef Scores scores = Scores(self.context.n_classes)
        self.learner.scored = False
        self.score_row(scores.values)
        return explanation.explain(self.learner, self.derived.with_derived(x), scores.to_list())

    cdef int check_room(self, Py_ssize_t new_classes, Py_ssize_t new_features) except -1:
        cdef Py_ssize_t n_classes = self.context.n_classes + new_classes
        cdef Py_ssize_t n_features = len(self.features.known) + new_features
        cdef double size = n_features * (FEATURE_BYTES + CLASS_BYTES * n_classes)
        cdef double vectors = 0
        for name in self.features.kinds:  # Only a named feature can be a vector.
            if feature := self.features.by_name.get(name) or self.features.arrivals.get(name):
                vectors += feature.dense_bytes(n_classes)
        for feature in self.derived.sources:  # Words may have been encoded.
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
        cdef Learner learner = self.learner
        self.align()
        self.place_newcomers()
        if words := self.derived.admit_words():
            layout.add_features(learner, words)
            learner.scored = False
        self.derived.hold(TRAIN, c, NULL)
        order, learner.order = learner.order, NONE if self.is_private else learner.order
        try:  # With no order, the row trains no weight.
            learner.train(c, w / self.context.clock.scale)
        finally:
            learner.order = order
        self.derived.hold(COUNT, c, NULL)
        Engine.learn_row(self, c, w)
        learner.learn(c)
        if code := self.derived.review(learner.statistics, learner.places.dense):
            layout.add_levels_of(learner, self.derived.sources[code], code)
        return 0

    cdef int place_newcomers(self) except -1:
        if len(self.learner.places.by_feature) < len(self.features.known):
            newcomers = self.learner.places.newcomers()
            layout.add_features(self.learner, newcomers)
            self.derived.welcome(newcomers)
            self.learner.scored = False
        return 0

    cdef int check_unlearn_row(self, int32_t c, const Removal* removal) except -1:
        self.align()
        cdef Features features = self.features
        known = features.known
        row = [<Likelihood>features.row[i] for i in range(features.row_size)]
        try:
            self.derived.hold(CHECK, c, removal)
            features.known = self.derived.exact_features()
            return Engine.check_unlearn_row(self, c, removal)
        finally:
            features.known, features.row_size = known, 0
            for feature in row:
                features.hold(feature)

    cdef int unlearn_row(self, int32_t c, const Removal* removal) except -1:
        cdef Learner learner = self.learner
        self.align()
        read = [<Likelihood>self.features.row[i] for i in range(self.features.row_size)]
        self.derived.hold(TRAIN, c, removal)
        learner.places.gather(learner.row)
        cdef Py_ssize_t slot = learner.statistics.sample.find(learner.row.fingerprint, c)
        if slot < 0:
            row = {(<Likelihood>feature).name: value_of(feature) for feature in read}
            row = self.derived.with_derived(row)
            slot = [-1, *slots_of(learner, row, c, self.derived.unsteady(row))].pop()
        learner.unlearn(
            c, removal.weight / scale_at(&self.context.clock, removal.age), removal.age, slot)
        self.derived.hold(COUNT, c, removal)
        return Engine.unlearn_row(self, c, removal)

    cdef int drop_class(self, int32_t c) except -1:
        self.align()
        layout.move_classes(self.learner, [k for k in range(self.context.n_classes) if k != c])
        return Engine.drop_class(self, c)

    cdef int merge_extra(self, Engine engine, const int32_t* classes, double factor) except -1:
        cdef AdaptiveEngine other = <AdaptiveEngine?>engine
        cdef Learner ours = self.learner
        cdef Learner theirs = Learner(other.features, ours.statistics.half_life)
        cdef Py_ssize_t c
        self.align()
        storage.load(theirs, other.dump_extra(), other.features.known, other.context.n_classes)
        arriving = [self.features.by_name[(<Likelihood>feature).name]
                    for feature in theirs.places.dense + theirs.places.bags]
        layout.add_features(ours, [each for each in arriving if each not in ours.places.by_feature])
        sources = [-1] * self.context.n_classes
        for c in range(other.context.n_classes):
            sources[classes[c]] = c
        layout.move_classes(theirs, sources)
        their_places = {(<Likelihood>each).name: place
                        for each, place in theirs.places.by_feature.items()}
        layout.move_features(
            theirs, [their_places.get((<Likelihood>each).name, -1) for each in ours.places.dense],
            [-1 - their_places.get((<Likelihood>each).name, 0) for each in ours.places.bags],
            ours.statistics.sizes["feature"])
        theirs.statistics.book.is_level = ours.statistics.book.is_level
        merging.merge(ours, theirs)
        self.derived.row_numbers |= other.derived.row_numbers
        return self.derived.link()

    cdef object dump_extra(self):
        self.align()
        return storage.dump(self.learner, self.features.known) | {
            "row_numbers": [list(each) for each in self.derived.row_numbers.items()]}

    cdef int load_extra(self, object state) except -1:
        """The engine has loaded its classes and features."""
        cdef Py_ssize_t c, n_classes = self.context.n_classes
        self.learner.places.generation = self.features.generation
        self.derived.row_numbers = {
            name: float(last) for name, last in state.get("row_numbers", ())}
        self.derived.link()
        if "parts" in state:
            storage.load(self.learner, state, self.features.known, n_classes)
        else:
            migration.migrate(self.learner, state, self.features.known, np.array(
                [self.classes.weights[c] / self.context.clock.scale for c in range(n_classes)]))
        return 0
