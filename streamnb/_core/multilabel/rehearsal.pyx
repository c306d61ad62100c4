"""Training the weights on kept rows, each scored as if it had not been counted.

The rows are drawn at random, so the order in which they came teaches nothing.
"""
cimport cython
from libc.stdint cimport int32_t

from ..adaptive.fingerprint cimport uniform
from ..engine.clock cimport Clock, scale_at
from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood
from .shortlist cimport Shortlist
from .view cimport View

from .sample import Kept, Sample

cdef enum:
    STEPS = 3  # for each row learned
    TO_KEEP = 101
    TO_REHEARSE = 102


@cython.final
cdef class Rehearsal:
    def __cinit__(self, Scorer scorer not None):
        self.scorer = scorer
        self.sample = Sample(scorer.classes.context.clock.half_life)

    cdef int keep(self, tuple labels, double w) except -1:
        """Offer the sample the row just learned, with its true weight. Then no row is held."""
        time = self.scorer.classes.context.clock.rows
        rank = self.sample.rank(uniform(TO_KEEP, self.sample.serial), time)
        if rank is not None:
            values = _packed(self.scorer)
            size = sum([_size(each) for parts in values.values() for each in parts])
            self.sample.add(Kept(rank, self.sample.serial, time, w, size, labels, values))
        self.unfitted += 1
        for _ in range(STEPS):
            self.step()
        return 0

    cdef int forget(self, tuple labels) except -1:
        """Take the row held out of the sample."""
        self.sample.forget(labels, _packed(self.scorer))
        self.unfitted += 1
        return 0

    cdef int step(self) except -1:
        cdef Scorer scorer = self.scorer
        cdef Shortlist shortlist = scorer.shortlist
        cdef Clock* clock = &scorer.classes.context.clock
        cdef list rows = self.sample.rows
        cdef int32_t c
        self.turn += 1
        if not (rows and scorer.classes.labels):
            return 0
        row = rows[<Py_ssize_t>(uniform(TO_REHEARSE, self.turn) * len(rows))]
        cdef double own = row.weight * scale_at(clock, clock.rows - row.time)
        if own == 0:
            return 0
        cdef list classes = [0] + [scorer.classes.indexes[label] for label in row.labels]
        self.hold(row.values)
        shortlist.cover()
        for c in classes:
            shortlist.entries[c].own = own
        try:
            scorer.score()
            scorer.train(len(classes) - 1, _importance(self, row.weight))
        finally:
            for c in classes:
                shortlist.entries[c].own = 0
        return 0

    cdef int finalize(self) except -1:
        """Fit the weights to the counts as they have ended."""
        for _ in range(min(2 * self.unfitted, len(self.sample.rows))):
            self.step()
        self.unfitted = 0
        return 0

    cdef int hold(self, dict values) except -1:
        """Have the scorer hold a kept row, less the features that have gone since."""
        cdef Features features = self.scorer.features
        cdef Likelihood feature
        cdef list packed
        features.begin()
        for name, packed in values.items():
            feature = features.by_name.get(name)
            if feature is not None and packed[:1] == [_form(self.scorer, feature)]:
                for view, part in zip(self.scorer.views_of(feature), packed[1:], strict=True):
                    (<View>view).unpack(part)
                features.hold(feature)
        return self.scorer.hold()


cdef double _importance(Rehearsal self, double w) except -1:
    """A row's weight beside that of a usual one."""
    cdef list rows = self.sample.rows
    cdef Py_ssize_t i, count = 0
    cdef double total = 0, weight
    for i in range(0, len(rows), len(rows) // 16 + 1):
        weight = rows[i].weight
        total, count = total + weight, count + (weight > 0)
    return w * (count + 1) / (total + w)


cdef object _form(Scorer scorer, Likelihood feature):
    """What a kept value must have been read as, to be of use to the feature."""
    size = feature.size() if feature.kind == "vector" else len(scorer.views_of(feature))
    return feature.kind, size


cdef dict _packed(Scorer scorer):
    cdef Py_ssize_t i
    cdef Likelihood feature
    cdef dict values = {}
    for i in range(scorer.features.row_size):
        feature = <Likelihood>scorer.features.row[i]
        if feature.known:
            values[feature.name] = [_form(scorer, feature), *[
                (<View>view).pack() for view in scorer.views_of(feature)]]
    return values


cdef Py_ssize_t _size(object packed) except -1:
    """About the bytes that it takes, with its share of the containers."""
    return 64 + (len(packed) if type(packed) is bytes else
                 64 * len(packed) if type(packed) is list else 0)
