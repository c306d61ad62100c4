"""The room that a model has for features, and making more."""
from .engine cimport Engine
from ..likelihoods.likelihood cimport Likelihood


def count(Engine engine not None):
    return len(engine.features.known)


def names(Engine engine not None):
    """Those of its features, with the least learned first. One made of another goes with it."""
    cdef Likelihood feature
    cdef dict masses = {}
    cdef double mass
    cdef Py_ssize_t c
    with engine.lock:
        for feature in engine.features.known:
            mass = 0
            for c in range(engine.context.n_classes):
                mass += feature.mass(c)
            masses[feature.name] = mass
    derived = engine._sources()
    return sorted([name for name in masses if name not in derived], key=masses.get)


def unknown(Engine engine not None, dict row not None):
    """The names in a row that are neither learned nor ignored."""
    cdef dict known = engine.features.by_name, kinds = engine.features.kinds
    return [name for name in row if name not in known and kinds.get(name) != "ignore"]


def takes_whole(Engine engine not None, row, Py_ssize_t most):
    """Whether it would have room, and at most so many features, were all of this row's new."""
    if engine.features.whole is not None or type(row) is not dict:
        return True
    cdef Py_ssize_t size = len(<dict>row)
    return len(engine.features.known) + size <= most and _fits(engine, size)


def places(Engine engine not None, Py_ssize_t wanted):
    """How many of so many new features would fit."""
    cdef Py_ssize_t least = 0, middle
    while least < wanted:
        middle = (least + wanted + 1) // 2
        if _fits(engine, middle):
            least = middle
        else:
            wanted = middle - 1
    return least


def limit(Engine engine not None, Py_ssize_t max_features):
    with engine.lock:
        if len(engine.features.known) > max_features:
            raise ValueError(f"the model has {len(engine.features.known)} features, more than "
                             f"max_features={max_features}")
        engine.context.max_features = max_features


def drop(Engine engine not None, dropped):
    """Forget all that was learned of these features."""
    cdef Likelihood feature
    engine.check_writable()
    with engine.lock:
        engine.features.begin()
        dropped = dict.fromkeys(dropped)
        dropped |= {name: None for name, source in engine._sources().items() if source in dropped}
        for name in dropped:
            (<Likelihood?>engine.features.by_name.pop(name)).known = False
        engine.features.known = [feature for feature in engine.features.known if feature.known]
        engine.fading = [feature for feature in engine.fading if feature.known]
        engine.features.generation += 1


cdef bint _fits(Engine engine, Py_ssize_t new_features) except -1:
    """With room to spare for one more class, which the same row may bring."""
    if len(engine.features.known) + new_features > engine.context.max_features:
        return False
    try:
        engine.check_room(1, new_features)
    except ValueError:
        return False
    return True
