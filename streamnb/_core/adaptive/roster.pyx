"""All that AdaptiveNB keeps beside the engine, in step with the engine's classes and features."""
cimport cython

from ..support.values cimport require
from .components cimport Metric
from .mixer cimport Family
from .sources cimport new_source
from .terms cimport (BELL, COUNTED, DIRECT, FAST, FAST_BELL, LASTING, NEAR, PRESENT, PREVIOUS,
                     RECENT, REPEAT, WIDE)
from .timeline cimport PLACE, VALUE

# family: {term: (power, gain, first weight)}. A model starts as a cautious textbook one.
_FAMILIES = {
    "row": {
        COUNTED + LASTING: (1, 0.5, 1), COUNTED + RECENT: (1, 0.5, 0), COUNTED + FAST: (1, 0.5, 0),
        PREVIOUS: (1, 0.5, 0), NEAR: (1, 2, 0.15), WIDE: (1, 2, 0.15), DIRECT: (0, 1, 0),
    },
    "number": {
        COUNTED + LASTING: (1, 1, 0.3), COUNTED + RECENT: (1, 1, 0), COUNTED + FAST: (1, 1, 0),
        BELL: (-0.5, 1, 0.3), FAST_BELL: (-0.5, 1, 0), REPEAT: (1, 1, 0),
        PRESENT: (1, 1, 0.6), DIRECT: (0, 2, 0),
    },
    "level": {
        COUNTED + LASTING: (1, 1, 0.6), COUNTED + RECENT: (1, 1, 0), COUNTED + FAST: (1, 1, 0),
        PRESENT: (1, 1, 0.6),
    },
    "tokens": dict.fromkeys(range(6), (0, 1, 0.2)),
}


@cython.final
cdef class Roster:
    """Whatever moves classes or features drops the lag, which then starts again from now."""

    def __cinit__(self, Features features not None):
        self.features = features
        self.generation = features.generation
        self.families = {name: Family(terms) for name, terms in _FAMILIES.items()}
        self.weights = Weights(self.families["row"])
        self.sources = []
        self.by_feature = {}
        self.timeline = Timeline(features.context.clock.half_life, Metric())
        self.held = []
        self.ordered = []
        self.row = Grid(0, 2)

    cdef int align(self) except -1:
        """Make room for the engine's new classes, and forget the features it has dropped."""
        cdef Py_ssize_t n_classes = self.features.context.n_classes
        if self.timeline.setting.n_classes < n_classes:
            self.weights.cover(n_classes)
            for source in self.sources:
                (<Source>source).weights.cover(n_classes)
            if self.lag is not None:
                self.lag.timeline.cover(n_classes)
            self.timeline.cover(n_classes)
        if self.generation != self.features.generation:
            _prune(self)
            self.generation = self.features.generation
        return 0

    cdef bint gather(self) except -1:
        """Fill `row` from the features held that have a source. True if it is the same again."""
        cdef Py_ssize_t i
        cdef Source source
        cdef double value
        self.align()
        cdef bint same = len(self.held) == self.features.row_size
        for i in range(len(self.held) if same else 0):
            same &= (<Source>self.held[i]).feature is <Likelihood>self.features.row[i]
        if not same:
            _arrange(self)
        for i in range(self.row.rows):
            source = <Source>self.ordered[i]
            value = source.value()
            same &= not source.has_changed() and self.row.row(i)[VALUE] == value
            self.row.row(i)[VALUE] = value
        return same

    cdef int adopt(self, list features) except -1:
        """Give each feature a source if it has none. Names, not their order, decide the places."""
        new = [feature for feature in features if feature not in self.by_feature]
        for feature in sorted(new, key=_spelling):
            self.add(feature)
        return 0

    cdef Source add(self, Likelihood feature):
        cdef Source source = new_source(feature, self.families)
        source.place = len(self.sources)
        source.weights.cover(self.timeline.setting.n_classes)
        self.timeline.add_track(source.new_track())
        if self.lag is not None:
            self.lag.timeline.add_track(source.new_track())
        self.sources.append(source)
        self.by_feature[feature] = source
        return source

    cdef int drop_class(self, int32_t c) except -1:
        self.align()
        self.lag = None
        self.weights.drop_class(c)
        for source in self.sources:
            (<Source>source).weights.drop_class(c)
        return self.timeline.drop_class(c)

    cdef int merge(self, Roster other, const int32_t* classes) except -1:
        cdef Source ours, theirs
        cdef list places = []
        self.align()
        other.align()
        self.lag = None
        for theirs in other.sources:
            feature = self.features.by_name.get(theirs.feature.name)
            if feature is None:
                feature = self.features.make(theirs.feature.name, theirs.feature.kind)
                self.features.add(feature)
            ours = self.by_feature.get(feature) or self.add(feature)
            ours.weights.merge(theirs.weights, classes)
            places.append(ours.place)
        self.weights.merge(other.weights, classes)
        for name, family in self.families.items():
            (<Family>family).merge(other.families[name])
        return self.timeline.merge(other.timeline, places, classes)

    cdef dict dump(self):
        cdef Source source
        self.align()
        positions = {feature: i for i, feature in enumerate(self.features.known)}
        return {
            "sources": [[positions[source.feature], source.weights.grid.dump()]
                        for source in self.sources],
            "weights": self.weights.grid.dump(),
            "families": {name: (<Family>family).shared.dump()
                         for name, family in self.families.items()},
            "metric": self.timeline.metric.axes.dump(),
            "timeline": self.timeline.dump(),
            "lag": None if self.lag is None else self.lag.dump(),
        }

    cdef int load(self, dict state) except -1:
        """The engine has loaded its classes and features."""
        self.align()
        require(sorted([position for position, _ in state["sources"]])
                == list(range(len(self.features.known))), "the weights do not match the features")
        for position, weights in state["sources"]:
            self.add(self.features.known[position]).weights.load(weights)
        self.weights.load(state["weights"])
        for name, family in self.families.items():
            (<Family>family).load(state["families"][name])
        self.timeline.metric.load(state["metric"])
        self.timeline.load(state["timeline"])
        if state["lag"] is not None:
            self.lag = Lag(self.timeline.blank())
            self.lag.load(state["lag"])
        return 0


def _spelling(Likelihood feature):
    return str(feature.name), isinstance(feature.name, str)


def _place(Source source):
    return source.place


cdef int _arrange(Roster roster) except -1:
    cdef Py_ssize_t i
    found = [roster.by_feature.get(<Likelihood>roster.features.row[i])
             for i in range(roster.features.row_size)]
    cdef list held = [source for source in found if source is not None]
    cdef list ordered = sorted(held, key=_place)
    roster.row.set_rows(len(held))
    roster.held, roster.ordered = held, ordered
    for i in range(len(ordered)):
        roster.row.row(i)[PLACE] = (<Source>ordered[i]).place
    return 0


cdef int _prune(Roster roster) except -1:
    cdef Source source
    cdef Py_ssize_t i, before = len(roster.sources)
    for i in reversed(range(before)):
        source = roster.sources[i]
        if not source.feature.known:
            del roster.sources[i], roster.by_feature[source.feature]
            roster.timeline.drop_track(i)
    if len(roster.sources) < before:
        for i, source in enumerate(roster.sources):
            source.place = i
        roster.lag = None
        roster.held, roster.ordered = [], []
        roster.row.set_rows(0)
    return 0
