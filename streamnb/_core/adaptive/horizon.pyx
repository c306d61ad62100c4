"""Whether the stream drifts, and which weights then suit rows that are yet to come.

Now and then a row is also scored by a stale copy of the live ensemble. If that does much worse,
the stream has drifted, and a frozen model should answer from its recent statistics. It does so with
the steady weights, which are trained on the copy's terms and so lean only on what lasts.
"""
cimport cython
from libc.stdint cimport int64_t

from ..support.values cimport require
from .committee cimport STEADY
from .constants cimport (DRIFT_MARGIN, DRIFT_RATIO, FEWEST_PROBES, HORIZON, LONGEST_PROBE_GAP,
                         MAX_AXES, PROBE_GAP, PROBES_KEPT, USES_PER_COPY)
from .ensemble cimport log_loss
from .fingerprint cimport stir, uniform_of
from .lag cimport lagging_copy


@cython.final
cdef class Horizon:
    def __cinit__(self, Ensemble live not None):
        self.steady = Ensemble(STEADY, live, 0)

    cdef void compare(self, double older, double newer) noexcept:
        """Take the log losses of a model of older rows and one of newer rows, on the latest."""
        self.drifted |= self.probes > FEWEST_PROBES and older > DRIFT_RATIO * newer + DRIFT_MARGIN

    cdef bint is_due(self) noexcept:
        """Whether to probe the next row. A hash chooses, since a fixed step could meet a cycle."""
        cdef double gap = min(PROBE_GAP * max(self.probes / PROBES_KEPT, 1), LONGEST_PROBE_GAP)
        return self.stale is not None and self.age > HORIZON / 8 and (
            uniform_of(stir(stir(1, <int64_t>self.age), 2)) * gap < 1)

    cdef int probe(self, Grid row, int32_t c, double w) except -1:
        """The live ensemble has just weighed this row, and has yet to learn it."""
        self.stale.setting.alpha = self.steady.live.setting.alpha
        self.stale.weigh(row)
        self.probes += 1
        cdef double rate = 1 / min(self.probes, PROBES_KEPT)
        self.fresh_loss += rate * (log_loss(self.steady.live.sums, c) - self.fresh_loss)
        self.stale_loss += rate * (log_loss(self.stale.sums, c) - self.stale_loss)
        self.compare(self.stale_loss, self.fresh_loss)
        self.steady.reweigh(self.stale, row)
        self.steady_loss += rate * (log_loss(self.steady.sums, c) - self.steady_loss)
        return self.steady.train(row, c, w, <int64_t>self.probes)

    cdef int pass_row(self) except -1:
        """Renew the copy in time. Where most rows lack most features, that takes longer."""
        cdef Ensemble live = self.steady.live
        cdef Py_ssize_t n_features = len(live.on_features)
        self.age += 1
        self.values += live.setting.point_size
        if self.age >= HORIZON and self.values > USES_PER_COPY * n_features:
            self.drop_copy()
            if n_features <= MAX_AXES:
                self.stale = lagging_copy(live, None)
        return 0

    cdef void drop_copy(self) noexcept:
        self.stale = None
        self.age = self.values = 0

    cdef int merge(self, Horizon other, Grid places, const int32_t* classes) except -1:
        self.steady.merge(other.steady, places, classes)
        self.probes += other.probes
        if other.probes:
            self.fresh_loss, self.stale_loss = other.fresh_loss, other.stale_loss
            self.steady_loss = other.steady_loss
        self.drifted |= other.drifted
        self.drop_copy()
        return 0

    cdef dict dump(self):
        return {"steady": self.steady.dump(), "drifted": self.drifted,
                "stale": None if self.stale is None else self.stale.dump(),
                "sums": [self.age, self.values, self.probes, self.fresh_loss, self.stale_loss,
                         self.steady_loss]}

    cdef int load(self, dict state) except -1:
        self.steady.load(state["steady"])
        self.drifted = state["drifted"]
        if state["stale"] is not None:
            self.stale = lagging_copy(self.steady.live, {**state["stale"]})
        (self.age, self.values, self.probes, self.fresh_loss, self.stale_loss,
         self.steady_loss) = state["sums"]
        return require(all([0 <= amount < 2**62 for amount in state["sums"]]),
                       "the record of drift is out of range")
