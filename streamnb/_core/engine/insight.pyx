"""Reading a model: explanations, the strongest evidence, and each class as a language model."""
from libc.stdint cimport int32_t

from ..tokens.bag cimport Bag, Token
from .engine cimport Engine
from .features cimport about_feature
from ..tokens.keys cimport key_value
from ..likelihoods.encoded_text cimport EncodedText
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..likelihoods.multinomial cimport multinomial_scores
from ..tokens.postings cimport Posting, Postings, count_in, items_of
from ..likelihoods.phrase cimport Phrase
from ..likelihoods.text_views cimport views_of
from ..likelihoods.token_likelihood cimport Smoothing, TokenLikelihood
from ..support.values cimport shown
from ..tokens.vocabulary cimport Vocabulary


def explain(Engine engine not None, x):
    """Triples (feature, value, {label: score}). A bag's tokens are features, valued by count."""
    x = engine.through(x)
    with engine.lock:
        engine.features.begin()
        engine.features.read(x, False)
        if engine.context.n_classes == 0:
            return []
        parts = engine.explain_row(x)
        if engine.features.whole is not None:
            parts[1:] = _by_token(<TokenLikelihood?>engine.features.whole, parts[1:])
        sources = _word_sources(engine)
        return [(sources.get(name, name), value, dict(zip(engine.classes.labels, scores)))
                for name, value, scores in parts]


cdef dict _word_sources(Engine engine):
    """The words of a column of levels go by that column's name."""
    return {name: source for name, source in engine._sources().items()
            if kind_of(engine, name) == "text"}


cdef list _by_token(TokenLikelihood feature, list parts):
    cdef Py_ssize_t i
    return [(part[1], feature.bag.tokens[i].count if i < feature.bag.size else None, part[2])
            for i, part in enumerate(parts)]


def evidence(Engine engine not None, Py_ssize_t n):
    """For each label, candidates (feature, value, strength) that include its best `n`."""
    cdef Likelihood feature
    with engine.lock:
        found = {label: [] for label in engine.classes.labels}
        if n > 0 and len(found) > 1:
            sources = _word_sources(engine)
            for feature in engine.features.known:
                name = sources.get(feature.name, feature.name)
                for c, value, strength in feature.evidence(n):
                    found[engine.classes.labels[c]].append((name, value, strength))
        return found


def describe(Engine engine not None):
    cdef Likelihood feature
    with engine.lock:
        return [{"name": feature.name, "kind": feature.kind, "size": feature.size()}
                for feature in engine.features.known]


def samples(Engine engine not None):
    """For each encoded feature, a text and the vector that it had."""
    with engine.lock:
        return [(<EncodedText>feature).sample for feature in engine.features.known
                if isinstance(feature, EncodedText) and (<EncodedText>feature).sample]


def kind_of(Engine engine not None, name):
    feature = engine.features.by_name.get(name)
    if feature is None:
        return engine.features.kinds.get(name, engine.features.default)
    return (<Likelihood>feature).kind


def levels(Engine engine not None, name, step):
    cdef Vocabulary words
    cdef Py_ssize_t id
    with engine.lock:
        feature = engine.features.by_name.get(name)
        if not isinstance(feature, TokenLikelihood):
            return []
        words = (<TokenLikelihood>feature).table.vocabulary
        return [key_value(words.keys[id]) for id in range(0, words.size, step)]


def knows(Engine engine not None, name, level=None):
    """Whether it has learned this feature or, if one is given, this level or token of it."""
    cdef Bag bag
    with engine.lock:
        feature = engine.features.by_name.get(name)
        if level is None or not isinstance(feature, TokenLikelihood):
            return level is None and feature is not None
        bag = Bag()
        bag.add(level, 1)
        return (<TokenLikelihood>feature).table.vocabulary.find(&bag.tokens[0]) >= 0


def last_row(Engine engine not None):
    """Of the row just predicted: the known features that it had, and how many tokens, unknown
    tokens, levels and unknown levels were in them."""
    cdef Likelihood feature
    cdef Bag bag
    cdef Py_ssize_t i, kind
    cdef Py_ssize_t[2] held = [0, 0], unknown = [0, 0]
    cdef list names = []
    with engine.lock:
        for i in range(engine.features.row_size):
            feature = <Likelihood>engine.features.row[i]
            if isinstance(feature, TokenLikelihood):
                bag, kind = (<TokenLikelihood>feature).bag, feature.kind == "categorical"
                if bag.size == 0:
                    continue
                held[kind] += bag.size
                unknown[kind] += (<TokenLikelihood>feature).table.vocabulary.look_up(bag)
            names.append(feature.name)
        if sources := engine._sources():
            names = list(dict.fromkeys([sources.get(name, name) for name in names]))
    return names, (held[0], unknown[0], held[1], unknown[1])


