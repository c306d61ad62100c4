# From one row's scores to its best class and its probabilities. There is at least one class.
from libc.math cimport INFINITY, exp, fabs
from libc.stdint cimport int32_t

from .classes cimport Classes


cdef inline int32_t first_best(const double* scores, Py_ssize_t n) noexcept:
    cdef int32_t c, best = 0
    for c in range(1, n):
        if scores[c] > scores[best]:
            best = c
    return best


cdef inline int32_t likeliest(Classes classes, double* scores) noexcept:
    """Return the best class. If the evidence rules out every class, the scores become the prior."""
    cdef int32_t c, best = first_best(scores, classes.context.n_classes)
    if scores[best] == -INFINITY:
        classes.log_priors(scores)
        best = first_best(scores, classes.context.n_classes)
    for c in range(best):  # The order of a sum must not break a tie.
        if scores[best] - scores[c] <= min(1e-14 * fabs(scores[best]), 1e-11):
            scores[c] = scores[best]
            return c
    return best


cdef inline double to_odds(double* scores, Py_ssize_t n) noexcept:
    """Each class's odds against the best. Return their sum."""
    cdef Py_ssize_t c
    cdef double total = 0, top = scores[first_best(scores, n)]
    for c in range(n):
        scores[c] = 1 if scores[c] == top else exp(scores[c] - top)  # `top` may be infinite
        total += scores[c]
    return total


cdef inline void to_shares(double* odds, Py_ssize_t n, double total) noexcept:
    cdef Py_ssize_t c
    for c in range(n):
        odds[c] /= total


cdef inline void to_probabilities(double* scores, Py_ssize_t n) noexcept:
    to_shares(scores, n, to_odds(scores, n))


cdef inline int32_t by_threshold(const double* probabilities, Py_ssize_t n, int32_t positive,
                                 double threshold) noexcept:
    """`positive` if it reaches the threshold, else the likeliest other class. -1 is no class."""
    cdef int32_t c, best = -1
    if positive >= 0 and probabilities[positive] >= threshold:
        return positive
    for c in range(n):
        if c != positive and (best < 0 or probabilities[c] > probabilities[best]):
            best = c
    return best


cdef inline int32_t decided(Classes classes, const double* probabilities, int32_t best) except -2:
    """The class to predict, where `best` is the likeliest."""
    if classes.positive is None:
        return best
    return by_threshold(probabilities, classes.context.n_classes,
                        classes.find(classes.positive), classes.threshold)
