"""Finds a row in the sample by its values, where its fingerprint does not.

A fingerprint changes when the model begins or ceases to derive a feature, and rows that came from
a file have none.
"""
from libc.math cimport NAN

from .codebook cimport Codebook
from .constants cimport MISSING
from .learner cimport Learner
from .sample cimport Sample

import numpy as np

from .row import level_fingerprint


def slots_of(Learner learner not None, dict row not None, Py_ssize_t c, optional):
    """Those of class c whose every value is the row's, with the most alike last.

    They may lack the features named in `optional`.
    """
    cdef Sample sample = learner.statistics.sample
    cdef Py_ssize_t place, slot, alike, n = min(len(learner.places.dense), sample.codes.shape[0])
    cdef double[::1] values = np.full(n, NAN)
    cdef char[::1] needed = np.zeros(n, np.int8)
    cdef list found = []
    for place in range(n):
        name = learner.places.name(place)
        if (value := row.get(name)) is not None:
            needed[place] = name not in optional
            if learner.places.is_level(place):
                values[place] = level_fingerprint(value)
            elif isinstance(value, (int, float)):
                values[place] = value
    cdef set bags = {name for place in range(len(learner.places.bags))
                     if (name := learner.places.name(-1 - place)) in row and name not in optional}
    for slot in range(sample.size):
        if sample.classes[slot] != c or (sample.fingerprints[slot] > 1 and not optional):
            continue
        alike = _compare_columns(sample, learner.statistics.book, slot, values, needed)
        if alike >= 0 and (sample.remainders[slot] or sample.fingerprints[slot]):
            alike = _compare_remainder(sample.remainders[slot] or [], row, bags, alike)
        if alike > 0:
            found.append((alike, slot))
    return [slot for _, slot in sorted(found)]


cdef Py_ssize_t _compare_columns(Sample sample, Codebook book, Py_ssize_t slot, double[::1] values,
                                 char[::1] needed) noexcept:
    """-1 if they differ. Of a row from a file, only the codes can be compared."""
    cdef Py_ssize_t place, alike = 0
    for place in range(values.shape[0]):
        if sample.codes[place, slot] == MISSING:
            if needed[place]:
                return -1
        elif sample.values[place, slot] == values[place]:
            alike += 2
        elif not sample.fingerprints[slot] and values[place] == values[place] and (
                sample.codes[place, slot] == book.code(place, values[place])):
            alike += 1
        else:
            return -1
    return alike


cdef Py_ssize_t _compare_remainder(list kept, dict row, set bags, Py_ssize_t alike) except -2:
    cdef Py_ssize_t i, present = 0
    for i in range(0, len(kept) - 1, 2):
        name, value = kept[i], kept[i + 1]
        value, own = _without_vector(value), _without_vector(row.get(name))
        if type(value) is str or type(value) is type(own):
            if value != own:
                return -1
            alike += 2
        present += name in bags
    return alike if present == len(bags) else -1


cdef inline object _without_vector(object value):
    """An encoded text is kept with its vector."""
    return value[0] if type(value) is tuple and value else value
