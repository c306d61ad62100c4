"""Renaming, merging and dropping a model's classes."""
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..likelihoods.likelihood cimport Likelihood
from ..support.memory cimport resized
from ..support.values cimport is_number
from .engine cimport Engine
from .features cimport Features

from ..multilabel.sets import label_set


def own_label(Engine engine not None, label):
    """Raise unless the model can be edited, and this could be one of its labels."""
    engine.check_writable()
    if engine._gate is not None:
        with engine._diagnostics.muted():  # A new spelling is what a rename asks for.
            label = engine.own_label(label)
    engine.classes.find(label)
    if engine.tags.multilabel:
        label_set([label])
    if is_number(label) and label in (INFINITY, -INFINITY):
        raise ValueError(f"the label is infinite ({label})")
    return label


def rename(Engine engine not None, old, new):
    """Merged classes take the place of the one that came first."""
    with engine.lock:
        engine.features.begin()
        c, other = engine.classes.find(old), engine.classes.find(new)
        if c >= 0 <= other != c:
            _merge(engine, max(c, other), min(c, other))
            c = min(c, other)
        if c >= 0:
            engine._relabel(engine.classes.labels[c], new)
            del engine.classes.indexes[engine.classes.labels[c]]
            engine.classes.labels[c], engine.classes.indexes[new] = new, c


def drop(Engine engine not None, label):
    """By the name of each feature that keeps something of the class, what that is."""
    cdef Likelihood feature
    cdef dict kept = {}
    with engine.lock:
        engine.features.begin()
        if (c := engine.classes.find(label)) >= 0:
            kept = {feature: feature.kept_of_dropped()
                    for feature in engine.features.known if feature.mass(c)}
            engine.drop_class(c)
            engine.features.drop_empty()
            engine._refit()
    return {feature.name: what for feature, what in kept.items() if what and feature.known}


cdef int _merge(Engine engine, int32_t gone, int32_t kept) except -1:
    """Each likelihood is merged into an empty one, with both classes leading to the same."""
    cdef Features features = engine.features
    cdef Likelihood old, new
    cdef Py_ssize_t c, n = engine.context.n_classes
    if engine.tags.multilabel:
        engine._separate(gone, kept)
    cdef int32_t* classes = <int32_t*>resized(NULL, n, sizeof(int32_t))
    cdef dict merged = {}
    try:
        for c in range(n):
            classes[c] = kept if c == gone else c
        for old in features.known:
            new = merged[old.name] = features.make(old.name, old.kind)
            new.merge(old, classes, 1)
            new.known, new.inferred = True, old.inferred
    finally:
        PyMem_Free(classes)
    for old in features.known:
        old.known = False
    features.known, features.by_name = list(merged.values()), merged
    features.whole = features.whole and merged[None]
    features.generation += 1
    engine._merge_classes(gone, kept)
    engine.classes.weights[kept] += engine.classes.weights[gone]
    engine.drop_class(gone)
    if engine.context.clock.half_life:
        engine.watch()
    engine._refit()
    return 0
