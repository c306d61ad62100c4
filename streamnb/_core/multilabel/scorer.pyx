"""A row's log odds for each label: a weighted sum of terms, less what its rivals take."""
cimport cython
from libc.math cimport INFINITY, exp, log, sqrt
from libc.string cimport memset

from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.gaussian cimport Gaussian
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.vector cimport Vector
from .view cimport MOST_TERMS, View

from .numbers import NumberView
from .tokens import TokenView
from .vectors import VectorView

cdef double MISSED = 0.25  # of a label's rows that it is taken not to be on the shortlist for


@cython.final
cdef class Scorer:
    def __cinit__(self, Classes classes not None, Features features not None):
        self.classes, self.features, self.views = classes, features, {}
        self.priors, self.rivalry = Weights(0, 2.3), Weights(-0.3)
        self.shortlist, self.threshold, self.terms = Shortlist(classes), Threshold(), Scores(0)

    cdef list views_of(self, Likelihood feature):
        if self.generation != self.features.generation:
            self.generation = self.features.generation
            self.views = {key: self.views[key] for key in self.views if (<Likelihood>key).known}
        views = self.views.get(feature)
        if views is None:
            views = self.views[feature] = _new_views(feature)
        return views

    cdef list all_weights(self):
        """In the order in which they are stored."""
        return [self.priors, self.rivalry] + [
            (<View>view).weights for each in self.features.known for view in self.views_of(each)]

    cdef int follow_features(self) except -1:
        """Each likelihood has been replaced by another of its name, which takes its weights."""
        cdef Likelihood feature
        cdef dict former = {(feature.name, feature.kind): self.views[feature]
                            for feature in self.views}
        for feature in self.features.known:
            olds = former.get((feature.name, feature.kind), ())
            for view, old in zip(self.views_of(feature), olds):
                (<View>view).weights = (<View>old).weights
        return 0

    cdef int reset(self) except -1:
        """The statistics have changed otherwise than by learning a row."""
        for views in self.views.values():
            for view in views:
                (<View>view).reset()
        return self.shortlist.recount()

    cdef int hold(self) except -1:
        """Take the views of the row that `features` holds."""
        cdef Py_ssize_t i
        self.held = []
        # Features outlast the last class for a while, if that has faded.
        for i in range(self.features.row_size if self.classes.labels else 0):
            if (<Likelihood>self.features.row[i]).known:
                for view in self.views_of(<Likelihood>self.features.row[i]):
                    if not (<View>view).is_blank():
                        self.held.append(view)
        return 0

    cdef int score(self) except -1:
        cdef Shortlist shortlist = self.shortlist
        cdef View view
        cdef Py_ssize_t i, k, n_classes = self.classes.context.n_classes
        cdef double share, scale = 1 / sqrt(max(len(self.held), 1))
        if shortlist.begin():
            for is_dense in range(2):
                for view in self.held:
                    if view.is_dense == is_dense:
                        view.vote(shortlist)
                shortlist.elect()
        cdef Py_ssize_t n = shortlist.size
        for k in range(n):
            share = shortlist.share_of(shortlist.classes[k])
            self.prior_terms[2 * k], self.prior_terms[2 * k + 1] = 1, 0.3 * log(share / (1 - share))
            self.log_odds[k] = 0
        self.priors.cover(n_classes)
        self.priors.add_scores(shortlist, self.prior_terms, self.log_odds)
        if self.terms.size < len(self.held) * n * MOST_TERMS:
            self.terms = Scores(2 * len(self.held) * n * MOST_TERMS)
        cdef double* terms = self.terms.values
        for view in self.held:
            memset(terms, 0, n * view.weights.width * sizeof(double))
            view.write(shortlist, terms)
            for i in range(n * view.weights.width):
                terms[i] *= scale
            view.weights.cover(n_classes)
            view.weights.add_scores(shortlist, terms, self.log_odds)
            terms += n * view.weights.width
        self.rivalry.cover(n_classes)
        _compete(self)
        return 0

    cdef double log_odds_of(self, int32_t c) noexcept:
        """A label that is not on the shortlist has its prior, but stays below those that are."""
        cdef int32_t place = self.shortlist.entries[c].place
        if place:
            return self.log_odds[place - 1]
        return -log(1 / (MISSED * self.shortlist.share_of(c)) + self.longest_odds)

    cdef int train(self, Py_ssize_t n_labels, double w) except -1:
        """Take a step on the row just scored, which was left out and has so many labels."""
        cdef Shortlist shortlist = self.shortlist
        cdef Py_ssize_t k, n = shortlist.size
        cdef double[LONGEST] errors
        cdef double probability, through_rivals = 0
        cdef bint applies
        cdef View view
        self.threshold.begin_row(n_labels, w)
        for k in range(n):
            probability = 1 / (1 + exp(-self.log_odds[k]))
            applies = shortlist.entries[shortlist.classes[k]].own > 0
            self.threshold.add(probability, applies, w)
            errors[k] = w * (probability - applies)
            through_rivals += errors[k] * self.rivalry.weight(shortlist, k, 0)
        self.threshold.choose()
        self.rivalry.train(shortlist, self.rival_terms, errors)
        for k in range(n):
            errors[k] += through_rivals * self.shares[k]
        self.priors.train(shortlist, self.prior_terms, errors)
        cdef double* terms = self.terms.values
        for view in self.held:
            view.weights.train(shortlist, terms, errors)
            terms += n * view.weights.width
        return 0

    cdef list explain(self, object x):
        """Triples (feature, value, scores by class) for the row just scored; the prior first."""
        cdef Shortlist shortlist = self.shortlist
        cdef Py_ssize_t i, k, n_classes = self.classes.context.n_classes
        cdef Likelihood feature
        cdef View view
        cdef Scores terms, scores
        cdef dict parts = {}
        for i in range(self.features.row_size):
            feature = <Likelihood>self.features.row[i]
            for view in self.views_of(feature):
                for value, terms in view.explain(shortlist, x[feature.name]):
                    scores = parts.setdefault((feature.name, value), Scores(shortlist.size))
                    for k in range(terms.size):
                        terms.values[k] /= sqrt(len(self.held))
                    view.weights.add_scores(
                        shortlist, terms.values, scores.values)
        scores = parts["other labels", None] = Scores(shortlist.size)
        self.rivalry.add_scores(shortlist, self.rival_terms, scores.values)
        cdef list by_class, prior = [self.log_odds_of(k) for k in range(n_classes)]
        cdef list found = [("prior", None, prior)]
        for (name, value), scores in parts.items():
            by_class = [0.0] * n_classes
            for k in range(shortlist.size):
                by_class[shortlist.classes[k]] = scores.values[k]
                prior[shortlist.classes[k]] -= scores.values[k]
            found.append((name, value, by_class))
        return found


