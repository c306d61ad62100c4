"""A model's statistics as a whole: to and from plain data, and merged with another's."""
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t

from .clock cimport Clock, advance, new_epoch
from .engine cimport Engine
from ..likelihoods.likelihood cimport Likelihood
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.memory cimport resized
from ..support.values cimport array_bytes, require, shown, stored_weights
from ..tokens.scanner cimport Scanner


def dump(Engine engine not None):
    cdef Likelihood feature
    with engine.lock:
        return {
            "labels": list(engine.classes.labels),
            "weights": array_bytes(
                engine.classes.weights, engine.context.n_classes, sizeof(double)),
            "rows": engine.context.clock.rows,
            "epoch": engine.context.clock.epoch,
            "features": [
                {"name": feature.name, "kind": feature.kind, "state": feature.dump()}
                for feature in engine.features.known
            ],
            "verbatim": getattr(engine.context.tokenizer, "verbatim", False),
            "extra": engine.dump_extra(),
        }


def load(Engine engine not None, state, *, bint skim=False):
    """Fill an empty model. After an error it must be started again.

    To `skim` is to check everything, but keep little of a large vocabulary.
    """
    with engine.lock:
        engine.context.skims = skim
        require(engine.context.n_classes == 0, "the model is not empty")
        _load_clock(&engine.context.clock, state["rows"], state["epoch"])
        _load_classes(engine, state["labels"], state["weights"])
        _follow_tokens(engine, state.get("verbatim", engine.context.n_classes > 0))
        require(type(state["features"]) is list, "the features are not a list")
        if engine.features.whole is None:
            for entry in state["features"]:
                _load_feature(engine, entry["name"], entry["kind"], entry["state"])
        else:
            (entry,) = state["features"]
            require(entry["kind"] == engine.features.whole.kind, "the bag has the wrong kind")
            engine.features.whole.load(_as_state(entry["state"]))
        engine.load_extra(state["extra"])
        if engine.context.clock.half_life:
            engine.watch()


cdef int _follow_tokens(Engine engine, bint verbatim) except -1:
    """A vocabulary is of use only while texts are split as they were when it was learned."""
    if isinstance(engine.context.tokenizer, Scanner):
        engine.context.tokenizer.verbatim = verbatim
    return 0


cdef dict _as_state(object state):
    require(type(state) is dict, "a feature's state is not a map")
    return state


cdef int _load_clock(Clock* clock, int64_t rows, int64_t epoch) except -1:
    require(0 <= epoch <= rows < (<int64_t>1) << 61, "the row count is out of range")
    clock.epoch = epoch
    if clock.half_life:
        require(not advance(clock, rows), "the epoch is too long for the half-life")
    else:
        require(rows == 0, "a model without a half-life has a running clock")
    return 0


cdef int _load_classes(Engine engine, object labels, object data) except -1:
    cdef Py_ssize_t c
    require(type(labels) is list, "the labels are not a list")
    for label in labels:
        require(engine.classes.find(label) < 0, "a label is repeated")
        engine.classes.check_allowed(label, 0)
        engine.classes.add(label)
    cdef double* weights = stored_weights(data, engine.context.n_classes)
    for c in range(engine.context.n_classes):
        engine.classes.weights[c] = weights[c]
    PyMem_Free(weights)
    for c in range(engine.context.n_classes):
        require(engine.classes.weights[c] > 0, "a class has no weight")
    return 0


cdef int _load_feature(Engine engine, object name, object kind, object state) except -1:
    require(name not in engine.features.by_name, "a feature is repeated")
    require(len(engine.features.known) < engine.context.max_features, "too many features")
    named = engine.features.kinds.get(name, engine.features.default)
    require(kind in engine.features.makers and named in (None, kind), "a feature has a wrong kind")
    cdef Likelihood feature = engine.features.make(name, kind)
    feature.load(_as_state(state))
    return engine.features.add(feature)


def bound(Engine engine not None, Py_ssize_t max_vocabulary):
    """Give every vocabulary another limit, or 0 for none."""
    with engine.lock:
        engine.features.begin()
        engine.context.max_vocabulary = max_vocabulary
        for feature in engine.features.known:
            if isinstance(feature, TokenLikelihood):
                feature.bound()


def merge(Engine engine not None, Engine other not None):
    """Add `other`'s rows after `engine`'s. The two are distinct models with the same options."""
    engine.begin_lesson()
    first, second = sorted((engine.lock, other.lock), key=id)  # One order, so no deadlock.
    with first, second:
        _check_merge(engine, other)
        _merge(engine, other)


cdef int _check_merge(Engine engine, Engine other) except -1:
    cdef Likelihood ours, theirs
    cdef Py_ssize_t new_classes = 0, new = 0
    engine.features.begin()
    for label in other.classes.labels:
        if engine.classes.find(label) < 0:
            engine.classes.check_new(label, new_classes)
            new_classes += 1
    for theirs in other.features.known:
        ours = engine.features.by_name.get(theirs.name)
        if ours is None:
            engine.features.arrivals[theirs.name] = theirs
            new += 1
        elif ours.kind != theirs.kind:
            raise ValueError(f"cannot merge: feature {shown(theirs.name)} is {ours.kind} in "
                             f"this model and {theirs.kind} in the other; train both with its "
                             "kind named")
        else:
            ours.check_merge(theirs)
    if len(engine.features.known) + new > engine.context.max_features:
        raise ValueError("cannot merge: together the models have more features than "
                         f"max_features={engine.context.max_features}")
    return engine.check_room(new_classes, new) if new_classes or new else 0


cdef int _merge(Engine engine, Engine other) except -1:
    cdef Likelihood ours, theirs
    cdef Py_ssize_t c
    cdef Clock* clock = &engine.context.clock
    cdef double factor = 1 / other.context.clock.scale
    engine.features.begin()
    if engine.context.n_classes == 0:
        _follow_tokens(engine, getattr(other.context.tokenizer, "verbatim", False))
    if clock.half_life:
        advance(clock, other.context.clock.rows)
        engine.rescale(new_epoch(clock))
    cdef int32_t* classes = <int32_t*>resized(NULL, other.context.n_classes, sizeof(int32_t))
    try:
        for c, label in enumerate(other.classes.labels):
            classes[c] = engine.classes.find(label)
            if classes[c] < 0:
                classes[c] = engine.classes.add(label)
        for c in range(other.context.n_classes):
            engine.classes.weights[classes[c]] += factor * other.classes.weights[c]
        for theirs in other.features.known:
            ours = engine.features.by_name.get(theirs.name)
            if ours is None:
                ours = engine.features.make(theirs.name, theirs.kind)
                engine.features.add(ours)
            ours.merge(theirs, classes, factor)
        engine.merge_extra(other, classes, factor)
    finally:
        PyMem_Free(classes)
    if clock.half_life:
        engine.watch()
        engine.fade()
        engine.features.drop_empty()
    return 0
