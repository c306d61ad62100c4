"""The vote of the nearest prototypes, which sees what single features cannot.

Distance along a feature is measured in its spread, times a relevance that is learned, so that
features of noise drop out.
"""
cimport cython
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int32_t

from ...support.simd cimport quick_exp, vectorised
from ...support.values cimport require
from ..constants cimport (FARTHEST, FOLLOW, FREE_VOTE, MAX_AXES, NEAREST, OTHER_LEVEL, PROTOTYPES,
                          RELEVANCE_LIMIT, RELEVANCE_RATE, WIDE_SHARPNESS)
from ..expert cimport RECENT, Coordinate, Expert, Translation, aged
from ..grid cimport Grid
from ..mixer cimport Weights, average, descend
from .nearest cimport MOST_PLACES, Axis, add_gaps, find_least, find_nearest, gap

cdef enum:
    NARROW, WIDE


cdef vectorised _exponentiate(double* values, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = quick_exp(values[i])


cdef vectorised _begin(double* distances, const double* masses, Py_ssize_t n) noexcept:
    cdef Py_ssize_t k
    for k in range(n):
        distances[k] = 0 if masses[k] else INFINITY


cdef vectorised _gradient(const Axis* axis, const Py_ssize_t* near, const double* pull,
                          double* gradient) noexcept:
    """The sum of each near place's pull times its gap, in four lanes."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, lane
    for i in range(NEAREST // 4):
        for lane in range(4):
            sums[lane] += pull[4 * i + lane] * gap(axis, near[4 * i + lane])
    gradient[0] = (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef class Voters(Expert):
    """Places that each hold a point with a class and a mass. They come in tiles of PROTOTYPES."""

    cdef Grid centres     # a row per axis and a column per place; NaN where it has no value
    cdef Grid masses      # one row, in the units of the recent memory; 0 for a vacant place
    cdef Grid classes     # one row
    cdef Grid relevances  # a row per axis: the log of its relevance, and AdaGrad's squares

    # The last search.
    cdef Grid axes        # a row is an Axis
    cdef Py_ssize_t n_near
    cdef Py_ssize_t near[NEAREST]  # nearest first
    cdef double distances[NEAREST]
    cdef double votes[NEAREST]     # under the wide kernel
    cdef double sharpness

    def __cinit__(self, *_):
        self.relevances = Grid(0, 2)
        self.axes = Grid(0, sizeof(Axis) // sizeof(double))
        self.restart(None)

    cdef int restart(self, Grid values) except -1:
        self.centres = Grid(0, PROTOTYPES)
        self.masses, self.classes = Grid(1, PROTOTYPES), Grid(1, PROTOTYPES)
        return 0

    cdef int follow(self, Expert original) except -1:
        self.relevances = (<Voters?>original).relevances
        return 0

    cdef int reach(self, Py_ssize_t n_axes) except -1:
        cdef Py_ssize_t i, size = self.centres.rows * self.centres.width
        if n_axes > self.relevances.rows:
            self.relevances.set_rows(n_axes)
        if n_axes > self.centres.rows:
            self.centres.set_rows(n_axes)
            for i in range(size, n_axes * self.centres.width):
                self.centres.values[i] = NAN
        return 0

    cdef int reach_point(self) except -1:
        cdef Py_ssize_t n = self.setting.point_size
        return self.reach(self.setting.point[n - 1].axis + 1 if n else 0)

    cdef int search(self, int32_t only) except -1:
        """Find the places nearest to the row: of the class `only`, or of any if it is -1."""
        cdef double[MOST_PLACES] distances
        cdef Py_ssize_t k, n = self.masses.width
        self.n_near = 0
        self.choose_axes()
        if self.axes.rows == 0:
            return 0
        _begin(distances, self.masses.values, n)
        add_gaps(distances, n, <Axis*>self.axes.values, self.axes.rows)
        for k in range(n if only >= 0 else 0):
            if self.classes.values[k] != only:
                distances[k] = INFINITY
        if 0 <= self.setting.slot < n:
            distances[self.setting.slot] = INFINITY
        self.n_near = find_nearest(distances, n, self.near)
        for k in range(self.n_near):
            self.distances[k] = distances[self.near[k]]
        return 0

    cdef inline bint measures(self, const Coordinate* coordinate) noexcept:
        return coordinate.precision and coordinate.axis < self.centres.rows

    cdef int choose_axes(self) except -1:
        cdef double[MAX_AXES] relevances
        cdef const Coordinate* point = self.setting.point
        cdef Py_ssize_t i, n = 0
        self.axes.reserve(self.setting.point_size)
        cdef Axis* axes = <Axis*>self.axes.values
        for i in range(self.setting.point_size):
            if self.measures(&point[i]):
                relevances[n] = self.relevances.row(point[i].axis)[0]
                # Fingerprints differ by 1 or more, so another level always reaches the cap.
                axes[n] = Axis(self.centres.row(point[i].axis), point[i].value,
                               OTHER_LEVEL if point[i].is_level else point[i].precision,
                               OTHER_LEVEL if point[i].is_level else FARTHEST)
                n += 1
        _exponentiate(relevances, n)
        for i in range(n):
            axes[i].precision *= relevances[i]
            axes[i].cap *= relevances[i]
        self.axes.rows = n
        return 0

    cdef inline int32_t class_of_near(self, Py_ssize_t i) noexcept:
        return <int32_t>self.classes.values[self.near[i]]

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        """Each class's density at the row, under a narrow and a wide kernel.

        The widths follow the distances found, so they suit dense and empty regions alike.
        """
        cdef Py_ssize_t i, c
        cdef double closeness, size, length = 0, per_unit = 1 / self.setting.unit[RECENT]
        self.search(-1)
        if self.n_near == 0:
            return 0
        for i in range(self.n_near):
            length += self.distances[i]
        self.sharpness = WIDE_SHARPNESS / (length / self.n_near + 1e-9)
        for i in range(self.n_near):
            self.votes[i] = self.sharpness * (self.distances[0] - self.distances[i])
        _exponentiate(self.votes, self.n_near)
        for i in range(self.n_near):
            c, closeness = self.class_of_near(i), self.votes[i]
            size = sqrt(self.masses.values[self.near[i]] * per_unit)
            self.votes[i] = size * closeness
            terms[c * stride + WIDE] += self.votes[i]
            terms[c * stride + NARROW] += size * (closeness * closeness) * (closeness * closeness)
        for c in range(self.setting.n_classes):
            terms[c * stride + WIDE] += FREE_VOTE
            terms[c * stride + NARROW] += FREE_VOTE
        return 0

    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row):
        if self.n_near:
            return [("similar rows", None, weights.scores_of(terms, stride, first, self.n_terms))]

    cdef int train(self, int32_t c, double w, const double* chances) except -1:
        """Step the relevances so that class c would get more of the votes."""
        cdef double[NEAREST] pull  # the gradient of that share's log loss by each distance
        cdef double own = FREE_VOTE, everything = 2 * FREE_VOTE
        cdef double gradient, balance = 0, length = 1e-9, overall = 0
        cdef const Coordinate* point = self.setting.point
        cdef double* relevance
        cdef const Axis* axis = <Axis*>self.axes.values
        cdef Py_ssize_t i, j
        if w == 0:
            return 0
        for i in range(self.n_near):
            everything += self.votes[i]
            own += self.votes[i] * (self.class_of_near(i) == c)
        if self.n_near == 0 or own > 0.99 * everything:
            return 0
        own, everything = w * self.sharpness / own, w * self.sharpness / everything
        for i in range(self.n_near):
            pull[i] = self.votes[i] * ((self.class_of_near(i) == c) * own - everything)
            balance += pull[i]
        pull[0] -= balance  # Distances count from the nearest one,
        for i in range(self.n_near):
            overall += pull[i] * self.distances[i]
            length += self.distances[i]
        for i in range(self.n_near):
            pull[i] -= overall / length  # and relative to their mean.
        for i in range(self.n_near, NEAREST):
            pull[i], self.near[i] = 0, 0
        for j in range(self.setting.point_size):
            if self.measures(&point[j]):
                _gradient(axis, self.near, pull, &gradient)
                axis += 1
                relevance = self.relevances.row(point[j].axis)
                descend(relevance, relevance + 1, gradient, RELEVANCE_RATE)
                relevance[0] = min(max(relevance[0], -RELEVANCE_LIMIT), RELEVANCE_LIMIT)
        return 0

    cdef void move(self, Py_ssize_t k, double step) noexcept:
        """Take a place this share of the way to the row."""
        cdef const Coordinate* point = self.setting.point
        cdef Py_ssize_t i
        cdef double* centre
        cdef double offset
        for i in range(self.setting.point_size):
            centre = self.centres.row(point[i].axis) + k
            offset = point[i].value - centre[0]
            # NaN fails this test too. So does a last sliver, which would end as a slow subnormal.
            if abs(offset) > 1e-120 and not point[i].is_level:
                centre[0] += step * offset
            else:
                centre[0] = point[i].value

    cdef void vacate(self, Py_ssize_t k) noexcept:
        cdef Py_ssize_t axis
        self.masses.values[k] = self.classes.values[k] = 0
        for axis in range(self.centres.rows):
            self.centres.row(axis)[k] = NAN

    cdef int drop_class(self, int32_t c) except -1:
        cdef Py_ssize_t k
        for k in range(self.masses.width):
            if self.classes.values[k] == c:
                self.vacate(k)
            elif self.classes.values[k] > c:
                self.classes.values[k] -= 1
        return 0

    cdef int drop_feature(self, Py_ssize_t place) except -1:
        self.centres.drop_row(place)
        self.relevances.drop_row(place)
        return 0

    cdef object dump(self):
        return {"centres": self.centres.dump(), "masses": self.masses.dump(),
                "classes": self.classes.dump(), "relevances": self.relevances.dump()}

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        cdef Py_ssize_t k, n_axes = min(n_features, MAX_AXES), n_classes = self.setting.n_classes
        cdef Py_ssize_t n = len(state["masses"]) // sizeof(double)
        require(0 < n <= MOST_PLACES and n % PROTOTYPES == 0, "an array is malformed")
        self.centres, self.masses, self.classes = Grid(0, n), Grid(0, n), Grid(0, n)
        self.centres.load_rows(state["centres"], n_axes)  # Any value only makes a gap.
        self.masses.load(state["masses"], 1)
        self.masses.require_within(0, 1e90)
        self.classes.load(state["classes"], 1)
        for k in range(n):
            require(0 <= self.classes.values[k] <= n_classes - (self.masses.values[k] > 0),
                    "a prototype has a wrong class index")
        self.relevances.load_rows(state["relevances"], n_axes)
        require(self.relevances.rows >= self.centres.rows, "an array has the wrong size")
        for k in range(self.relevances.rows):
            require(abs(self.relevances.row(k)[0]) <= 2 * RELEVANCE_LIMIT
                    and 0 <= self.relevances.row(k)[1] <= 1e90, "a relevance is out of range")
        return 0


@cython.final
cdef class Prototypes(Voters):
    """Small clusters that follow the stream."""

    cdef int learn(self, double x, int32_t c) except -1:
        """Join the nearest prototype if it is of class c, or replace the lightest."""
        cdef Py_ssize_t k
        cdef double w = self.setting.weights[RECENT]
        if self.setting.point_size == 0:
            return 0
        if not self.setting.weighed:
            self.search(-1)
        self.reach_point()
        k = find_least(self.masses.values)
        if self.masses.values[k] and self.n_near and self.class_of_near(0) == c:
            k = self.near[0]
        else:
            self.vacate(k)
            self.classes.values[k] = c
        self.masses.values[k] += w
        self.move(k, max(w / self.masses.values[k], FOLLOW * min(w / self.setting.unit[RECENT], 1)))
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        cdef double w = self.setting.weights[RECENT]
        self.search(c)
        if self.n_near and self.masses.values[self.near[0]] > 1.001 * w:
            self.masses.values[self.near[0]] -= w
        elif self.n_near:
            self.vacate(self.near[0])
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        cdef Py_ssize_t k
        for k in range(self.masses.width if memory == RECENT else 0):
            self.masses.values[k] = aged(self.masses.values[k], factor)

    cdef int merge(self, Expert expert, const Translation* theirs) except -1:
        """Keep the heaviest of both."""
        cdef Prototypes other = <Prototypes?>expert
        cdef Py_ssize_t i, j, k
        cdef double mass
        cdef list axes = [(i, <Py_ssize_t>theirs.places[i]) for i in range(other.centres.rows)
                          if theirs.places[i] < MAX_AXES]
        for i, k in axes:
            self.reach(k + 1)
            average(self.relevances.row(k), self.relevances.row(k) + 1,
                    other.relevances.row(i)[0], other.relevances.row(i)[1])
        for j in range(other.masses.width):
            k = find_least(self.masses.values)
            mass = theirs.factors[RECENT] * other.masses.values[j]
            if mass > self.masses.values[k]:
                self.vacate(k)
                self.masses.values[k] = mass
                self.classes.values[k] = theirs.classes[<Py_ssize_t>other.classes.values[j]]
                for i, axis in axes:
                    self.centres.row(axis)[k] = other.centres.row(i)[j]
        return 0


@cython.final
cdef class Neighbours(Voters):
    """Each row of the reservoir as a prototype of its own."""

    cdef int learn(self, double x, int32_t c) except -1:
        cdef Py_ssize_t k, slot = self.setting.slot, before = self.masses.width
        if slot >= before:
            for grid in (self.centres, self.masses, self.classes):
                (<Grid>grid).widen((slot // PROTOTYPES + 1) * PROTOTYPES)
            for k in range(before, self.masses.width):
                self.vacate(k)
        self.reach_point()
        self.masses.values[slot], self.classes.values[slot] = self.setting.point_size > 0, c
        self.move(slot, 1)
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        if self.setting.slot < self.masses.width:
            self.vacate(self.setting.slot)
        return 0
