"""MultiLabelNB's engine. A row is read once, and counted in class 0 and in each of its labels."""
from libc.math cimport exp
from libc.stdint cimport int32_t

from ..engine.clock cimport faded_below
from ..engine.removal cimport Removal
from ..engine.unlearning cimport removal_of
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport Likelihood
from ..support.values cimport require, shown, to_weight
from .levels cimport Levels
from .overlap cimport cap_labels, remove_overlap
from .pairs cimport Overlap, in_both
from .shortlist cimport LONGEST
from .threshold cimport lowest_threshold, threshold_of
from .view cimport View
from .weights cimport Weights

from operator import index, itemgetter

from .sample import redact
from .sets import label_set

EVERY_ROW = ()  # the label of class 0: the empty set, which is within every row's

cdef double PAIR_BYTES = 160  # the dense state of a feature's view for one label
cdef Py_ssize_t MOST_PAIRS_BYTES = 1 << 23
cdef object _second = itemgetter(1)


cdef inline double _probability(double log_odds) noexcept:
    return 1 / (1 + exp(min(-log_odds, 700)))


cdef class MultiLabelEngine(Engine):
    def _start(self, context, *arguments):
        Engine._start(self, context, *arguments)
        with self.lock:
            self.context.row_by_row = True
            self.context.max_classes += 1  # Class 0 is no label.
            self.scorer = Scorer(self.classes, self.features)
            self.rehearsal = Rehearsal(self.scorer)
            self.pairs, self.is_estimated = Pairs(), False

    def _allow(self, labels):
        Engine._allow(self, labels and [EVERY_ROW, *labels])

    def _label_count(self):
        return max(self.context.n_classes - 1, 0)

    def _row_weight(self):
        with self.lock:
            return self.classes.weights[0] / self.context.clock.scale if self.classes.labels else 0

    def _adapt(self, threshold, max_bytes):
        with self.lock:
            self.thresholds, self.byte_limit = threshold, max_bytes
            self.scorer.reset()

    def _freeze(self):
        Engine._freeze(self)
        self._finalize()

    def _finalize(self):
        with self.lock:
            self.rehearsal.finalize()

    @property
    def classes_(self):
        """The labels, in the order first seen."""
        with self.lock:
            return self.classes.labels[1:]

    @property
    def threshold_(self):
        """The probability from which a label is predicted, unless `threshold` says otherwise."""
        return self.scorer.threshold.best

    def learn_one(self, x, y, w=1.0):
        """Learn a row and all its labels, with weight `w`. A refused row changes nothing."""
        cdef double weight = to_weight(w)
        if self.lacks_guard():
            return self._guarded(MultiLabelEngine.learn_one, x, y, w)
        self.begin_lesson()
        x, y = self.through(x), self._own_set(y)
        with self.lock:
            new = self.check_labels(y, set())
            self.features.begin()
            self.features.read(x, True)
            self.check_growth(new)
            self.learn_labels(y, weight)
        self.unreviewed -= 1
        if self.unreviewed <= 0:
            self.unreviewed = self._review()

    def rank_one(self, x, k=5):
        """The `k` likeliest labels as pairs (label, probability), likeliest first."""
        if index(k) < 0:
            raise ValueError(f"k must be a whole number from 0, got {k}")
        return self._answer(x, min(k, 1 << 30))[1]

    def _answer(self, x, Py_ssize_t k):
        """The labels that apply and the `k` likeliest, as pairs (label, p), and `threshold_`."""
        x = self.through(x)
        with self.lock:
            self.features.begin()
            self.features.read(x, False)
            blind = self.features.row_size == 0
            self.scorer.hold()
            self.scorer.score()
            answer = self.chosen(), self.ranked(k), self.scorer.threshold.best
        if blind:
            self._found_nothing(x)
        return answer

    def unlearn_one(self, x, y, w=1.0, *, age=0):
        """Undo `learn_one`. With `half_life`, `age` is the number of rows learned since.

        A row that cannot have been learned is refused, and nothing changes.
        """
        cdef double weight = to_weight(w)
        cdef Removal removal
        if self.lacks_guard():
            return self._guarded(MultiLabelEngine.unlearn_one, x, y, w, age=age)
        self.check_writable()
        x, y = self.through(x), self._own_set(y)
        with self.lock:
            removal = removal_of(self.context, weight, age)
            self.features.begin()
            self.features.read(x, True)
            if removal.weight > faded_below(&self.context.clock):
                _unlearn(self, y, &removal)

    def _own_set(self, y):
        """Labels as a tuple, in this model's spellings."""
        labels = label_set(y)
        if self._gate is None or self._gate.partial:
            return labels
        return tuple(dict.fromkeys([self.own_label(label) for label in labels]))

    def _label_evidence(self, Py_ssize_t n):
        """For each label, candidates (feature, value, strength) that include its best `n`."""
        cdef Likelihood feature
        with self.lock:
            found = {label: [] for label in self.classes.labels[1:]}
            self.scorer.shortlist.begin()
            for feature in self.features.known if n and found else ():
                # A text speaks by its whole words.
                for view in self.scorer.views_of(feature)[:1 + isinstance(feature, Levels)]:
                    for c, value, strength in (<View>view).evidence(self.scorer.shortlist, n):
                        found[self.classes.labels[c]].append((feature.name, value, strength))
            return found

    def _redact(self, dict state):
        """Take the rows out of a dumped state."""
        redact(state["extra"]["sample"])
        with self.lock:
            for entry in state["features"]:
                if type(feature := self.features.by_name.get(entry["name"])) is Levels:
                    (<Levels>feature).redact(entry["state"])

    cdef Py_ssize_t check_labels(self, tuple labels, set new) except -1:
        """Add the labels not yet learned to `new`, unless one is refused. Return its size."""
        for label in (EVERY_ROW, *labels):
            if self.classes.find(label) < 0 and label not in new:
                if self.classes.allowed is not None and label not in self.classes.allowed:
                    raise ValueError(f"the label {shown(label)} is not one of the classes "
                                     f"{shown(list(self.classes.allowed)[1:])}")
                if self.context.n_classes + len(new) >= self.context.max_classes:
                    raise ValueError(f"the label {shown(label)} would be one more than "
                                     f"max_classes={self.context.max_classes - 1}")
                self.classes.check_new(label, len(new))
                new.add(label)
        return len(new)

    cdef int learn_labels(self, tuple labels, double w) except -1:
        self.labels = labels
        return self.learn_held(EVERY_ROW, 0 if self.context.n_classes else -1, w)

    cdef list chosen(self):
        """Of the row just scored, likeliest first."""
        cdef Scorer scorer = self.scorer
        cdef Py_ssize_t k, n = 0
        cdef double best = scorer.threshold.best, lowest = lowest_threshold(self.thresholds, best)
        for k in range(scorer.shortlist.size):
            n += _probability(scorer.log_odds[k]) >= lowest
        if n == scorer.shortlist.size:
            n = self.context.n_classes
        return [pair for pair in self.ranked(n)
                if pair[1] >= threshold_of(self.thresholds, best, pair[0])]

    cdef list ranked(self, Py_ssize_t k):
        """Of the row just scored."""
        cdef Scorer scorer = self.scorer
        cdef Py_ssize_t i, c, best, n = scorer.shortlist.size
        cdef list labels = self.classes.labels, found = []
        cdef unsigned char[LONGEST] taken
        if k > n:
            found = [(labels[c], _probability(scorer.log_odds_of(c)))
                     for c in range(1, self.context.n_classes)]
            return sorted(found, key=_second, reverse=True)[:k]
        for i in range(n):
            taken[i] = False
        while len(found) < k:
            best = -1
            for i in range(n):
                if not taken[i] and (best < 0 or scorer.log_odds[i] > scorer.log_odds[best]):
                    best = i
            taken[best] = True
            found.append(
                (labels[scorer.shortlist.classes[best]], _probability(scorer.log_odds[best])))
        return found

    # What the engine calls.

    def _relabel(self, old, new):
        self.rehearsal.sample.relabel(old, new)

    def _separate(self, int32_t first, int32_t second):
        """Before two labels merge, take from the rarer one the rows that have both.

        That is exact for the rows in the sample. Of the others, only the weight is known.
        """
        cdef Removal removal
        cdef double* weights = self.classes.weights
        if weights[first] > weights[second]:
            first, second = second, first
        for row in self.rehearsal.sample.rows:
            classes = [self.classes.indexes[label] for label in row.labels]
            if first in classes and second in classes:
                removal = removal_of(self.context, row.weight, self.context.clock.rows - row.time)
                self.rehearsal.hold(row.values)
                self.unlearn_row(first, &removal)
                for c in classes:
                    self.pairs.add(first, c, -removal.weight)
        cdef Overlap overlap = self.pairs.separate(
            first, second, [weights[c] for c in range(self.context.n_classes)])
        for feature in self.features.known:
            remove_overlap(feature, first, second, overlap)
        weights[first] -= in_both(overlap, weights[first], weights[second], weights[0])
        self.is_estimated |= overlap.of_first > 0

    def _merge_classes(self, int32_t gone, int32_t kept):
        self.scorer.follow_features()
        for weights in self.scorer.all_weights():
            (<Weights>weights).cover(self.context.n_classes)
            (<Weights>weights).take(kept, (<Weights>weights).of(gone))
        self.pairs = Pairs().merge(
            self.pairs, [kept if c == gone else c for c in range(self.context.n_classes)], 1)
        self._relabel(self.classes.labels[gone], self.classes.labels[kept])

    def _refit(self):
        self.rehearsal.unfitted += len(self.rehearsal.sample.rows) // 8
        self.rehearsal.finalize()

    cdef dict by_label(self, const double* values):
        cdef Py_ssize_t c
        return {self.classes.labels[c]: values[c] for c in range(1, self.context.n_classes)}

    cdef int score_row(self, double* scores) except -1:
        """The log odds."""
        cdef int32_t c
        self.scorer.hold()
        self.scorer.score()
        for c in range(self.context.n_classes):
            scores[c] = self.scorer.log_odds_of(c)
        return 0

    cdef list explain_row(self, object x):
        self.scorer.hold()
        self.scorer.score()
        return self.scorer.explain(x)

    cdef int check_room(self, Py_ssize_t new_classes, Py_ssize_t new_features) except -1:
        cdef Py_ssize_t n_classes = self.context.n_classes + new_classes
        cdef Py_ssize_t n_features = len(self.features.known) + new_features
        if PAIR_BYTES * n_features * n_classes > self.byte_limit:
            raise ValueError(
                f"{n_features:,} features and {n_classes - 1:,} labels would take more than "
                f"max_bytes={self.byte_limit:.0f}; give words as one text or one bag of counts, "
                "and not as a feature each")
        return 0

    cdef int learn_row(self, int32_t c, double w) except -1:
        cdef list classes = [0]
        for label in self.labels:
            c = self.classes.find(label)
            classes.append(c if c >= 0 else self.classes.add(label))
        for feature in _lesson(self):
            if isinstance(feature, EncodedText):
                (<EncodedText>feature).sample = (<EncodedText>feature).held
        self.scorer.hold()
        for view in self.scorer.held:
            (<View>view).learn(classes, w)
        for c in classes:
            self.classes.weights[c] += w
        self.scorer.shortlist.count(classes)
        self.pairs.add_row(classes, w)
        self.pairs.bound(MOST_PAIRS_BYTES)
        return self.rehearsal.keep(
            tuple([self.classes.labels[c] for c in classes[1:]]), w / self.context.clock.scale)

    cdef int rescale(self, double factor) except -1:
        Engine.rescale(self, factor)
        self.pairs = Pairs().merge(self.pairs, range(self.context.n_classes), factor)
        return self.scorer.reset()

    cdef int drop_class(self, int32_t c) except -1:
        while c == 0 and self.context.n_classes > 1:  # No label is without rows.
            self.drop_class(self.context.n_classes - 1)
        for weights in self.scorer.all_weights() if c else ():
            (<Weights>weights).drop_class(c)
        self.rehearsal.sample.relabel(self.classes.labels[c])
        self.pairs = Pairs().merge(
            self.pairs, [*range(c), -1, *range(c, self.context.n_classes)], 1)
        Engine.drop_class(self, c)
        return self.scorer.reset()

    cdef int merge_extra(self, Engine engine, const int32_t* classes, double factor) except -1:
        cdef MultiLabelEngine other = <MultiLabelEngine?>engine
        cdef list ours = [self.scorer.priors, self.scorer.rivalry] + [
            (<View>view).weights for each in other.features.known
            for view in self.scorer.views_of(self.features.by_name[(<Likelihood>each).name])]
        for weights, theirs in zip(ours, other.scorer.all_weights()):
            (<Weights>weights).merge(theirs, classes, other.context.n_classes)
        self.pairs.merge(other.pairs, [classes[c] for c in range(other.context.n_classes)], factor)
        self.pairs.bound(MOST_PAIRS_BYTES)
        self.is_estimated |= other.is_estimated
        self.scorer.threshold.merge(other.scorer.threshold)
        self.rehearsal.sample.merge(
            other.rehearsal.sample, self.context.clock.rows - other.context.clock.rows)
        self.rehearsal.unfitted += other.rehearsal.sample.serial
        return self.scorer.reset()

    cdef object dump_extra(self):
        return {
            "weights": [(<Weights>weights).dump(self.context.n_classes)
                        for weights in self.scorer.all_weights()],
            "threshold": self.scorer.threshold.dump(),
            "sample": self.rehearsal.sample.dump(),
            "pairs": self.pairs.dump(),
            "estimated": self.is_estimated,
            "turn": self.rehearsal.turn,
            "unfitted": self.rehearsal.unfitted,
        }

    cdef int load_extra(self, object state) except -1:
        require(self.classes.labels[:1] in ([], [EVERY_ROW]), "the rows are not counted")
        for weights, data in zip(self.scorer.all_weights(), state["weights"], strict=True):
            (<Weights>weights).load(data, self.context.n_classes)
        self.scorer.threshold.load(state["threshold"])
        self.pairs.load(state["pairs"], self.context.n_classes)
        self.is_estimated = state["estimated"]
        self.rehearsal.turn, self.rehearsal.unfitted = state["turn"], state["unfitted"]
        require(0 <= self.rehearsal.unfitted < 1e18, "the count of rows is out of range")
        self.rehearsal.sample.load(state["sample"], self.context.clock.rows)
        for row in self.rehearsal.sample.rows:
            require(all([self.classes.find(label) > 0 for label in row.labels]),
                    "a kept row has an unknown label")
            self.rehearsal.hold(row.values)
        return self.scorer.reset()


