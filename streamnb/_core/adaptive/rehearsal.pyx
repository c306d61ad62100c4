"""The order-free ensemble, whose weights are trained on rows drawn from the reservoir.

Each such row is scored with its own part in the statistics left out. While nobody needs the
ensemble, the rehearsals are only owed, so that a stream in its natural order pays little for it.
"""
cimport cython
from libc.math cimport exp2, log
from libc.stdint cimport uint64_t

from ..likelihoods.likelihood cimport Scores
from ..support.values cimport require
from .committee cimport ORDER_FREE
from .constants cimport (CLASS_PRIOR, FEW_ROWS, HEAVIEST_STEP, LATEST_ROWS, MOST_OWED, REHEARSALS,
                         TURNOVER)
from .ensemble cimport log_loss
from .expert cimport FAST, LASTING, Setting
from .reservoir cimport new_example
from .sources cimport Source, place_in, value_in


@cython.final
cdef class Rehearsal:
    def __cinit__(self, Sources sources not None, Classes classes not None, Ensemble live not None):
        self.sources, self.classes = sources, classes
        self.reservoir = Reservoir(classes.context.clock.half_life)
        self.ensemble = Ensemble(ORDER_FREE, live, 0)

    cdef int offer(self, int32_t c, double w) except -1:
        """The row held, which everything else has learned."""
        cdef double now = _now(self)
        cdef double key = self.reservoir.next_key(c, w, now)
        if not self.reservoir.takes(c, key):
            return 0
        cdef Example example = new_example(self.sources.row.copy(), _kept(self), c, w, now, key)
        self.reservoir.add(example)
        self.teach(example)
        while (example := self.reservoir.surplus(c)) is not None:
            self.evict(example)
        self.changes += 1
        self.owed = min(self.owed + REHEARSALS, MOST_OWED * self.reservoir.count)
        return 0

    cdef int withdraw(self, int32_t c) except -1:
        """The row held, which is being unlearned."""
        cdef Example example = self.reservoir.find(self.sources.row, _kept(self), c)
        return 0 if example is None else self.evict(example)

    cdef int teach(self, Example example) except -1:
        if self.active:
            self.ensemble.setting.slot = example.slot
            self.ensemble.learn(example.row, example.c, 1, False)
            self.ensemble.setting.slot = -1
        return 0

    cdef int evict(self, Example example) except -1:
        if self.active:
            self.ensemble.setting.slot = example.slot
            self.ensemble.unlearn(example.row, example.c, 1, 0)
            self.ensemble.setting.slot = -1
        return self.reservoir.remove(example)

    cdef int prepare(self, double most) except -1:
        """Make the ensemble ready to answer, with up to `most` of the rehearsals that are owed."""
        cdef list slots = self.reservoir.slots
        if not self.active or self.changes > TURNOVER * self.reservoir.count:
            self.restart(True)
        while min(self.owed, most, self.reservoir.count) >= 1 and len(self.classes.labels) > 1:
            self.turn += 1
            # Multiples of the golden ratio visit all slots evenly, and no two neighbours in turn.
            example = slots[(<uint64_t>self.turn * 0x9E3779B97F4A7C15ULL >> 32) * len(slots) >> 32]
            if example is not None:
                self.rehearse(example, True)
                self.owed -= 1
                most -= 1
        return 0

    cdef int restart(self, bint active) except -1:
        """Let the ensemble learn the reservoir anew, or else give up the memory that it takes."""
        cdef Example example
        cdef list examples = self.reservoir.examples() if active else []
        self.ensemble.restart([example.row for example in examples])
        self.active, self.changes = active, 0
        for example in examples:
            self.teach(example)
        return 0

    cdef double rehearse(self, Example example, bint train) except -1:
        """Score a row as if it had not been learned. Unless it trains, return its log loss."""
        cdef Py_ssize_t i
        cdef Setting own = self.ensemble.setting, borrowed = self.ensemble.live.setting
        cdef double half_life = self.reservoir.half_life, weight = example.weight
        if half_life:
            weight *= exp2(min(example.born - _now(self), 0) / half_life)
        try:
            for i in range(example.row.rows):
                (<Source>self.sources.by_place[place_in(example.row, i)]).hold(
                    value_in(example.row, i), example.kept[i] if example.kept else None)
        except (TypeError, ValueError):  # A merged model may have had looser limits.
            self.evict(example)
            return 0
        own.slot, own.left_out, own.left_out_weight = example.slot, example.c, 1
        borrowed.left_out, borrowed.left_out_weight = example.c, weight
        try:
            self.ensemble.weigh(example.row)
            if train:
                weight = _importance(self, example.c, weight) * _discount(self.reservoir, example.c)
                return self.ensemble.train(example.row, example.c, weight, self.turn)
            self.shift_prior(self.ensemble.sums.values)
            return log_loss(self.ensemble.sums, example.c)
        finally:
            own.slot = own.left_out = borrowed.left_out = -1

    cdef double latest_loss(self) except -1:
        """The mean log loss on the latest rows kept, each standing for its share of its class."""
        cdef Example example
        cdef double share, loss = 0, total = 1e-100
        for example in sorted(self.reservoir.examples(), key=_birth)[-LATEST_ROWS:]:
            share = self.reservoir.offered.values[example.c] / len(self.reservoir.heaps[example.c])
            loss += share * self.rehearse(example, False)
            total += share
        return loss / total

    cdef void shift_prior(self, double* scores) noexcept:
        """Trade the reservoir's class shares, which the weights were trained for, for the prior."""
        cdef Py_ssize_t c
        cdef Scores prior = Scores(self.classes.context.n_classes)
        cdef double everything = self.reservoir.count + CLASS_PRIOR * prior.size
        self.classes.log_priors(prior.values)
        for c in range(prior.size):
            scores[c] += prior.values[c] - log(
                (self.ensemble.setting.totals.row(c)[LASTING] + CLASS_PRIOR) / everything)

    cdef int merge(self, Rehearsal other, Grid places, const int32_t* classes) except -1:
        """After the live ensembles have merged. The weights stay ours, and are trained in time."""
        self.restart(False)
        self.reservoir.merge(other.reservoir, places, classes, _now(self) - _now(other))
        self.owed = min(self.owed + REHEARSALS * other.reservoir.count,
                        MOST_OWED * self.reservoir.count)
        return 0

    cdef dict dump(self):
        return {"reservoir": self.reservoir.dump(), "ensemble": self.ensemble.dump(),
                "active": self.active, "changes": self.changes, "owed": self.owed,
                "turn": self.turn}

    cdef int load(self, dict state) except -1:
        self.reservoir.load(state["reservoir"], len(self.sources.by_place))
        self.ensemble.load(state["ensemble"])
        self.active, self.changes = state["active"], state["changes"]
        self.owed, self.turn = state["owed"], state["turn"]
        return require(0 <= self.owed <= MOST_OWED * self.reservoir.capacity and self.changes >= 0
                       and 0 <= self.turn < (<int64_t>1) << 61, "a count is out of range")


