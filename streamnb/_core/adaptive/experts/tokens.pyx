"""Text, counts or a set. Each view of it has a multinomial and a complement term."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport sqrt

from ...likelihoods.likelihood cimport Scores
from ...likelihoods.multinomial cimport complement_scores, multinomial_scores
from ...likelihoods.text_views cimport TextViews
from ...likelihoods.token_likelihood cimport Smoothing, TokenLikelihood
from ...support.memory cimport resized
from ...tokens.bag cimport Token
from ...tokens.keys cimport key_value
from ...tokens.postings cimport Posting, Postings, items_of, position_of, sum_of
from ..constants cimport COMPLEMENT_ALPHA, COMPLEMENT_GAIN, FAMILIAR_PIECES, MULTINOMIAL_ALPHA
from ..expert cimport Expert
from ..mixer cimport Weights

cdef enum:
    MULTINOMIAL, COMPLEMENT, PER_VIEW
    PIECES = 2  # the view of a text whose tokens mean little to a reader


@cython.final
cdef class Tokens(Expert):
    """From the engine's tables."""

    power = 0
    order_free = True

    cdef list views(self):
        if isinstance(self.feature, TextViews):
            return [self.feature, *(<TextViews>self.feature).views]
        return [self.feature]

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef TokenLikelihood view
        cdef Py_ssize_t i
        for i, view in enumerate(self.views()):
            _look_up(view)
            if self.setting.left_out < 0:
                self.write(view, view.bag.tokens, view.bag.size, terms, stride)
            else:
                self.write_without_row(view, terms, stride)
            if i == PIECES and self.setting.for_order_free:
                _discount_chance(view, terms, stride, self.setting.n_classes)
            terms += PER_VIEW
        return 0

    cdef void write(self, TokenLikelihood view, const Token* tokens, Py_ssize_t n, double* terms,
                    Py_ssize_t stride) noexcept:
        """Tokens repeat each other's evidence, so their sum is divided by the row's length."""
        cdef Py_ssize_t c, term, n_classes = self.setting.n_classes
        cdef double* scratch = view.scratch.values
        cdef double* scores = scratch + 2 * n_classes
        cdef double length = _known_length(view)
        cdef double alpha = self.setting.alpha * view.context.clock.scale
        cdef Smoothing smoothing = Smoothing(0, view.table.vocabulary.size, False)
        for term in range(PER_VIEW if length else 0):
            for c in range(n_classes):
                scores[c] = 0
            if term == MULTINOMIAL:
                smoothing.alpha = MULTINOMIAL_ALPHA * alpha
                multinomial_scores(view.table, tokens, n, &smoothing, n_classes, scratch, scores)
            else:
                smoothing.alpha = COMPLEMENT_ALPHA * alpha
                complement_scores(view.table, tokens, n, &smoothing, n_classes, scratch, scores)
            for c in range(n_classes):
                terms[c * stride + term] = scores[c] / length * (
                    COMPLEMENT_GAIN if term == COMPLEMENT else 1)

    cdef int write_without_row(self, TokenLikelihood view, double* terms,
                               Py_ssize_t stride) except -1:
        """Lower the row's own counts for a moment, and put back exactly what was there."""
        cdef Py_ssize_t i, at, n_lowered = 0, c = self.setting.left_out
        cdef double taken, own = self.setting.own(c, view.context.clock.scale)
        cdef double total = view.table.sums[c].total
        cdef Scores before = Scores(view.bag.size)
        cdef Posting** lowered = <Posting**>resized(NULL, view.bag.size, sizeof(Posting*))
        cdef Postings* postings
        cdef Token* token
        for i in range(view.bag.size):
            token = &view.bag.tokens[i]
            if token.id < 0:
                continue
            postings = &view.table.postings[token.id]
            at = position_of(postings, c)
            if at < postings.size and items_of(postings)[at].c == c:
                lowered[n_lowered] = items_of(postings) + at
                before.values[n_lowered] = lowered[n_lowered].count
                taken = min(own * token.count, lowered[n_lowered].count)
                lowered[n_lowered].count -= taken
                view.table.sums[c].total = max(view.table.sums[c].total - taken, 0)
                n_lowered += 1
                if sum_of(postings) <= 1e-9 * taken:  # Only this row had it.
                    token.id, view.bag.stamp = -1, 0
        self.write(view, view.bag.tokens, view.bag.size, terms, stride)
        view.table.sums[c].total = total
        for i in range(n_lowered):
            lowered[i].count = before.values[i]
        PyMem_Free(lowered)
        return 0

    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row):
        """A part per word and known pair."""
        cdef TokenLikelihood view
        cdef Scores block
        cdef Py_ssize_t i, j, n = self.setting.n_classes
        cdef list parts = []
        for i, view in enumerate(self.views()[:PIECES]):
            _look_up(view)
            for j in range(view.bag.size):
                if i == 0 or view.bag.tokens[j].id >= 0:
                    block = Scores(n * stride)
                    self.write(view, &view.bag.tokens[j], 1, block.values + first + PER_VIEW * i,
                               stride)
                    weights.family.finish(block.values, stride, n, 1)
                    parts.append((self.feature.name, key_value(view.bag.tokens[j].key),
                                  weights.scores_of(block.values, stride, 0, stride)))
        return parts


cdef int _look_up(TokenLikelihood view) except -1:
    cdef Smoothing unused
    view.bag.fold()
    return view.prepare(&unused)


cdef void _discount_chance(TokenLikelihood view, double* terms, Py_ssize_t stride,
                           Py_ssize_t n_classes) noexcept:
    """Any two texts share a piece or two, so a few known ones among many say little.

    The live ensemble goes without this, so that stored models answer as they did.
    """
    cdef Py_ssize_t c, term
    cdef double familiar = _known_length(view) ** 2 / (FAMILIAR_PIECES * max(view.bag.size, 1))
    for c in range(n_classes if familiar < 1 else 0):
        for term in range(PER_VIEW):
            terms[c * stride + term] *= familiar * familiar


cdef double _known_length(TokenLikelihood view) noexcept:
    """The Euclidean length of the counts of the known tokens held."""
    cdef Py_ssize_t i
    cdef double squares = 0
    for i in range(view.bag.size):
        if view.bag.tokens[i].id >= 0:
            squares += view.bag.tokens[i].count * view.bag.tokens[i].count
    return sqrt(squares)
