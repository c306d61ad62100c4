"""Each class as a mixture of small moving clusters, which see what single features cannot.

A component is naive in itself: a centre, and the same bell around it on every axis. The width of
an axis is the feature's spread, divided by a relevance that is learned.
"""
cimport cython
from libc.math cimport NAN, exp, sqrt

from ..support.values cimport require
from ..support.simd cimport from_bits, to_bits, vectorised
from .mixer cimport average, descend
from .order cimport sort_distinct
from .terms cimport NEAR, TERMS, WIDE, aged

cdef double FARTHEST = 9         # the most that one number adds to a squared distance
cdef double OTHER_LEVEL = 2      # what another level adds: as much as a random number does
cdef double UNREACHABLE = 2.0**60  # the distance of a vacant place
cdef double WIDE_SHARPNESS = 2.5
cdef double DOUBT = 0.02         # the vote that every class gets for nothing
cdef double FOLLOW = 0.25        # the least share of the way that a centre moves toward a row
cdef double RELEVANCE_RATE = 0.3
cdef double RELEVANCE_LIMIT = 5  # of its log


@cython.final
cdef class Metric:
    def __cinit__(self):
        self.axes = Grid(0, 2)

    cdef void merge(self, Metric other, const Py_ssize_t* axes) noexcept:
        """The other's axis i is our `axes[i]`, if we have that many."""
        cdef Py_ssize_t i
        for i in range(other.axes.rows):
            if axes[i] < self.axes.rows:
                average(self.axes.row(axes[i]), self.axes.row(axes[i]) + 1,
                        other.axes.row(i)[0], other.axes.row(i)[1])

    cdef int load(self, object data) except -1:
        cdef Py_ssize_t i
        self.axes.load(data, self.axes.rows)
        for i in range(self.axes.rows):
            require(abs(self.axes.row(i)[0]) <= 2 * RELEVANCE_LIMIT
                    and 0 <= self.axes.row(i)[1] <= 1e90, "a relevance is out of range")
        return 0


cdef inline double _gap(double centre, double value, double precision, double cap) noexcept:
    """One axis's part of a squared distance. A centre of NaN is as far as can be."""
    cdef double gap = (centre - value) * (centre - value) * precision
    return gap if gap < cap else cap


cdef inline double _precision(const Coordinate* coordinate) noexcept:
    # Fingerprints differ by 1 or more, so another level always reaches the cap.
    return OTHER_LEVEL if coordinate.is_level else coordinate.precision


cdef inline double _cap(const Coordinate* coordinate) noexcept:
    return OTHER_LEVEL if coordinate.is_level else FARTHEST


cdef vectorised _rank(const double* distances, const double* masses, double* ranked) noexcept:
    """Each distance to 24 bits, with the component's number in the bits after them.

    Distances that differ only by rounding then tie, and a tie is settled the same way in any units.
    """
    cdef Py_ssize_t k
    cdef double distance
    for k in range(COMPONENTS):
        distance = distances[k] + (1e-9 if masses[k] else UNREACHABLE)
        ranked[k] = from_bits(to_bits(<float>distance) | k)


