"""What the engine's features have learned, as plain numbers in true weights."""
from ..likelihoods.gaussian cimport Gaussian
from ..likelihoods.moments cimport variance
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..tokens.keys cimport key_value
from ..tokens.postings cimport count_in


def class_moments(Gaussian feature not None):
    """Each class's weight, mean and variance."""
    cdef Py_ssize_t c
    feature.cover(feature.context.n_classes)
    return [(feature.moments[c].weight.high / feature.context.clock.scale,
             feature.moments[c].mean.high,
             variance(&feature.moments[c]) if feature.moments[c].weight.high else 0)
            for c in range(feature.context.n_classes)]


def level_counts(TokenLikelihood feature not None):
    """By level and class."""
    cdef Py_ssize_t id, c
    return {key_value(feature.table.vocabulary.keys[id]): [
                count_in(&feature.table.postings[id], c) / feature.context.clock.scale
                for c in range(feature.context.n_classes)]
            for id in range(feature.table.vocabulary.size)}
