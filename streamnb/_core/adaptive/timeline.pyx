"""The statistics that follow the order of the rows, and a copy of them that is kept behind."""
cimport cython
from cpython.mem cimport PyMem_Free

from ..engine.clock cimport advance, new_clock, new_epoch, scale_at
from ..support.memory cimport resized
from ..support.values cimport require, stored_length
from .components cimport MAX_AXES
from .terms cimport COUNTED, DIRECT, FAST, LASTING, MEMORIES, PREVIOUS, RECENT, TERMS, leaning
from .tracks cimport LevelTrack

from collections import deque

cdef double RECENT_HALF_LIFE = 350, FAST_HALF_LIFE = 16


@cython.final
cdef class Timeline:
    """Weights passed in are true weights. A `half_life` of 0 is none; no memory outlasts it."""

    def __cinit__(self, double half_life, Metric metric not None):
        self.clocks[LASTING] = new_clock(half_life)
        self.clocks[RECENT] = new_clock(min(half_life or RECENT_HALF_LIFE, RECENT_HALF_LIFE))
        self.clocks[FAST] = new_clock(min(half_life or FAST_HALF_LIFE, FAST_HALF_LIFE))
        self.pass_rows(0, False)
        self.tracks = []
        self.sequence = Levels(MEMORIES)
        self.previous = -1
        self.components = Components()
        self.metric = metric

    def __dealloc__(self):
        PyMem_Free(self.point)

    cdef int locate(self, Grid row) except -1:
        """Make the row a point among the components."""
        cdef Py_ssize_t i, axis
        cdef double spread
        if row.rows > self.point_capacity:
            self.point = <Coordinate*>resized(self.point, row.rows, sizeof(Coordinate))
            self.point_capacity = row.rows
        self.point_size = 0
        for i in range(row.rows):
            axis = <Py_ssize_t>row.row(i)[PLACE]
            track = <Track>self.tracks[axis]
            if axis < MAX_AXES and type(track) is not Track:
                spread = track.spread()
                self.point[self.point_size] = Coordinate(
                    axis, row.row(i)[VALUE], 1 / (spread * spread) if spread else 0,
                    type(track) is LevelTrack, 1)
                self.point_size += 1
        return 0

    cdef int write_row_terms(self, Grid row, double* block) except -1:
        """The terms that belong to no single feature. They come first, and complete `setting`."""
        cdef Setting* setting = &self.setting
        cdef Py_ssize_t c, memory, cell = self.sequence.find(self.previous)
        cdef double* totals = self.sequence.counts.row(0)
        cdef double everything = 0
        setting.class_weights = totals
        for c in range(setting.n_classes):
            for memory in range(MEMORIES):
                block[c * TERMS + COUNTED + memory] = (
                    totals[c * MEMORIES + memory] / setting.unit[memory] + 0.5)
            block[c * TERMS + DIRECT] = 1
            everything += totals[c * MEMORIES + RECENT]
        for c in range(setting.n_classes if cell >= 0 else 0):
            block[c * TERMS + PREVIOUS] = leaning(
                self.sequence.counts.row(1 + cell)[c * MEMORIES + RECENT],
                totals[c * MEMORIES + RECENT], everything, setting.unit[RECENT], setting)
        self.locate(row)
        self.components.search(self.point, self.point_size, self.metric, -1)
        self.components.write_terms(setting.n_classes, setting.unit[RECENT], block)
        return 0

    cdef void train_metric(self, int32_t c, double w) noexcept:
        """On the row whose terms were just written."""
        self.components.train(self.point, self.point_size, self.metric, c, w)

    cdef int learn(self, Grid row, int32_t c, double w, bint searched) except -1:
        """`searched` says that this row's terms were the last to be written."""
        cdef double[MEMORIES] weights
        cdef Py_ssize_t i
        self.pass_rows(1, False)
        for i in range(MEMORIES):
            weights[i] = w * self.setting.unit[i]
        self.locate(row)
        if not searched:
            self.components.search(self.point, self.point_size, self.metric, -1)
        self.components.learn(
            self.point, self.point_size, c, weights[RECENT], self.setting.unit[RECENT])
        for i in range(row.rows):
            track_at(self, row, i).learn(row.row(i)[VALUE], c, weights)
        self.sequence.learn(self.previous, c, weights)
        self.previous = c
        return 0

    cdef int unlearn(self, Grid row, int32_t c, double w, double age) except -1:
        cdef double[MEMORIES] weights
        cdef Py_ssize_t i
        for i in range(MEMORIES):
            weights[i] = w * scale_at(&self.clocks[i], age)
        self.locate(row)
        self.components.search(self.point, self.point_size, self.metric, c)
        self.components.unlearn_nearest(weights[RECENT])
        for i in range(row.rows):
            track_at(self, row, i).unlearn(row.row(i)[VALUE], c, weights)
        self.sequence.remove(-1, c, weights)  # What came before the row is no longer known.
        return 0

    cdef void pass_rows(self, int64_t rows, bint restart) noexcept:
        """Age everything. `restart` begins a new epoch even if none is due."""
        cdef int memory
        cdef double factor
        cdef Clock* clock
        for memory in range(MEMORIES):
            clock = &self.clocks[memory]
            if clock.half_life and (advance(clock, rows) or restart):
                factor = new_epoch(clock)
                self.sequence.rescale(memory, factor)
                for track in self.tracks:
                    (<Track>track).rescale(memory, factor)
                if memory == RECENT:
                    self.components.rescale(factor)
            self.setting.unit[memory] = clock.scale

    cdef int add_track(self, Track track) except -1:
        track.cover(self.setting.n_classes)
        _cover_axes(self, len(self.tracks) + 1)
        self.tracks.append(track)
        return 0

    cdef int drop_track(self, Py_ssize_t i) except -1:
        del self.tracks[i]
        self.components.centres.drop_row(i)
        self.metric.axes.drop_row(i)
        return _cover_axes(self, len(self.tracks))

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        self.sequence.cover(n_classes)
        for track in self.tracks:
            (<Track>track).cover(n_classes)
        self.setting.n_classes = n_classes
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        self.sequence.drop_class(c)
        for track in self.tracks:
            (<Track>track).drop_class(c)
        self.components.drop_class(c)
        self.setting.n_classes -= 1
        self.previous = -1
        return self.sequence.clear()  # Its keys are class indexes, which have moved.

    cdef int merge(self, Timeline other, list places, const int32_t* classes) except -1:
        """As if the other's rows came after ours. Its track i is our `places[i]`."""
        cdef double[MEMORIES] factors
        cdef Py_ssize_t[MAX_AXES] axes
        cdef Py_ssize_t i
        self.pass_rows(other.clocks[FAST].rows, True)
        for i in range(MEMORIES):
            factors[i] = 1 / other.setting.unit[i]
        for i, place in enumerate(places):
            (<Track?>self.tracks[place]).merge(other.tracks[i], classes, factors)
            if i < MAX_AXES:
                axes[i] = place
        self.components.merge(other.components, axes, classes, factors[RECENT])
        self.metric.merge(other.metric, axes)
        cdef Levels sequence = Levels(MEMORIES)
        sequence.cover(other.setting.n_classes)
        sequence.load(other.sequence.dump())
        for i in range(sequence.keys.rows):
            if sequence.keys.values[i] >= 0:
                sequence.keys.values[i] = classes[<Py_ssize_t>sequence.keys.values[i]]
        if other.previous >= 0:
            self.previous = classes[other.previous]
        return self.sequence.merge(sequence, classes, factors)

    cdef Timeline blank(self):
        """An empty timeline of the same shape, ready to `load`."""
        cdef Timeline twin = Timeline(self.clocks[LASTING].half_life, self.metric)
        twin.cover(self.setting.n_classes)
        for track in self.tracks:
            twin.add_track(type(track)())
        return twin

    cdef dict dump(self):
        return {
            "rows": self.clocks[FAST].rows,
            "epochs": [self.clocks[memory].epoch for memory in range(MEMORIES)],
            "tracks": [(<Track>track).dump() for track in self.tracks],
            "sequence": self.sequence.dump(),
            "previous": self.previous,
            "components": self.components.dump(),
        }

    cdef int load(self, dict state) except -1:
        """Fill a timeline that has its classes and its empty tracks."""
        cdef Py_ssize_t i, n_classes = self.setting.n_classes
        cdef int64_t rows = state["rows"]
        for i, epoch in zip(range(MEMORIES), state["epochs"], strict=True):
            require(0 <= epoch <= rows < (<int64_t>1) << 61, "the row count is out of range")
            if self.clocks[i].half_life:
                self.clocks[i].epoch = epoch
                require(not advance(&self.clocks[i], rows), "an epoch is too long")
        self.pass_rows(0, False)
        for track, stored in zip(self.tracks, state["tracks"], strict=True):
            require(type(stored) is dict, "a track is not a map")
            (<Track>track).load(stored)
        self.sequence.load(state["sequence"])
        self.sequence.keys.require_within(-1, n_classes - 1)
        self.previous = state["previous"]
        require(-1 <= self.previous < n_classes, "the previous class is out of range")
        return self.components.load(state["components"], n_classes)


