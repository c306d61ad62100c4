"""The one engine under every model: a prior plus one likelihood per feature."""
from .clock cimport advance, faded_below, fades_this_epoch_below, new_epoch
from .features cimport about_feature
from ..likelihoods.likelihood cimport Likelihood
from .posterior cimport by_threshold, decided, likeliest, to_probabilities
from .removal cimport clearly_above, left_after
from .unlearning cimport removal_of
from ..support.values cimport shown, to_weight

from .context import UNKNOWN_RULES


cdef class Engine:
    def __cinit__(self):
        self.lock = Lock()
        self.gaussians = GaussianLanes()
        self.scores = Scores(0)
        self.fading = []
        self.context = Context()
        self.classes = Classes(self.context)
        self.features = Features(self.context, {}, {}, "ignore")

    def _start(self, Context context not None, makers, kinds, default_kind, whole):
        """Become an empty model."""
        with self.lock:
            self.features = Features(context, makers, kinds, default_kind, whole)
            self.classes = Classes(context)
            self.context = context
            self.fading = []

    def _tune(self, alpha, var_smoothing, unknown, priors):
        """Set the options that apply only when predicting."""
        with self.lock:
            self.classes.set_priors(priors)
            self.context.alpha = alpha
            self.context.var_smoothing = var_smoothing
            self.context.unknown = UNKNOWN_RULES[unknown]

    def _allow(self, labels):
        """Refuse every label but these from now on; None allows any."""
        with self.lock:
            self.classes.set_allowed(labels)

    def _set_threshold(self, positive, threshold):
        with self.lock:
            self.classes.positive = None if threshold is None else positive
            self.classes.threshold = threshold or 0

    def _decide(self, dict probabilities not None):
        """What `predict_one` answers where `predict_proba_one` gave these."""
        return decide(probabilities, self.classes.positive, self.classes.threshold)

    def _attach(self, Gate gate not None):
        """Let a gate look at this model."""
        gate.features, gate.classes = self.features, self.classes
        gate.generation = self.features.generation

    def _mean_mass(self):
        """The weight that a feature has learned, on average. Absent values add none."""
        cdef Likelihood feature
        cdef double total = 0
        cdef int32_t c
        with self.lock:
            for feature in self.features.known:
                for c in range(self.context.n_classes):
                    total += feature.mass(c)
            return total / max(1, len(self.features.known)) / self.context.clock.scale

    def _freeze(self):
        """From now on, only answer."""
        self._frozen = True

    def _finalize(self):
        """Training has ended: answer as well as possible, until the next row is learned."""

    def _merge_classes(self, int32_t gone, int32_t kept):
        """The features have been replaced by ones in which `kept` has all that `gone` had."""

    def _relabel(self, old, new):
        """A class is about to get another label."""

    def _refit(self):
        """A class has been merged or dropped."""

    def _privately(self, call, *arguments):
        """Make a call for a tenant, whose queries and order must leave no trace."""
        return call(*arguments)

    def _score_batch(self, rows):
        """Every row's scores as a matrix, if the model has a quicker way than row by row."""

    def _await_label(self):
        """A consumer has answered a row whose label has yet to come."""

    def _sources(self):
        """By the name of each feature that the model has made of another, that one's name."""
        return {}

    def _row_numbers(self):
        """The names of the features that it has found to number the rows, and leaves out."""
        return []

    def _expect(self, rows):
        """Do at once what is slow row by row. It serves for as long as the result is held."""

    @property
    def _lacks_guard(self):
        """Whether a handler has the model, and this call is not that handler's."""
        return self.lacks_guard()

    def _guarded(self, method, *given, **named):
        """Teach it between the handler's events, and so that the handler can tell."""
        with self._guard:
            method(self, *given, **named)
            self._direct_lessons += 1

    def learn_one(self, x, y, w=1.0):
        """Learn one row with weight `w`. A refused row leaves the model as it was."""
        cdef double weight = to_weight(w)
        cdef int32_t c
        if self.lacks_guard():
            return self._guarded(Engine.learn_one, x, y, w)
        self.begin_lesson()
        if self._gate is not None:
            x, y = self._gate.row(x), self.own_label(y)
        self.lock.acquire()
        try:
            c = self.classes.find(y)
            if c < 0:
                self.classes.check_new(y, 0)
            self.features.begin()
            self.features.read(x, True)
            self.check_growth(c < 0)
            self.learn_held(y, c, weight)
        finally:
            self.lock.release()
        self.unreviewed -= 1
        if self.unreviewed <= 0:
            self.unreviewed = self._review()

    def predict_one(self, x):
        """The likeliest label, unless `threshold` decides. None before anything is learned."""
        cdef int32_t best
        cdef bint blind
        x = self.through(x)
        self.lock.acquire()
        try:
            blind = _ask(self, x)
            best = self.predict_held()
            if self.classes.positive is not None:
                self.normalise()
                best = decided(self.classes, self.scores.values, best)
            answer = self.classes.labels[best] if best >= 0 else None
        finally:
            self.lock.release()
        if blind:
            self._found_nothing(x)
        return answer

    def predict_proba_one(self, x):
        """The probability of each label; empty before anything is learned."""
        cdef bint blind
        x = self.through(x)
        self.lock.acquire()
        try:
            blind = _ask(self, x)
            self.predict_held()
            self.normalise()
            answer = self.by_label(self.scores.values)
        finally:
            self.lock.release()
        if blind:
            self._found_nothing(x)
        return answer

    def joint_log_likelihood(self, x):
        """Each label's score before normalising: the log prior plus the log-likelihoods."""
        cdef Scores scores
        x = self.through(x)
        with self.lock:
            self.features.begin()
            self.features.read(x, False)
            scores = Scores(self.context.n_classes)
            if scores.size:
                self.score_row(scores.values)
            return self.by_label(scores.values)

    def unlearn_one(self, x, y, w=1.0, *, age=0):
        """Undo `learn_one`. With `half_life`, `age` is the number of rows learned since.

        A row that cannot have been learned is refused, and nothing changes.
        """
        cdef double weight = to_weight(w)
        cdef Removal removal
        cdef int32_t c
        if self.lacks_guard():
            return self._guarded(Engine.unlearn_one, x, y, w, age=age)
        self.check_writable()
        if self._gate is not None:
            x, y = self._gate.row(x), self.own_label(y)
        with self.lock:
            removal = removal_of(self.context, weight, age)
            c = self.classes.find(y)
            self.features.begin()
            self.features.read(x, True)
            if removal.weight <= faded_below(&self.context.clock):
                return
            if c < 0 and removal.strict:
                raise ValueError(f"cannot unlearn: the class {shown(y)} was never learned")
            if c < 0:
                return
            if removal.strict:
                self.check_unlearn_row(c, &removal)
            self.unlearn_row(c, &removal)
            _drop_emptied(self, c)

    @property
    def classes_(self):
        """The labels, in the order first seen."""
        with self.lock:
            return list(self.classes.labels)

    @property
    def class_counts(self):
        """The weight learned for each label, aged if there is a half-life."""
        cdef Py_ssize_t c
        with self.lock:
            return {label: self.classes.weights[c] / self.context.clock.scale
                    for c, label in enumerate(self.classes.labels)}

    cdef object own_label(self, object y):
        label = self._gate.label(y)
        if label is None:
            raise ValueError(f"the label is missing ({shown(y)})")
        return label

    cdef int32_t predict_held(self) except -2:
        """Fill `scores`, and return the first best class, or -1 if there is no class."""
        cdef Py_ssize_t n = self.context.n_classes
        if n == 0:
            return -1
        if self.scores.size < n:
            self.scores = Scores(2 * n)
        self.score_row(self.scores.values)
        return likeliest(self.classes, self.scores.values)

    cdef int32_t predict_new_row(self) except -2:
        """`predict_held` for a row that was read to be learned: its new features sit out."""
        cdef Features features = self.features
        cdef Py_ssize_t i, size = features.row_size
        if not features.arrivals:
            return self.predict_held()
        cdef list held = [<Likelihood>features.row[i] for i in range(size)]
        features.row_size = 0
        for feature in held:
            if (<Likelihood>feature).known:
                features.hold(feature)
        cdef int32_t best = self.predict_held()
        features.row_size = 0
        for feature in held:
            features.hold(feature)
        return best

    cdef int normalise(self) except -1:
        """Turn the scores of `predict_held` into probabilities."""
        if self.context.n_classes:
            to_probabilities(self.scores.values, self.context.n_classes)
        return 0

    cdef int learn_held(self, object label, int32_t c, double w) except -1:
        """`c` is the label's index, or -1 for a label that `check_new` has passed."""
        cdef Py_ssize_t n_classes = self.context.n_classes
        cdef bint ageing = self.context.clock.half_life > 0
        cdef bint new_epoch_began = False
        if ageing:
            new_epoch_began = self.pass_rows(1)
            if self.context.n_classes != n_classes:
                c = self.classes.find(label)
        w *= self.context.clock.scale
        if w > 0:
            if c < 0:
                c = self.classes.add(label)
            self.features.accept_row()
            self.learn_row(c, w)
        if ageing:
            self.fade()
        if new_epoch_began:
            self.features.drop_empty()
        return 0

    cdef int pass_rows(self, int64_t rows) except -1:
        """Age everything by this many rows. True if that began a new epoch."""
        if not advance(&self.context.clock, rows):
            return False
        self.end_epoch(new_epoch(&self.context.clock))
        return True

    cdef int end_epoch(self, double factor) except -1:
        self.rescale(factor)
        self.watch()
        return self.fade()

    cdef int watch(self) except -1:
        cdef Likelihood feature
        self.fading = [
            feature for feature in self.features.known if feature.watch(fades_this_epoch_below())]
        return 0

    cdef int fade(self) except -1:
        """Drop the classes and tokens that ageing has just reduced to nothing."""
        cdef double faded = faded_below(&self.context.clock)
        cdef Py_ssize_t i
        for i in reversed(range(len(self.fading))):
            if not (<Likelihood>self.fading[i]).fade(faded):
                del self.fading[i]
        for i in reversed(range(self.context.n_classes)):
            if self.classes.weights[i] < faded:
                self.drop_class(i)
        return 0

    cdef dict by_label(self, const double* values):
        cdef Py_ssize_t c
        return {self.classes.labels[c]: values[c] for c in range(self.context.n_classes)}

    cdef int score_row(self, double* scores) except -1:
        """Set each class's score. There is at least one class."""
        self.classes.log_priors(scores)
        return self.gaussians.score(self.features, scores)

    cdef int check_room(self, Py_ssize_t new_classes, Py_ssize_t new_features) except -1:
        """Raise ValueError if the model must not grow by this much."""
        return 0

    cdef int learn_row(self, int32_t c, double w) except -1:
        """`w` is positive and in stored units. A new class has just been added with weight 0."""
        self.gaussians.learn(self.features, c, w)
        self.classes.weights[c] += w
        return 0

    cdef int check_unlearn_row(self, int32_t c, const Removal* removal) except -1:
        cdef Likelihood feature
        cdef Py_ssize_t i
        cdef dict taken = {}
        cdef double weight = self.classes.weights[c]
        label = shown(self.classes.labels[c])
        if clearly_above(removal, removal.weight, weight):
            raise ValueError(f"cannot unlearn: the class {label} has less weight than this row")
        for i in range(self.features.row_size):
            feature = <Likelihood>self.features.row[i]
            taken[feature] = removal.weight * feature.held_mass()
            try:
                feature.check_unlearn(c, removal)
            except ValueError as error:
                cause = error if self.features.whole else about_feature(feature.name, error)
                raise ValueError(f"cannot unlearn from {label}: {cause}") from None
        if left_after(removal, weight, removal.weight) == 0:
            for feature in self.features.known:
                if feature.is_exact() and clearly_above(
                        removal, feature.mass(c), taken.get(feature, 0)):
                    place = "tokens" if self.features.whole else f"feature {shown(feature.name)}"
                    raise ValueError(f"cannot unlearn: this would be the last row of {label}, "
                                     f"but that one differed in its {place}")
        return 0

    cdef int unlearn_row(self, int32_t c, const Removal* removal) except -1:
        cdef Py_ssize_t i
        for i in range(self.features.row_size):
            (<Likelihood>self.features.row[i]).unlearn(c, removal)
        self.classes.weights[c] = left_after(removal, self.classes.weights[c], removal.weight)
        return 0

    cdef list explain_row(self, object x):
        """Triples (feature, value, scores by class) that add up to `score_row`; prior first."""
        cdef Likelihood feature
        cdef Py_ssize_t i
        cdef Scores prior = Scores(self.context.n_classes)
        self.classes.log_priors(prior.values)
        cdef list parts = [("prior", None, prior.to_list())]
        for i in range(self.features.row_size):
            feature = <Likelihood>self.features.row[i]
            value = x if self.features.whole else x[feature.name]
            parts.extend([(feature.name, *part) for part in feature.explain(value)])
        return parts

    cdef int rescale(self, double factor) except -1:
        cdef Likelihood feature
        cdef Py_ssize_t c
        for c in range(self.context.n_classes):
            self.classes.weights[c] *= factor
        for feature in self.features.known:
            feature.rescale(factor, faded_below(&self.context.clock))
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        cdef Likelihood feature
        for feature in self.features.known:
            feature.drop_class(c)
        return self.classes.drop(c)

    cdef int merge_extra(self, Engine other, const int32_t* classes, double factor) except -1:
        """Called after the classes and features are merged."""
        return 0

    cdef object dump_extra(self):
        return None

    cdef int load_extra(self, object state) except -1:
        """Called after the classes and features are loaded."""
        return 0


cpdef object decide(dict probabilities, object positive=None, double threshold=0):
    """The label to predict from anyone's probabilities: the likeliest if `positive` is None."""
    cdef list labels = list(probabilities)
    cdef Scores values = Scores(len(labels))
    cdef int32_t c, place = -1
    for c, value in enumerate(probabilities.values()):
        values.values[c] = value
    if positive is not None and positive in probabilities:
        place = labels.index(positive)
    c = by_threshold(values.values, values.size, place, threshold)
    return labels[c] if c >= 0 else None


cdef inline bint _ask(Engine engine, object x) except -1:
    """Hold a row to predict it. True if none of its values is of a known feature."""
    engine.features.begin()
    engine.features.read(x, False)
    return engine.features.row_size == 0


cdef int _drop_emptied(Engine engine, int32_t c) except -1:
    cdef Py_ssize_t i
    if engine.classes.weights[c] == 0:
        engine.drop_class(c)
        return engine.features.drop_empty()
    for i in range(engine.features.row_size):
        if (<Likelihood>engine.features.row[i]).known and (
                <Likelihood>engine.features.row[i]).is_empty():
            return engine.features.drop_empty()
    return 0
