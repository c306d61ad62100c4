"""Each kind of feature as a source of terms: from the engine's likelihood, and from its track."""
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from ..tokens.bag cimport Token
from ..likelihoods.gaussian cimport Gaussian
from ..tokens.keys cimport FLOAT, INTEGER, SHORT, Key, key_value, tag_of
from ..likelihoods.likelihood cimport Scores
from ..likelihoods.multinomial cimport complement_scores, multinomial_scores
from ..tokens.postings cimport count_in
from ..likelihoods.token_likelihood cimport Smoothing, TokenLikelihood
from ..likelihoods.text_views cimport TextViews
from .terms cimport (BELL, COMPLEMENT, COUNTED, LASTING, MULTINOMIAL, TERMS, bell_terms, leaning)
from .tracks cimport LevelTrack, NumberTrack

cdef enum:
    PIECES = 2  # the view of a text whose tokens mean little to a reader


cdef Source new_source(Likelihood feature, dict families):
    cdef Source source
    if isinstance(feature, Gaussian):
        source, family = NumberSource(), "number"
    elif feature.kind == "categorical":
        source, family = LevelSource(), "level"
    else:
        source, family = TokenSource(), "tokens"
    source.feature = feature
    source.weights = Weights(families[family])
    return source


cdef class Source:
    cdef Track new_track(self):
        return Track()

    cdef double value(self) noexcept:
        """The value held, as the number that its track learns."""
        return 0

    cdef bint has_changed(self) noexcept:
        """Whether what is held may differ since the last call, even if `value` does not."""
        return False

    cdef int write_terms(self, Track track, double value, const Setting* setting, double share,
                         double* block) except -1:
        """Fill a zeroed block for the value held. `share` is what one of many features counts."""
        raise NotImplementedError

    cdef list explain(self, object value, const Setting* setting, list scores):
        """Split the feature's scores into pairs of (value or token, scores)."""
        return [(value, scores)]


cdef class NumberSource(Source):
    cdef Track new_track(self):
        return NumberTrack()

    cdef double value(self) noexcept:
        return (<Gaussian>self.feature).x

    cdef int write_terms(self, Track track, double value, const Setting* setting, double share,
                         double* block) except -1:
        cdef Gaussian lasting = <Gaussian>self.feature
        if lasting.n_moments < setting.n_classes:
            lasting.cover(setting.n_classes)
        bell_terms(lasting.moments, setting.n_classes, value, lasting.context.clock.scale,
                   block + BELL)
        track.write_terms(value, setting, block)
        self.weights.family.settle(block, setting.n_classes, share)
        return 0


cdef class LevelSource(Source):
    cdef Track new_track(self):
        return LevelTrack()

    cdef double value(self) noexcept:
        return _fingerprint((<TokenLikelihood>self.feature).bag.tokens[0].key)

    cdef int write_terms(self, Track track, double value, const Setting* setting, double share,
                         double* block) except -1:
        """The engine's table overrules the track at the lasting memory: it knows every level."""
        cdef TokenLikelihood lasting = <TokenLikelihood>self.feature
        cdef Py_ssize_t c
        cdef double count, everything = 0
        track.write_terms(value, setting, block)
        lasting.table.cover(setting.n_classes)
        lasting.table.look_up(lasting.bag)
        cdef int id = lasting.bag.tokens[0].id
        for c in range(setting.n_classes):
            everything += lasting.table.sums[c].total
        for c in range(setting.n_classes):
            count = count_in(&lasting.table.postings[id], c) if id >= 0 else 0
            block[c * TERMS + COUNTED + LASTING] = leaning(
                count, lasting.table.sums[c].total, everything, lasting.context.clock.scale,
                setting)
        self.weights.family.settle(block, setting.n_classes, share)
        return 0