def token_weights(Engine engine not None, x):
    """For each token or level of a row, by label: the weight of such rows that its count allows.

    The keys are pairs of a table and a token. A table that may have evicted any is left out.
    """
    cdef TokenLikelihood view
    cdef Postings* postings
    cdef Token token
    cdef Posting item
    cdef Py_ssize_t i
    cdef list views = []
    cdef dict found = {}
    x = engine.through(x)
    with engine.lock:
        engine.features.begin()
        engine.features.read(x, False)
        for i in range(engine.features.row_size):
            views += _holders_of(<Likelihood>engine.features.row[i])
        for view in views:
            view.bag.fold()
            if view.table.look_up(view.bag) and view.table.has_evicted():
                continue
            for token in view.bag.tokens[:view.bag.size]:
                found[view.table, key_value(token.key)] = weights = {}
                if token.id >= 0:
                    postings = &view.table.postings[token.id]
                    for item in items_of(postings)[:postings.size]:
                        weights[engine.classes.labels[item.c]] = (
                            item.count / token.count / engine.context.clock.scale)
    return found


cdef list _holders_of(Likelihood feature):
    """Whose bags have the tokens of the value that it holds."""
    cdef Phrase phrase = feature if isinstance(feature, Phrase) else None
    if phrase is not None and phrase.text is not None and phrase.has_learned:
        is_level = not (phrase.only_words or phrase.table.look_up(phrase.bag))
        return [phrase] * is_level + views_of(phrase.words)
    return views_of(feature) if isinstance(feature, TokenLikelihood) else []


def log_prob(Engine engine not None, text, label, name):
    cdef Smoothing smoothing
    cdef TokenLikelihood feature
    cdef Scores scores
    cdef int32_t c
    with engine.lock:
        c = _known_class(engine, label)
        feature = _word_feature(engine, name)
        try:
            TokenLikelihood.read(feature, text)
        except (TypeError, ValueError) as error:
            raise error if feature.name is None else about_feature(feature.name, error) from None
        feature.prepare(&smoothing)
        scores = Scores(engine.context.n_classes)
        multinomial_scores(feature.table, feature.bag.tokens, feature.bag.size, &smoothing,
                           scores.size, feature.scratch.values, scores.values)
        return scores.values[c]


def word_weights(Engine engine not None, label, name):
    """The vocabulary, and each token's smoothed count in one class."""
    cdef TokenLikelihood feature
    cdef Vocabulary words
    cdef Token token
    cdef int32_t c, i, id
    cdef list tokens = [], weights = []
    with engine.lock:
        c = _known_class(engine, label)
        feature = _word_feature(engine, name)
        words = engine.context.fixed if feature.is_fixed() else feature.table.vocabulary
        for i in range(words.size):
            token = words.token(i)
            id = feature.table.vocabulary.find(&token)
            tokens.append(key_value(token.key))
            weights.append(engine.context.alpha + (
                count_in(&feature.table.postings[id], c) if id >= 0 else 0
            ) / engine.context.clock.scale)
    return tokens, weights


cdef int32_t _known_class(Engine engine, object label) except -1:
    cdef int32_t c = engine.classes.find(label)
    if c < 0:
        raise ValueError(f"the class {shown(label)} was never learned")
    return c


cdef TokenLikelihood _word_feature(Engine engine, object name):
    cdef Likelihood feature
    cdef dict sources = _word_sources(engine)
    cdef dict choices = {sources.get(feature.name, feature.name): feature
                         for feature in engine.features.known if feature.kind in ("text", "counts")}
    if name is None and len(choices) == 1:
        (name,) = choices
    if name in choices:
        return <TokenLikelihood?>choices[name]
    if engine.features.whole is not None:
        raise ValueError("this model reads each row as one bag, so it takes no `feature`")
    if not choices:
        raise ValueError("the model has learned no text or count feature")
    raise ValueError(f"`feature` must be one of the text and count features {shown(list(choices))}"
                     f", got {shown(name)}")
