"""Tokens and levels as draws from one distribution per class, with additive smoothing.

Only the stored counts are visited. Every other (token, class) pair has a count of zero, so each
class pays for all of those in one term.
"""
from libc.math cimport log

from ..tokens.postings cimport Posting, Postings, items_of, sum_of
from ..support.values cimport is_boolean, shown


cdef inline double _denominator(double total, const Smoothing* smoothing) noexcept:
    return total + smoothing.alpha * smoothing.size


cdef inline void _add_log(double* total, double* product, double count, double factor) noexcept:
    """Add count * log(factor), or leave the factor in a product whose log is added later."""
    cdef double grown = product[0] * factor
    if count == 1 and 1e-250 < grown < 1e250:
        product[0] = grown
    else:
        total[0] += count * log(factor)


cdef void multinomial_scores(CountTable table, const Token* tokens, Py_ssize_t n,
                             const Smoothing* smoothing, Py_ssize_t n_classes, double* scratch,
                             double* scores) noexcept:
    """The sum over tokens of count * log((n_tc + alpha) / (N_c + alpha * V))."""
    cdef Py_ssize_t i, j, c
    cdef Postings* postings
    cdef Posting* items
    cdef double count, denominator, length = 0, alpha = smoothing.alpha
    cdef double* matched = scratch
    cdef double* products = scratch + n_classes
    for c in range(n_classes):
        matched[c], products[c] = 0, 1
    for i in range(n):
        count = tokens[i].count
        if tokens[i].id >= 0:
            postings = &table.postings[tokens[i].id]
            items = items_of(postings)
            for j in range(postings.size):
                c = items[j].c
                _add_log(&scores[c], &products[c], count, items[j].count + alpha)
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
    cdef double length = 0, shared = 0, shared_product = 1, everything = 0
    cdef double* own = scratch  # how a class's sum differs from that of a class with no counts
    cdef double* products = scratch + n_classes
    for c in range(n_classes):
        own[c], products[c] = 0, 1
        everything += table.sums[c].total
    for i in range(n):
        count = tokens[i].count
        if tokens[i].id >= 0:
            postings = &table.postings[tokens[i].id]
            items = items_of(postings)
            total = sum_of(postings)
            in_all = total + alpha
            for j in range(postings.size):
                c = items[j].c
                _add_log(&own[c], &products[c], count, (total - items[j].count + alpha) / in_all)
        elif smoothing.score_unseen:
            in_all = alpha
        else:
            continue
        _add_log(&shared, &shared_product, count, in_all)
        length += count
    if length == 0:
        return
    shared += log(shared_product)
    for c in range(n_classes):
        if products[c] != 1:
            own[c] += log(products[c])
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