cdef inline double _now(Rehearsal rehearsal) noexcept:
    """The rows learned. The engine's clock counts them only with a half-life."""
    return rehearsal.ensemble.live.clocks[FAST].rows


def _birth(Example example):
    return example.born


cdef tuple _kept(Rehearsal rehearsal):
    for source in rehearsal.sources.ordered:
        if (<Source>source).family != "number":
            return tuple([(<Source>source).keep() for source in rehearsal.sources.ordered])
    return ()


cdef double _discount(Reservoir reservoir, int32_t c) except -1:
    """Among few rows, leaving one out makes its own class look worse than any other."""
    return (1 - 1.0 / len(<list>reservoir.heaps[c])) * reservoir.count / (
        reservoir.count + FEW_ROWS)


cdef double _importance(Rehearsal rehearsal, int32_t c, double weight) except -1:
    """A row's weight in the loss: its own against its class's mean, as far as the reservoir holds
    the whole class. Beyond that, its weight has already decided its chance of being there.
    """
    cdef double offered = max(rehearsal.reservoir.offered.values[c], 1)
    cdef double covered = min(len(<list>rehearsal.reservoir.heaps[c]) / offered, 1)
    if rehearsal.reservoir.half_life:
        return 1
    cdef double relative = weight * offered / max(rehearsal.classes.weights[c], weight)
    return 1 + covered * (min(relative, HEAVIEST_STEP) - 1)