cdef int _cover_axes(Timeline timeline, Py_ssize_t n_tracks) except -1:
    cdef Py_ssize_t n_axes = min(n_tracks, MAX_AXES)
    timeline.metric.axes.set_rows(max(n_axes, timeline.metric.axes.rows))
    while timeline.components.centres.rows < n_axes:
        timeline.components.add_axis()
    return 0


@cython.final
cdef class Lag:
    """What a timeline knew some rows ago, which is what a late label's prediction was made from."""

    def __cinit__(self, Timeline timeline not None):
        self.timeline = timeline
        self.waiting = deque()

    cdef int push(self, Grid row, int32_t c, double w) except -1:
        cdef Grid copy = Grid(0, 2)
        copy.load(row.dump(), row.rows)
        self.waiting.append((copy, c, w))
        return 0

    cdef int catch_up(self, Py_ssize_t delay) except -1:
        while len(self.waiting) > delay:
            row, c, w = self.waiting.popleft()
            self.timeline.learn(row, c, w, False)
        return 0

    cdef dict dump(self):
        return {"timeline": self.timeline.dump(),
                "waiting": [[(<Grid>row).dump(), c, w] for row, c, w in self.waiting]}

    cdef int load(self, dict state) except -1:
        cdef Grid row = Grid(0, 2)
        cdef Py_ssize_t i
        self.timeline.load(state["timeline"])
        for data, c, w in state["waiting"]:
            row.load(data, stored_length(data, 2 * sizeof(double)))
            row.require_within(-1e100, 1e100)
            for i in range(row.rows):
                require(0 <= row.row(i)[PLACE] < len(self.timeline.tracks),
                        "a waiting row has an unknown feature")
            require(0 <= c < self.timeline.setting.n_classes and 0 < w <= 1e31,
                    "a waiting row has a wrong class or weight")
            self.push(row, c, w)
        return 0