cdef double _fingerprint(Key key) noexcept:
    """52 bits that stand for a level. Unlike its hash, they are the same in every process."""
    cdef uint64_t state = 0
    cdef unsigned char byte
    cdef bytes spelled
    if tag_of(key) <= SHORT:
        state = _stir(_stir(state, key.low), key.high)
    elif tag_of(key) in (INTEGER, FLOAT):
        state = _stir(_stir(state, key.low), tag_of(key))
    else:
        try:
            spelled = str(key_value(key)).encode("utf-8", "replace")
        except Exception:  # An object that cannot be printed still has its lasting counts.
            return 0
        for byte in spelled:
            state = _stir(state, byte)
    return state >> 12


cdef inline uint64_t _stir(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 29


cdef class TokenSource(Source):
    """Text, counts or a set. Each view of it has a multinomial and a complement term."""

    cdef bint has_changed(self) noexcept:
        if not isinstance(self.feature, TextViews):
            return True
        cdef bint changed = (<TextViews>self.feature).changed
        (<TextViews>self.feature).changed = False
        return changed

    cdef list views(self):
        if isinstance(self.feature, TextViews):
            return [self.feature, *(<TextViews>self.feature).views]
        return [self.feature]

    cdef int write_terms(self, Track track, double value, const Setting* setting, double share,
                         double* block) except -1:
        cdef TokenLikelihood view
        cdef Py_ssize_t i
        cdef double length
        for i, view in enumerate(self.views()):
            length = _prepare(view)
            _write_tokens(view, view.bag.tokens, view.bag.size, length, setting, block + 2 * i)
        self.weights.family.settle(block, setting.n_classes, 1)
        return 0

    cdef list explain(self, object value, const Setting* setting, list scores):
        """A part per word and pair, and one valued None for the pieces and for any clipping."""
        cdef TokenLikelihood view
        cdef Scores block, own
        cdef Py_ssize_t i, j, c, n = setting.n_classes
        cdef double length
        cdef list parts = []
        for i, view in enumerate(self.views()[:PIECES]):
            length = _prepare(view)
            for j in range(view.bag.size):
                if i and view.bag.tokens[j].id < 0:
                    continue
                block, own = Scores(n * TERMS), Scores(n)
                _write_tokens(view, &view.bag.tokens[j], 1, length, setting, block.values + 2 * i)
                self.weights.family.settle(block.values, n, 1)
                self.weights.add_scores(block.values, own.values)
                parts.append((key_value(view.bag.tokens[j].key), own.to_list()))
                scores = [scores[c] - own.values[c] for c in range(n)]
        if max(map(abs, scores)) > 1e-12:
            parts.append((None, scores))
        return parts


cdef double _prepare(TokenLikelihood view) except -1:
    """Look up the tokens held, and return the Euclidean length of the known ones' counts."""
    cdef Smoothing unused
    cdef Py_ssize_t i
    cdef double squares = 0
    view.bag.fold()
    view.prepare(&unused)
    for i in range(view.bag.size):
        if view.bag.tokens[i].id >= 0:
            squares += view.bag.tokens[i].count * view.bag.tokens[i].count
    return sqrt(squares)


cdef void _write_tokens(TokenLikelihood view, const Token* tokens, Py_ssize_t n, double length,
                        const Setting* setting, double* terms) noexcept:
    """Tokens repeat each other's evidence, so their sum is divided by the row's length."""
    cdef Py_ssize_t c, term, n_classes = setting.n_classes
    cdef double* scratch = view.scratch.values
    cdef double* scores = scratch + 2 * n_classes
    cdef Smoothing smoothing = Smoothing(0, view.table.vocabulary.size, False)
    for term in range(2 if length else 0):
        for c in range(n_classes):
            scores[c] = 0
        smoothing.alpha = setting.alpha * view.context.clock.scale
        if term == MULTINOMIAL:
            smoothing.alpha *= 0.1
            multinomial_scores(view.table, tokens, n, &smoothing, n_classes, scratch, scores)
        else:
            smoothing.alpha *= 0.5
            complement_scores(view.table, tokens, n, &smoothing, n_classes, scratch, scores)
        for c in range(n_classes):
            # Complement scores differ less from class to class.
            terms[c * TERMS + term] = scores[c] / length * (2 if term == COMPLEMENT else 1)
