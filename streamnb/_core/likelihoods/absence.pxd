# The sum of log(1 - n / D) over one class's stored counts n, without visiting them.
#
# D changes with every row, so the sum cannot be kept as it is. Counts up to `limit` are kept as
# power sums, which give it through the series of log(1 - x). The few larger counts (at most 24
# times the tokens of an average row) are kept as a histogram.
from libc.math cimport log
from libc.string cimport memmove

from ..support.memory cimport resized

cdef enum:
    POWERS = 14  # with n / D at most 1/8, the rest of the series is below 1e-13 of its sum


cdef struct Bin:
    double count
    double tokens


cdef struct Absence:
    double limit
    double powers[POWERS]  # the sums of (n / limit) ** k, from k = 1
    double small           # how many counts they hold
    Bin* bins              # sorted by count
    Py_ssize_t n_bins
    Py_ssize_t capacity


cdef inline void clear_absence(Absence* absence, double rows) noexcept:
    cdef int k
    for k in range(POWERS):
        absence.powers[k] = 0
    absence.small = absence.n_bins = 0
    absence.limit = rows / 16


cdef inline void _add_powers(Absence* absence, double count, double tokens) noexcept:
    cdef double ratio = count / absence.limit, term = tokens
    cdef int k
    absence.small += tokens
    for k in range(POWERS):
        term *= ratio
        absence.powers[k] = absence.powers[k] + term if absence.small else 0


cdef inline int tally(Absence* absence, double count, double tokens) except -1:
    """Add a token with this count (`tokens` = 1) or take one out (-1)."""
    if count == 0:
        return 0
    if count <= absence.limit:
        _add_powers(absence, count, tokens)
        return 0
    cdef Py_ssize_t middle, at = 0, high = absence.n_bins
    while at < high:
        middle = (at + high) // 2
        if absence.bins[middle].count < count:
            at = middle + 1
        else:
            high = middle
    if at < absence.n_bins and absence.bins[at].count == count:
        absence.bins[at].tokens += tokens
        if absence.bins[at].tokens == 0:
            absence.n_bins -= 1
            memmove(absence.bins + at, absence.bins + at + 1, (absence.n_bins - at) * sizeof(Bin))
        return 0
    if absence.n_bins == absence.capacity:
        absence.bins = <Bin*>resized(absence.bins, 2 * absence.n_bins + 1, sizeof(Bin))
        absence.capacity = 2 * absence.n_bins + 1
    memmove(absence.bins + at + 1, absence.bins + at, (absence.n_bins - at) * sizeof(Bin))
    absence.bins[at] = Bin(count, tokens)
    absence.n_bins += 1
    return 0


cdef inline bint follow_rows(Absence* absence, double rows) noexcept:
    """Keep the limit near 1/16 of the rows, never above 1/8. False if that takes a rebuild."""
    cdef Py_ssize_t k, moved = 0
    cdef double factor = 1, old = absence.limit
    if rows < 8 * old and absence.small:
        return False
    # A short histogram is cheap, and leaving it spares a rebuild if the rows are unlearned again.
    if rows >= 8 * old and (rows <= 24 * old or absence.n_bins <= 24):
        return True
    absence.limit = rows / 16
    if absence.small:
        for k in range(POWERS):
            factor *= old / absence.limit
            absence.powers[k] *= factor
    while moved < absence.n_bins and absence.bins[moved].count <= absence.limit:
        _add_powers(absence, absence.bins[moved].count, absence.bins[moved].tokens)
        moved += 1
    if moved:
        absence.n_bins -= moved
        memmove(absence.bins, absence.bins + moved, absence.n_bins * sizeof(Bin))
    return True


cdef inline double rows_without(double rows, double count) noexcept:
    """A difference that is only rounding is zero."""
    return rows - count if rows - count > 1e-12 * rows else 0


cdef inline double log_absence(const Absence* absence, double rows, double alpha,
                               double* certain) noexcept:
    """With D = rows + alpha. Tokens whose term is log(0) are counted in `certain` instead."""
    cdef double without, total = 0, ratio = absence.limit / (rows + alpha)
    cdef double log_all = log(rows + alpha)
    cdef Py_ssize_t i, k
    for k in range(POWERS, 0, -1):
        total = (total - absence.powers[k - 1] / k) * ratio
    certain[0] = 0
    for i in range(absence.n_bins):
        without = rows_without(rows, absence.bins[i].count) + alpha
        if without:
            total += absence.bins[i].tokens * (log(without) - log_all)
        else:
            certain[0] += absence.bins[i].tokens
    return total