cdef inline void _column_minima(const double* values, double* minima) noexcept:
    """Of one value per component, laid out in COLUMNS columns."""
    cdef Py_ssize_t row, k
    for k in range(COLUMNS):
        minima[k] = values[k]
    for row in range(1, COMPONENTS // COLUMNS):
        for k in range(COLUMNS):
            minima[k] = min(minima[k], values[row * COLUMNS + k])


cdef vectorised _sort_nearest(double* ranked) noexcept:
    """Put the NEAREST smallest first, in order. Few get past the bound that the minima give."""
    cdef double[COLUMNS] minima, ordered
    cdef double[COMPONENTS] candidates
    cdef Py_ssize_t k, count = 0
    _column_minima(ranked, minima)
    sort_distinct(minima, COLUMNS, ordered)
    for k in range(COMPONENTS):
        candidates[count] = ranked[k]
        count += ranked[k] <= ordered[NEAREST - 1]
    sort_distinct(candidates, count, ranked)


cdef vectorised _add_gaps(double* distances, const double* centres, double value,
                          double precision, double cap) noexcept:
    cdef Py_ssize_t k
    for k in range(COMPONENTS):
        distances[k] += _gap(centres[k], value, precision, cap)


@cython.final
cdef class Components:
    def __cinit__(self):
        self.centres = Grid(0, COMPONENTS)
        self.masses = Grid(1, COMPONENTS)

    cdef void search(self, Coordinate* point, Py_ssize_t n, Metric metric,
                     int32_t only) noexcept:
        """Find the components nearest to a point: of the class `only`, or of any if it is -1."""
        cdef double[COMPONENTS] distances, ranked
        cdef double relevance
        cdef Py_ssize_t i, k, found = 0
        cdef bint measured = False
        for k in range(COMPONENTS):
            distances[k] = 0
        for i in range(n):
            if point[i].precision:
                measured = True
                relevance = point[i].relevance = exp(metric.axes.row(point[i].axis)[0])
                _add_gaps(distances, self.centres.row(point[i].axis), point[i].value,
                          relevance * _precision(&point[i]), relevance * _cap(&point[i]))
        for k in range(COMPONENTS if only >= 0 else 0):
            if self.classes[k] != only:
                distances[k] = UNREACHABLE
        _rank(distances, self.masses.values, ranked)
        _sort_nearest(ranked)
        while measured and found < NEAREST and ranked[found] < UNREACHABLE:
            self.near[found] = to_bits(ranked[found]) % COMPONENTS
            self.distances[found] = distances[self.near[found]]
            found += 1
        self.n_near = found

    cdef void write_terms(self, Py_ssize_t n_classes, double unit, double* block) noexcept:
        """Each class's density at the point searched, under a narrow and a wide kernel.

        The widths follow the distances found, so they suit dense and empty regions alike.
        """
        cdef Py_ssize_t i, c
        cdef double closeness, size, mean = 1e-9
        if self.n_near == 0:
            return
        for i in range(self.n_near):
            mean += self.distances[i] / self.n_near
        self.sharpness = WIDE_SHARPNESS / mean
        for i in range(self.n_near):
            c = self.classes[self.near[i]]
            closeness = exp(self.sharpness * (self.distances[0] - self.distances[i]))
            size = sqrt(self.masses.values[self.near[i]] / unit)
            self.votes[i] = size * closeness
            block[c * TERMS + WIDE] += self.votes[i]
            block[c * TERMS + NEAR] += size * (closeness * closeness) * (closeness * closeness)
        for c in range(n_classes):
            block[c * TERMS + WIDE] += DOUBT
            block[c * TERMS + NEAR] += DOUBT

    cdef void train(self, const Coordinate* point, Py_ssize_t n, Metric metric, int32_t c,
                    double w) noexcept:
        """After `write_terms`, step the relevances so that class c would get more of the votes."""
        cdef double[NEAREST] pull  # the gradient of that share's log loss by each distance
        cdef double own = DOUBT, everything = 2 * DOUBT, balance = 0, length = 1e-9, overall = 0
        cdef double gradient, precision, cap
        cdef double* relevance
        cdef const double* centres
        cdef Py_ssize_t i, j
        for i in range(self.n_near):
            everything += self.votes[i]
            own += self.votes[i] * (self.classes[self.near[i]] == c)
        if self.n_near == 0 or own > 0.99 * everything:
            return
        for i in range(self.n_near):
            pull[i] = w * self.sharpness * self.votes[i] * (
                (self.classes[self.near[i]] == c) / own - 1 / everything)
            balance += pull[i]
        pull[0] -= balance  # Distances count from the nearest one,
        for i in range(self.n_near):
            overall += pull[i] * self.distances[i]
            length += self.distances[i]
        for i in range(self.n_near):
            pull[i] -= overall / length  # and relative to their mean.
        for j in range(n):
            if point[j].precision:
                centres = self.centres.row(point[j].axis)
                precision, cap, gradient = _precision(&point[j]), _cap(&point[j]), 0
                for i in range(self.n_near):
                    gradient += pull[i] * _gap(
                        centres[self.near[i]], point[j].value, precision, cap)
                relevance = metric.axes.row(point[j].axis)
                descend(relevance, relevance + 1, gradient * point[j].relevance, RELEVANCE_RATE)
                relevance[0] = min(max(relevance[0], -RELEVANCE_LIMIT), RELEVANCE_LIMIT)

    cdef void learn(self, const Coordinate* point, Py_ssize_t n, int32_t c, double w,
                    double unit) noexcept:
        """After `search`: join the nearest component if it is of class c, or start a new one."""
        cdef Py_ssize_t i, k = _lightest(self)
        cdef double* centre
        cdef double gap
        if n == 0:
            return
        if self.masses.values[k] and self.n_near and self.classes[self.near[0]] == c:
            k = self.near[0]
        else:
            _vacate(self, k)
            self.classes[k] = c
        self.masses.values[k] += w
        cdef double step = max(w / self.masses.values[k], FOLLOW * min(w / unit, 1))
        for i in range(n):
            centre = self.centres.row(point[i].axis) + k
            gap = point[i].value - centre[0]
            # NaN fails this test too. So does a last sliver, which would end as a slow subnormal.
            if abs(gap) > 1e-120 and not point[i].is_level:
                centre[0] += step * gap
            else:
                centre[0] = point[i].value

    cdef void unlearn_nearest(self, double w) noexcept:
        cdef double* mass = self.masses.values + self.near[0]
        if self.n_near and mass[0] > 1.001 * w:
            mass[0] -= w
        elif self.n_near:
            _vacate(self, self.near[0])

    cdef int add_axis(self) except -1:
        cdef Py_ssize_t k
        self.centres.set_rows(self.centres.rows + 1)
        for k in range(COMPONENTS):
            self.centres.row(self.centres.rows - 1)[k] = NAN
        return 0

    cdef void drop_class(self, int32_t c) noexcept:
        cdef Py_ssize_t k
        for k in range(COMPONENTS):
            if self.classes[k] == c:
                _vacate(self, k)
            elif self.classes[k] > c:
                self.classes[k] -= 1

    cdef void rescale(self, double factor) noexcept:
        cdef Py_ssize_t k
        for k in range(COMPONENTS):
            self.masses.values[k] = aged(self.masses.values[k], factor)

    cdef void merge(self, Components other, const Py_ssize_t* axes, const int32_t* classes,
                    double factor) noexcept:
        """Keep the heaviest of both. The other's axis i is our `axes[i]`, if we have that many."""
        cdef Py_ssize_t i, k, theirs
        for theirs in range(COMPONENTS):
            k = _lightest(self)
            if factor * other.masses.values[theirs] > self.masses.values[k]:
                _vacate(self, k)
                self.masses.values[k] = factor * other.masses.values[theirs]
                self.classes[k] = classes[other.classes[theirs]]
                for i in range(other.centres.rows):
                    if axes[i] < self.centres.rows:
                        self.centres.row(axes[i])[k] = other.centres.row(i)[theirs]

    cdef dict dump(self):
        return {"centres": self.centres.dump(), "masses": self.masses.dump(),
                "classes": self.classes}

    cdef int load(self, dict state, Py_ssize_t n_classes) except -1:
        cdef Py_ssize_t k
        self.centres.load(state["centres"], self.centres.rows)  # Any value only makes a gap.
        self.masses.load(state["masses"], 1)
        self.masses.require_within(0, 1e90)
        require(len(state["classes"]) == COMPONENTS, "an array has the wrong size")
        for k in range(COMPONENTS):
            self.classes[k] = state["classes"][k]
            require(0 <= self.classes[k] < (n_classes if self.masses.values[k] else n_classes + 1),
                    "a component has a wrong class index")
        return 0


cdef Py_ssize_t _lightest(Components components) noexcept:
    cdef const double* masses = components.masses.values
    cdef double[COLUMNS] minima
    cdef double least = masses[0]
    cdef Py_ssize_t k
    _column_minima(masses, minima)
    for k in range(COLUMNS):
        least = min(least, minima[k])
    for k in range(COMPONENTS):
        if masses[k] == least:
            break
    return k


cdef void _vacate(Components components, Py_ssize_t k) noexcept:
    cdef Py_ssize_t axis
    components.masses.values[k] = 0
    components.classes[k] = 0
    for axis in range(components.centres.rows):
        components.centres.row(axis)[k] = NAN
