"""A whole classifier: the committees on the row and on each feature, and the clocks they age by.

The live ensemble learns the stream as it comes. A lagging one is its copy of some rows ago, with
the same weights. The steady one has the live statistics and weights of its own. The order-free one
learns the reservoir, and has weights of its own.
"""
cimport cython
from libc.math cimport exp, log
from libc.string cimport memset

from ..engine.clock cimport advance, new_clock, new_epoch, scale_at
from ..engine.posterior cimport to_probabilities
from ..support.values cimport require
from .committee cimport LAGGING, ORDER_FREE, STEADY, new_committee, new_family
from .constants cimport DILUTION, FAST_HALF_LIFE, LARGE_ERROR, MAX_AXES, RECENT_HALF_LIFE
from .expert cimport FAST, LASTING, MEMORIES, RECENT, Coordinate, Expert, Translation, aged
from .fingerprint cimport stir, uniform_of
from .mixer cimport Family, Weights
from .sources cimport place_in, value_in

from .catalog import EXPERTS, ROW_FAMILIES, SHIFTING


@cython.final
cdef class Ensemble:
    """Weights passed in are true weights. A `half_life` of 0 is none; no memory outlasts it."""

    def __cinit__(self, Role role, Ensemble live, double half_life):
        cdef Committee committee
        self.role, self.live = role, live
        self.setting, self.share = Setting(), 1
        for memory, longest in ((LASTING, half_life), (RECENT, RECENT_HALF_LIFE),
                                (FAST, FAST_HALF_LIFE)):
            self.clocks[<int>memory] = new_clock(
                0 if role in (STEADY, ORDER_FREE) else min(half_life or longest, longest))
        self.families = {name: new_family(name, role) for name in EXPERTS
                         if role != LAGGING and not (role == STEADY and name in SHIFTING)}
        self.on_row, self.on_features = [], []
        self.points = Grid(0, sizeof(Coordinate) // sizeof(double))
        self.blocks, self.sums = Grid(0, 1), Grid(0, 1)
        self.pass_rows(0, False)
        if live is not None:
            self.cover(live.setting.n_classes)
        for family in ROW_FAMILIES:
            self.add_committee(family, None, self.on_row)
        for committee in () if live is None else live.on_features:
            self.add_committee(committee.family, committee.feature, self.on_features)

    cdef Committee add_committee(self, str family, Likelihood feature, list committees):
        """To `on_row` or `on_features`. The live ensemble has its counterpart already."""
        cdef Committee live = None
        if self.live is not None:
            live = (self.live.on_row if feature is None else self.live.on_features)[len(committees)]
        weights = Weights(self.families[family]) if family in self.families else live.weights
        committees.append(new_committee(family, feature, self.setting, weights, self.role, live))
        return committees[len(committees) - 1]

    cdef int locate(self, Grid row) except -1:
        """Make the row's numbers and levels a point, for the experts on the whole row."""
        cdef Py_ssize_t i, size = 0
        cdef double spread
        cdef Committee committee
        self.points.reserve(row.rows)
        cdef Coordinate* point = <Coordinate*>self.points.values
        for i in range(row.rows):
            committee = <Committee>self.on_features[place_in(row, i)]
            if committee.has_axis and place_in(row, i) < MAX_AXES:
                spread = 1 if committee.is_level else committee.scale.spread
                point[size] = Coordinate(place_in(row, i), value_in(row, i),
                                         1 / (spread * spread) if spread else 0, committee.is_level)
                size += 1
        self.setting.point, self.setting.point_size = point, size
        return 0

    cdef int weigh(self, Grid row) except -1:
        """Fill the committees' blocks, and `sums`."""
        cdef Py_ssize_t i, size = 0, n_classes = self.setting.n_classes, n_row = len(self.on_row)
        cdef Committee committee
        if row.rows != self.row_size:
            self.row_size, self.share = row.rows, (<double>max(row.rows, 1)) ** -DILUTION
        self.locate(row)
        (self.live or self).setting.for_order_free = self.role == ORDER_FREE
        if self.role in (LAGGING, STEADY):
            self.live.locate(row)
        for i in range(-n_row, row.rows):
            committee = _committee(self, row, i)
            committee.width = committee.next_width()
            size += committee.width * n_classes
        self.blocks.reserve(size)
        cdef double* block = self.blocks.values
        memset(block, 0, size * sizeof(double))
        self.sums.clear()
        for i in range(-n_row, row.rows):
            committee = _committee(self, row, i)
            committee.block = block
            block += committee.width * n_classes
            committee.write_terms(value_in(row, i) if i >= 0 else 0)
        for i in range(-n_row, row.rows):  # A vector load would wait for terms just stored.
            committee = _committee(self, row, i)
            committee.weights.family.finish(committee.block, committee.width, n_classes,
                                            self.share if committee.diluted else 1)
            committee.weights.add_scores(committee.block, committee.width, self.sums.values)
        return 0

    cdef int reweigh(self, Ensemble other, Grid row) except -1:
        """`weigh`, with the terms that another ensemble of the same experts has just written."""
        cdef Py_ssize_t i
        cdef Committee ours, theirs
        self.sums.clear()
        for i in range(-len(self.on_row), row.rows):
            ours, theirs = _committee(self, row, i), _committee(other, row, i)
            ours.block, ours.width = theirs.block, theirs.width
            ours.weights.add_scores(ours.block, ours.width, self.sums.values)
        return 0

    cdef list explain(self, list places, dict row):
        """Triples (feature, value, scores) that add up to `sums`: the prior, then these places."""
        cdef Committee committee
        cdef list parts = [], last = [], prior = [0.0] * self.setting.n_classes
        for place in places:
            found, rest = (<Committee>self.on_features[place]).explain(row, len(prior))
            parts += found or []
            if found is None or max(map(abs, rest)) > 1e-12:
                parts.append((row[place][0], row[place][1] if found is None else None, rest))
        for committee in reversed(self.on_row):
            found, rest = committee.explain(row, len(prior))
            last += found or []
            prior = [a + b for a, b in zip(prior, rest)]
        return [("prior", None, prior), *parts, *last]

    cdef int train(self, Grid row, int32_t c, double w, int64_t turn) except -1:
        """One step down the log loss of the row just weighed. That uses up `sums`.

        A small error is learned from only now and then, and counts for as much more. A hash of
        `turn` decides when.
        """
        cdef Py_ssize_t i, n_classes = self.setting.n_classes
        cdef Committee committee
        self.sums.reserve(2 * n_classes)
        cdef double* chances = self.sums.values
        cdef double* errors = chances + n_classes
        to_probabilities(chances, n_classes)
        cdef double chance = min((1 - chances[c]) * max(w, 1) / LARGE_ERROR, 1)
        w = w / chance if uniform_of(stir(stir(1, turn), 1)) < chance else 0
        for i in range(0 if self.role == STEADY else len(self.on_row)):
            for expert in (<Committee>self.on_row[i]).experts:
                (<Expert>expert).train(c, w, chances)
        if w == 0:
            return 0
        for i in range(n_classes):
            errors[i] = (chances[i] - (i == c)) * w
        for i in range(-len(self.on_row), row.rows):
            committee = _committee(self, row, i)
            if committee.owns_weights or self.role == LAGGING:
                committee.weights.train(committee.block, committee.width, errors)
        for family in (self.live if self.role == LAGGING else self).families.values():
            (<Family>family).step()
        return 0

    cdef int learn(self, Grid row, int32_t c, double w, bint weighed) except -1:
        """`weighed` says that this row was the last to be."""
        cdef Py_ssize_t i
        self.pass_rows(1, False)
        if not weighed or row.rows != self.row_size:
            self.locate(row)
        self.setting.weighed = weighed
        for i in range(MEMORIES):
            self.setting.weights[i] = w * self.setting.unit[i]
            self.setting.totals.row(c)[i] += self.setting.weights[i]
        for i in range(-len(self.on_row), row.rows):
            _committee(self, row, i).learn(value_in(row, i) if i >= 0 else 0, c)
        return 0

    cdef int unlearn(self, Grid row, int32_t c, double w, double age) except -1:
        cdef Py_ssize_t i
        cdef double* totals = self.setting.totals.row(c)
        self.locate(row)
        for i in range(MEMORIES):
            self.setting.weights[i] = w * scale_at(&self.clocks[i], age)
            totals[i] = max(totals[i] - self.setting.weights[i], 0)
        for i in range(-len(self.on_row), row.rows):
            for expert in _committee(self, row, i).learners:
                (<Expert>expert).unlearn(value_in(row, i) if i >= 0 else 0, c)
        return 0

    cdef int restart(self, list rows) except -1:
        """Forget all rows but keep the weights, and prepare to learn these."""
        cdef Py_ssize_t i
        cdef Grid row
        cdef list values = [Grid(0, 1) for _ in self.on_features]
        for row in rows:
            for i in range(row.rows):
                (<Grid>values[place_in(row, i)]).append(value_in(row, i))
        self.setting.totals.clear()
        values += [None] * len(self.on_row)
        for committee, own in zip(self.on_features + self.on_row, values):
            for expert in (<Committee>committee).learners:
                (<Expert>expert).restart(own)
        return 0

    cdef list experts(self):
        return [expert for committee in self.on_row + self.on_features
                for expert in (<Committee>committee).learners]

    cdef int pass_rows(self, int64_t rows, bint restart) except -1:
        """Age everything. `restart` begins a new epoch even if none is due."""
        cdef int memory
        cdef Py_ssize_t c
        cdef double factor
        cdef Clock* clock
        cdef Grid totals = self.setting.totals
        for memory in range(MEMORIES):
            clock = &self.clocks[memory]
            if clock.half_life and (advance(clock, rows) or restart):
                factor = new_epoch(clock)
                for c in range(totals.rows):
                    totals.row(c)[memory] = aged(totals.row(c)[memory], factor)
                for expert in self.experts():
                    (<Expert>expert).rescale(memory, factor)
            self.setting.unit[memory] = clock.scale
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        for committee in self.on_row + self.on_features:
            (<Committee>committee).cover(n_classes)
        self.setting.totals.set_rows(n_classes)
        self.setting.n_classes = n_classes
        return self.sums.set_rows(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        for committee in self.on_row + self.on_features:
            (<Committee>committee).weights.grid.drop_row(1 + c)
        for expert in self.experts():
            (<Expert>expert).drop_class(c)
        self.setting.totals.drop_row(c)
        self.sums.drop_row(c)
        self.setting.n_classes -= 1
        return 0

    cdef int drop_feature(self, Py_ssize_t place) except -1:
        del self.on_features[place]
        for committee in self.on_row:
            for expert in (<Committee>committee).learners:
                (<Expert>expert).drop_feature(place)
        return 0

    cdef int merge(self, Ensemble other, Grid places, const int32_t* classes) except -1:
        """As if the other's rows came after ours. Its feature i is our `places[i]`."""
        cdef Translation theirs
        cdef Py_ssize_t i, c
        cdef Committee ours, later
        self.pass_rows(other.clocks[FAST].rows, True)
        theirs.classes, theirs.places = classes, places.values
        for i in range(MEMORIES):
            theirs.factors[i] = 1 / other.setting.unit[i]
            for c in range(other.setting.n_classes):
                self.setting.totals.row(classes[c])[i] += (
                    theirs.factors[i] * other.setting.totals.row(c)[i])
        matched = [self.on_features[<Py_ssize_t>places.values[i]] for i in range(places.rows)]
        for ours, later in zip(self.on_row + matched, other.on_row + other.on_features):
            if ours.family not in SHIFTING:
                ours.weights.merge(later.weights, classes)
            for expert, their_expert in zip(ours.learners, later.learners):
                (<Expert>expert).merge(their_expert, &theirs)
        for name, family in self.families.items():
            if name not in SHIFTING:
                (<Family>family).merge(other.families[name])
        return 0

    cdef dict dump_statistics(self, Ensemble reader):
        """Of the experts that `reader`, which has the same committees, keeps for itself."""
        cdef Committee ours, theirs
        return {
            "rows": self.clocks[FAST].rows,
            "epochs": [self.clocks[memory].epoch for memory in range(MEMORIES)],
            "totals": self.setting.totals.dump(),
            "on_row": {ours.family: ours.dump(theirs.own)
                       for ours, theirs in zip(self.on_row, reader.on_row)},
            "on_features": [ours.dump(theirs.own)
                            for ours, theirs in zip(self.on_features, reader.on_features)],
        }

    cdef dict dump(self):
        cdef Committee committee
        cdef dict state = self.dump_statistics(self)
        state["families"] = {
            name: {"terms": list((<Family>family).names),
                   "shared": (<Family>family).shared.dump(),
                   "own": [committee.weights.grid.dump()
                           for committee in self.on_row + self.on_features
                           if committee.family == name]}
            for name, family in self.families.items()}
        return state

    cdef int load(self, dict state) except -1:
        """Fill an ensemble that has its classes and its empty committees."""
        cdef Py_ssize_t i, n_features = len(self.on_features)
        cdef int64_t rows = state["rows"]
        cdef Committee committee
        cdef Family family
        for i, epoch in zip(range(MEMORIES), state["epochs"], strict=True):
            require(0 <= epoch <= rows < (<int64_t>1) << 61, "the row count is out of range")
            if self.clocks[i].half_life:
                self.clocks[i].epoch = epoch
                require(not advance(&self.clocks[i], rows), "an epoch is too long")
        self.pass_rows(0, False)
        self.setting.totals.load(state["totals"], self.setting.n_classes)
        self.setting.totals.require_within(0, 1e90)
        for committee, stored in zip(
                self.on_row + self.on_features,
                [state["on_row"].get(name, {}) for name in ROW_FAMILIES] + state["on_features"],
                strict=True):
            require(type(stored) is dict, "the state of some experts is not a map")
            committee.load(stored, n_features)
        for name, stored in ({} if self.role == LAGGING else state["families"]).items():
            family, terms = self.families[name], list(stored["terms"])
            family.load(family.shared, stored["shared"], terms)
            members = [committee for committee in self.on_row + self.on_features
                       if committee.family == name]
            for committee, data in zip(members, stored["own"], strict=True):
                family.load(committee.weights.grid, data, terms)
        return 0


cdef inline Committee _committee(Ensemble ensemble, Grid row, Py_ssize_t i):
    """That on the row's i-th feature. Those on the whole row come before the first."""
    if i < 0:
        return <Committee>ensemble.on_row[len(ensemble.on_row) + i]
    return <Committee>ensemble.on_features[place_in(row, i)]


cdef double log_loss(Grid scores, int32_t c) noexcept:
    """Capped, so that no few rows decide."""
    cdef Py_ssize_t k
    cdef double odds = 0
    for k in range(scores.rows):
        odds += exp(min(scores.values[k] - scores.values[c], 10))
    return log(odds)
