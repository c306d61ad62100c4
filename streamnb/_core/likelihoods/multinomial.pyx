"""Tokens and levels as draws from one distribution per class, with additive smoothing.

Only the stored counts are visited. Every other (token, class) pair has a count of zero, so each
class pays for all of those in one term.
"""
from libc.math cimport log

from ..tokens.postings cimport Posting, Postings, items_of, sum_of
from ..support.values cimport is_boolean, shown


cdef inline double _denominator(double total, const Smoothing* smoothing) noexcept:
    return total + smoothing.alpha * smoothing.size


cdef void multinomial_scores(CountTable table, const Token* tokens, Py_ssize_t n,
                             const Smoothing* smoothing, Py_ssize_t n_classes, double* scratch,
                             double* scores) noexcept:
    """The sum over tokens of count * log((n_tc + alpha) / (N_c + alpha * V))."""
    cdef Py_ssize_t i, j, c
    cdef Postings* postings
    cdef Posting* items
    cdef double count, product, denominator, length = 0, alpha = smoothing.alpha
    cdef double* matched = scratch
    cdef double* products = scratch + n_classes  # of factors that will share one log
    for c in range(n_classes):
        matched[c], products[c] = 0, 1
    for i in range(n):
        count = tokens[i].count
        if tokens[i].id >= 0:
            postings = &table.postings[tokens[i].id]
            items = items_of(postings)
            for j in range(postings.size):
                c = items[j].c
                product = products[c] * (items[j].count + alpha)
                if count == 1 and 1e-250 < product < 1e250:
                    products[c] = product
                else:
                    scores[c] += count * log(items[j].count + alpha)
                matched[c] += count
        elif not smoothing.score_unseen:
            continue
        length += count
    if length == 0:
        return
    cdef double log_alpha = log(alpha)
    for c in range(n_classes):
        if products[c] != 1:
            scores[c] += log(products[c])
        denominator = _denominator(table.sums[c].total, smoothing)
        if denominator == 0:  # A class without counts is uniform, however small alpha gets.
            scores[c] -= length * log(smoothing.size)
            continue
        scores[c] -= length * log(denominator)
        if matched[c] < length:
            scores[c] += (length - matched[c]) * log_alpha


cdef void complement_scores(CountTable table, const Token* tokens, Py_ssize_t n,
                            const Smoothing* smoothing, Py_ssize_t n_classes, double* scratch,
                            double* scores) noexcept:
    """Minus the sum of count * log((m_tc + alpha) / (M_c + alpha * V)), over the other classes."""
    cdef Py_ssize_t i, j, c
    cdef Postings* postings
    cdef Posting* items
    cdef double count, total, in_all, denominator, alpha = smoothing.alpha
    cdef double length = 0, shared = 0, everything = 0
    cdef double* own = scratch  # how a class's sum differs from that of a class with no counts
    for c in range(n_classes):
        own[c] = 0
        everything += table.sums[c].total
    for i in range(n):
        count = tokens[i].count
        if tokens[i].id >= 0:
            postings = &table.postings[tokens[i].id]
            items = items_of(postings)
            total = sum_of(postings)
            in_all = log(total + alpha)
            for j in range(postings.size):
                own[items[j].c] += count * (log(total - items[j].count + alpha) - in_all)
        elif smoothing.score_unseen:
            in_all = log(alpha)
        else:
            continue
        shared += count * in_all
        length += count
    if length == 0:
        return
    for c in range(n_classes):
        denominator = _denominator(everything - table.sums[c].total, smoothing)
        if denominator == 0:
            scores[c] += length * log(smoothing.size)
        else:
            scores[c] += length * log(denominator) - (shared + own[c])


cdef class Multinomial(TokenLikelihood):
    """Takes text, tokens or counts."""

    cdef int score_tokens(self, const Token* tokens, Py_ssize_t n, const Smoothing* smoothing,
                          double* scores) except -1:
        multinomial_scores(self.table, tokens, n, smoothing, self.context.n_classes,
                           self.scratch.values, scores)
        return 0


cdef class Complement(TokenLikelihood):
    cdef int score_tokens(self, const Token* tokens, Py_ssize_t n, const Smoothing* smoothing,
                          double* scores) except -1:
        complement_scores(self.table, tokens, n, smoothing, self.context.n_classes,
                          self.scratch.values, scores)
        return 0


cdef class Counts(Multinomial):
    cdef int read(self, object value) except -1:
        if isinstance(value, str):
            raise TypeError(f"expected tokens or their counts, got the text {shown(value)}; "
                            "name the kind 'text' to have it tokenised")
        return Multinomial.read(self, value)


cdef class Text(Multinomial):
    cdef int read(self, object value) except -1:
        if not isinstance(value, str):
            raise TypeError(f"expected text, got {shown(value)} ({type(value).__name__})")
        return Multinomial.read(self, value)


cdef class Categorical(Multinomial):
    """A level is a text of exactly one token."""

    cdef int read(self, object value) except -1:
        if self.inferred and not (isinstance(value, str) or is_boolean(value)):
            raise TypeError(
                f"expected a string or a bool as before, got {shown(value)} "
                f"({type(value).__name__}); name the kind 'categorical' to allow any level")
        self.bag.clear()
        return self.bag.add(value, 1)

    cdef bint is_fixed(self) noexcept:
        return False
