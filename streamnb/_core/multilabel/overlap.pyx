"""A feature's statistics of the rows that two labels share, where only their weight is known."""
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.gaussian cimport Gaussian
from ..likelihoods.moments cimport clear_moments, scale_moments
from ..likelihoods.text_views cimport TextViews
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..likelihoods.vector cimport Vector
from ..tokens.postings cimport Posting, Postings, count_in, items_of
from ..tokens.table cimport CountTable
from .pairs cimport in_both


cdef int remove_overlap(Likelihood feature, int32_t first, int32_t second,
                        Overlap overlap) except -1:
    """Take from `first` what `second` has of the same rows."""
    cdef Likelihood part
    cdef CountTable table
    cdef Postings* postings
    cdef int32_t id
    cdef double count
    for part in _parts(feature):
        if isinstance(part, TokenLikelihood):
            table = (<TokenLikelihood>part).table
            for id in range(table.vocabulary.size):
                postings = &table.postings[id]
                count = count_in(postings, first)
                table.set_count(id, first, count - in_both(
                    overlap, count, count_in(postings, second), count_in(postings, 0)))
        else:
            count = part.mass(first)
            _lower(part, first, count - in_both(overlap, count, part.mass(second), part.mass(0)))
    return 0


cdef int cap_labels(Likelihood feature) except -1:
    """The value held was unlearned. No label keeps more of it than all rows have."""
    cdef Likelihood part
    cdef TokenLikelihood tokens
    cdef Py_ssize_t i
    cdef int32_t c, id
    for part in _parts(feature):
        if isinstance(part, TokenLikelihood):
            tokens = <TokenLikelihood>part
            for i in range(tokens.bag.size):
                if (id := tokens.table.vocabulary.find(&tokens.bag.tokens[i])) >= 0:
                    _cap_token(tokens.table, id)
        else:
            for c in range(1, part.context.n_classes):
                _lower(part, c, part.mass(0))
    return 0


cdef list _parts(Likelihood feature):
    return [feature, *((<TextViews>feature).views if isinstance(feature, TextViews) else ()),
            *([(<EncodedText>feature).vector] if isinstance(feature, EncodedText) else ())]


cdef int _cap_token(CountTable table, int32_t id) except -1:
    cdef int32_t i
    cdef Posting item
    cdef double total = count_in(&table.postings[id], 0)
    for i in reversed(range(table.postings[id].size)):
        item = items_of(&table.postings[id])[i]
        if item.count > total:
            table.set_count(id, item.c, total)
    if total == 0:
        table.discard(id)
    return 0


cdef int _lower(Likelihood part, int32_t c, double mass) except -1:
    """Give a class of numbers or vectors at most this weight. Its mean and variance stay."""
    if mass >= part.mass(c):
        return 0
    cdef double factor = mass / part.mass(c)
    if isinstance(part, Vector):
        (<Vector>part).groups[c].weight = mass
        (<Vector>part).groups[c].m2 *= factor
    elif factor:
        scale_moments(&(<Gaussian?>part).moments[c], factor)
    else:
        clear_moments(&(<Gaussian?>part).moments[c])
    return 0