cdef list _lesson(MultiLabelEngine self):
    """The known features of the row held, with their values as they are learned."""
    cdef Py_ssize_t i
    cdef list features = [<Likelihood>self.features.row[i] for i in range(self.features.row_size)]
    for feature in features:
        if isinstance(feature, Levels):
            (<Levels>feature).keep_to_level()
    return [feature for feature in features if (<Likelihood>feature).known]


cdef int _unlearn(MultiLabelEngine self, tuple labels, const Removal* removal) except -1:
    cdef int32_t c
    cdef list classes = [], features = _lesson(self)
    for feature in features:
        for view in self.scorer.views_of(feature):
            (<View>view).pack()  # Each token then counts once, as when it was learned.
    for label in (*labels, EVERY_ROW):
        if (c := self.classes.find(label)) >= 0:
            classes.append(c)
        elif removal.strict:
            raise ValueError(f"cannot unlearn: the label {shown(label)} was never learned"
                             if label != EVERY_ROW else "cannot unlearn: nothing was learned")
    for c in classes if removal.strict else ():
        try:
            if c == 0 or not self.is_estimated:
                self.check_unlearn_row(c, removal)
        except ValueError as error:
            raise ValueError(str(error).replace(" from ():", ":").replace("the class ()", "it"))
    self.rehearsal.forget(labels)
    for c in classes:
        self.unlearn_row(c, removal)
    self.pairs.add_row(classes, -removal.weight)
    for feature in features:
        cap_labels(feature)
    for c in reversed(range(self.context.n_classes)):
        if self.classes.weights[c] == 0:
            self.drop_class(c)
    self.features.drop_empty()
    return self.scorer.reset()