cdef void _compete(Scorer self) noexcept:
    """Add each label's weight of the log of 1 plus the summed odds of all."""
    cdef Py_ssize_t k, n = self.shortlist.size
    cdef double top = 0, total
    for k in range(n):
        top = max(top, self.log_odds[k])
    total = exp(-top)
    for k in range(n):
        self.shares[k] = exp(self.log_odds[k] - top)
        total += self.shares[k]
    top += log(total)
    for k in range(n):
        self.shares[k] /= total
        self.rival_terms[k] = top
    self.rivalry.add_scores(self.shortlist, self.rival_terms, self.log_odds)
    cdef double lowest = INFINITY
    for k in range(n):
        lowest = min(lowest, self.log_odds[k])
    self.longest_odds = exp(min(-lowest, 700))


cdef list _new_views(Likelihood feature):
    if isinstance(feature, Gaussian):
        return [NumberView(feature)]
    if isinstance(feature, Vector):
        return [VectorView(feature)]
    tables = [feature, *((<TextViews>feature).views if isinstance(feature, TextViews) else ())]
    views = list(map(TokenView, tables))
    if len(tables) >= 3:  # The last are words, their pairs and their pieces.
        views[len(tables) - 1] = TokenView(tables[len(tables) - 1], tables[len(tables) - 3])
    if isinstance(feature, EncodedText):
        views.append(VectorView((<EncodedText>feature).vector))
    return views
