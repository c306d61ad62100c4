# A term is one opinion about a row: a log-likelihood per class. Each feature fills a block of
# TERMS of them, class after class, and so does the row as a whole. Unused terms stay zero.
# Most are first written as some power of a likelihood, since logs are quicker taken together.
from ..likelihoods.moments cimport Moments, deviation, is_constant, pooled, variance

cdef enum:
    LASTING, RECENT, FAST, MEMORIES

# Places in a block. COUNTED takes three, one for each memory.
cdef enum:
    COUNTED = 0     # a number's bin, a level, or for the whole row the class frequencies
    BELL = 3        # numbers
    FAST_BELL = 4
    REPEAT = 5
    PRESENT = 6     # numbers and levels
    PREVIOUS = 3    # the whole row
    NEAR = 4
    WIDE = 5
    MULTINOMIAL = 0  # tokens: these two for words, then for word pairs, then for pieces of words
    COMPLEMENT = 1
    DIRECT = 7      # one value for all classes, so only the per-class weights act on it
    TERMS = 8


cdef struct Setting:
    Py_ssize_t n_classes
    double alpha
    double unit[3]  # by memory, the stored weight of a new row
    const double* class_weights  # of all rows, MEMORIES for each class


cdef inline double leaning(double count, double total, double everything, double unit,
                           const Setting* setting) noexcept:
    """The likelihood of a cell for one class, up to a factor.

    `count` of the class's `total` weight fell in the cell. Three imaginary rows, split among the
    classes as `everything` is, make a thin cell say little instead of favouring rare classes.
    """
    return 1 + count * (everything + 0.5 * unit * setting.n_classes) / (
        3 * setting.alpha * unit * (total + 0.5 * unit))


cdef inline double aged(double weight, double factor) noexcept:
    """A stored weight in a new epoch. What is too light to matter becomes zero."""
    return weight * factor if weight * factor > 1e-40 else 0


cdef inline void bell_terms(const Moments* moments, Py_ssize_t n_classes, double x, double unit,
                            double* terms) noexcept:
    """Write Student's t with 4 degrees of freedom to the power -2, from each class's moments.

    They are shrunk toward those of all classes together: the variance by four imaginary rows
    and the mean by a tenth of that.
    """
    cdef Moments overall = pooled(moments, n_classes)
    if is_constant(&overall) or overall.m2.high <= 1e-200 * overall.weight.high:
        return
    cdef double weight, spread, distance, tail
    cdef double precision = 1 / variance(&overall), central = deviation(x, overall.mean)
    cdef Py_ssize_t c
    for c in range(n_classes):
        weight = moments[c].weight.high
        spread = (moments[c].m2.high * precision + 4 * unit) / (weight + 4 * unit)
        distance = central
        if weight:
            distance = (weight * deviation(x, moments[c].mean) + 0.4 * unit * central) / (
                weight + 0.4 * unit)
        tail = 1 + min(distance * distance * precision / (4 * spread), 1e30)
        terms[c * TERMS] = spread * tail * (tail * tail) * (tail * tail)
