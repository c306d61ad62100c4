"""Terms from the engine's own tables: of a text, counts or a set, and of a rare level."""
from libc.math cimport M_LN2, sqrt

from ..likelihoods.text_views cimport views_of
from ..likelihoods.token_likelihood cimport Smoothing
from ..support.simd cimport exponent_of, mantissa_of, vectorised
from ..tokens.bag cimport Token
from ..tokens.keys cimport tag_of
from ..tokens.postings cimport Posting, items_of
from .constants cimport CLASS_PRIOR, LANES
from .counts cimport cell_factor
from .floats cimport log_of

cdef extern from *:
    const double MULTINOMIAL_ALPHA "0.08"  # smoothing of a token's count in a class
    const double COMPLEMENT_ALPHA "0.5"   # and in the other classes
    const double COMPLEMENT_GAIN "2.0"    # complement scores differ less from class to class
    const double FAMILIAR "0.97"          # of the usual share of known pieces, it counts fully


cdef double write_views(TokenLikelihood feature, Py_ssize_t view, Py_ssize_t only, double usual,
                        const Reading* reading, float* terms) except -1:
    """Of all views if `view` is -1, or else of the token at `only` in that one.

    Any two texts share some pieces and short words, so a text says little if fewer of its pieces
    are known than is `usual`. Return their share.
    """
    cdef Py_ssize_t i, c
    cdef list views = views_of(feature)
    cdef double known, pieces = 1
    for i in reversed(range(len(views))):
        if view in (-1, i) or i == PIECES:
            known = _write_view(views[i], only if view in (-1, i) else -2, reading,
                                terms + PER_VIEW * i)
            pieces = min(known, 1) if i == PIECES else pieces
    cdef double familiar = pieces / (FAMILIAR * usual) if usual else 1
    for c in range(reading.n_classes if familiar < 1 else 0):
        for i in range(PER_VIEW * len(views)):
            terms[c * LANES + i] *= familiar * (familiar if i >= PER_VIEW * PIECES else 1)
    return pieces


cdef double _write_view(TokenLikelihood view, Py_ssize_t only, const Reading* reading,
                        float* terms) except -1:
    """A multinomial and a complement lane. Return the share of the tokens that are known.

    Tokens repeat each other's evidence, so their sum is divided by the row's length. Only the
    stored counts are visited, each as a factor in a product whose log is taken now and then.
    """
    cdef Py_ssize_t i, j, c, size, known = 0, left_out = reading.own.c, n = reading.n_classes
    cdef const double* scales = reading.scales
    cdef double* logs = reading.scratch  # multinomial and complement in turn
    cdef double* products = logs + 2 * n
    cdef double* counts = logs + 4 * n
    cdef double alpha = MULTINOMIAL_ALPHA * reading.alpha, beta = COMPLEMENT_ALPHA * reading.alpha
    cdef double total, own, per_total, growth, length = 0, squares = 0, own_length = 0, grown = 1
    cdef double count, per_alpha = 1 / alpha
    cdef double* pair
    cdef const Posting* items
    cdef const Token* token
    cdef Smoothing unused
    view.bag.fold()
    view.prepare(&unused)
    for c in range(2 * n):
        logs[c], products[c] = 0, 1
    for i in range(view.bag.size):
        token = &view.bag.tokens[i]
        if token.id < 0:
            continue
        items, size = items_of(&view.table.postings[token.id]), view.table.postings[token.id].size
        total, own = 0, reading.own.weight * token.count
        for j in range(size):
            count = items[j].count * scales[items[j].c]
            if items[j].c == left_out:
                own_length += min(own, count)
                count = max(count - own, 0)
            counts[j], total = count, total + count
        if total <= 1e-6 * own:  # Only this row had it.
            continue
        # A piece of a large script is seldom known by chance.
        known += 4 if tag_of(token.key) >= 6 else 1
        squares += token.count * token.count
        if only not in (-1, i):
            continue
        length, per_total, growth = length + token.count, 1 / (total + beta), 1 + total * per_alpha
        if grown * growth > 1e250:
            _take_logs(logs, products, 2 * n)
            grown = 1
        grown *= growth
        if token.count == 1:
            for j in range(size):
                pair, count = products + 2 * items[j].c, counts[j]
                pair[0], pair[1] = (pair[0] * (1 + count * per_alpha),
                                    pair[1] * ((total - count + beta) * per_total))
            continue
        for j in range(size):
            pair, count = logs + 2 * items[j].c, counts[j]
            pair[0] += token.count * _log(1 + count * per_alpha)
            pair[1] += token.count * _log((total - count + beta) * per_total)
    cdef double share = <double>known / max(view.bag.size, 1)
    if length == 0 or squares < 1e-200:
        return share
    _take_logs(logs, products, 2 * n)
    total, size = 0, view.table.vocabulary.size
    for c in range(n):
        counts[c] = max(view.table.sums[c].total * scales[c] - own_length * (c == left_out), 0)
        total += counts[c]
    _normalise(logs, counts, length, total, alpha * size, beta * size, n)
    cdef double gain = 1 / sqrt(squares)
    for c in range(n):
        terms[c * LANES] = min(max((logs[2 * c] - logs[0]) * gain, -1e30), 1e30)
        terms[c * LANES + 1] = min(max(
            (logs[2 * c + 1] - logs[1]) * gain * COMPLEMENT_GAIN, -1e30), 1e30)
    return share


cdef inline double _log(double x) noexcept:
    """To 1e-6, with no call in it."""
    return log_of(mantissa_of(x)) + exponent_of(x) * M_LN2


cdef vectorised _take_logs(double* logs, double* products, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        logs[i] += _log(products[i])
        products[i] = 1


cdef vectorised _normalise(double* logs, const double* lengths, double length, double total,
                           double alphas, double betas, Py_ssize_t n) noexcept:
    """Divide by each class's tokens, and by all others'."""
    cdef Py_ssize_t c
    for c in range(n):
        logs[2 * c] -= length * _log(lengths[c] + alphas)
        logs[2 * c + 1] = length * _log(max(total - lengths[c], 0) + betas) - logs[2 * c + 1]


cdef int write_level(TokenLikelihood feature, const Reading* reading, float* terms) except -2:
    """One lane, as in `Counts.write_cells`. With no `terms`, only whether the level is known."""
    cdef Py_ssize_t i, c
    cdef double own, everything = 0
    feature.table.cover(reading.n_classes)
    feature.table.look_up(feature.bag)
    cdef int id = feature.bag.tokens[0].id
    if id < 0 or terms == NULL:
        return id >= 0
    for c in range(reading.n_classes):
        everything += feature.table.sums[c].total * reading.scales[c]
        terms[c * LANES] = 0
    cdef double factor = cell_factor(everything, reading.n_classes, reading.alpha)
    cdef const Posting* items = items_of(&feature.table.postings[id])
    for i in range(feature.table.postings[id].size):
        c = items[i].c
        own = reading.own.weight * (c == reading.own.c)
        terms[c * LANES] = factor * max(items[i].count * reading.scales[c] - own, 0) / (
            CLASS_PRIOR + max(feature.table.sums[c].total * reading.scales[c] - own, 0))
    return True
