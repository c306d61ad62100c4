"""A number as a kernel density estimate per class, over a bounded set of clusters.

All classes share the clusters. Each holds the moments of its values and their weight by class.
"""
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, M_PI, fabs, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memmove

from .likelihood cimport Likelihood, NumberLikelihood, Scores
from ..support.memory cimport close_gap, extended
from .moments cimport (Moments, add_moments, add_value, clear_moments, deviation, scale_moments,
                       sound_moments, variance)
from ..engine.removal cimport Removal, clearly_above, left_after
from ..support.values cimport array_bytes, require, stored_array, stored_weights

cdef enum:
    MAX_CLUSTERS = 64

cdef double STUDENT_PEAK = 8 / (3 * M_PI * sqrt(5))  # of Student's t with 5 degrees of freedom
cdef double TIE = 1e-6  # Closer than this is equal, so that no choice hangs on the units' rounding.


cdef struct Cluster:
    Moments moments
    double* weights  # by class
    double width     # of its kernel


cdef inline double _weight(const Cluster* cluster) noexcept:
    return cluster.moments.weight.high


cdef inline double _mean(const Cluster* cluster) noexcept:
    return cluster.moments.mean.high


cdef class Kernel(NumberLikelihood):
    cdef Cluster* clusters  # by mean, to rounding; one more than the limit fits for a moment
    cdef Py_ssize_t n_clusters
    cdef Py_ssize_t n_classes  # that `weights` has room for
    cdef double fitted_scale   # the clock's scale when the widths were set; 0 if out of date
    cdef Scores sums

    def __cinit__(self, *_):
        self.clusters = <Cluster*>extended(NULL, 0, MAX_CLUSTERS + 1, sizeof(Cluster))
        self.sums = Scores(0)

    def __dealloc__(self):
        cdef Py_ssize_t j
        for j in range(self.n_clusters):
            PyMem_Free(self.clusters[j].weights)
        PyMem_Free(self.clusters)

    def __sizeof__(self):
        return MAX_CLUSTERS * sizeof(Cluster) + self.n_clusters * self.n_classes * sizeof(double)

    def kept_of_dropped(self):
        cdef Py_ssize_t j
        for j in range(self.n_clusters):
            if variance(&self.clusters[j].moments):  # It has joined different values.
                return "the clusters that it helped to place"

    cdef int cover(self) except -1:
        cdef Py_ssize_t j, n_classes = self.context.n_classes
        if n_classes > self.n_classes:
            for j in range(self.n_clusters):
                self.clusters[j].weights = <double*>extended(
                    self.clusters[j].weights, self.n_classes, n_classes, sizeof(double))
            self.sums = Scores(2 * n_classes)
            self.n_classes = n_classes
        return 0

    cdef Cluster* cluster_at(self, double mean) except NULL:
        """The cluster with this very mean; a new, empty one if there is none."""
        cdef Py_ssize_t j = 0
        self.cover()
        self.fitted_scale = 0
        while j < self.n_clusters and _mean(&self.clusters[j]) < mean:
            j += 1
        if j < self.n_clusters and _mean(&self.clusters[j]) == mean:
            return &self.clusters[j]
        cdef double* weights = <double*>extended(NULL, 0, self.n_classes, sizeof(double))
        memmove(&self.clusters[j + 1], &self.clusters[j], (self.n_clusters - j) * sizeof(Cluster))
        self.n_clusters += 1
        self.clusters[j].weights = weights
        clear_moments(&self.clusters[j].moments)
        return &self.clusters[j]

    cdef void remove(self, Py_ssize_t j) noexcept:
        PyMem_Free(self.clusters[j].weights)
        close_gap(self.clusters, j, self.n_clusters, sizeof(Cluster))
        self.n_clusters -= 1

    cdef void compress(self) noexcept:
        """Join the lightest and closest neighbours. A spike is heavy, so it stays sharp."""
        if self.n_clusters <= MAX_CLUSTERS:
            return
        cdef Py_ssize_t c, j, best = 0
        cdef double weight, cost, lowest = INFINITY
        cdef Cluster* pair
        for j in range(self.n_clusters - 1):
            pair = &self.clusters[j]
            weight = _weight(pair) + _weight(pair + 1)
            cost = weight * weight * (_mean(pair + 1) - _mean(pair))
            if cost < lowest * (1 - TIE):
                lowest, best = cost, j
        pair = &self.clusters[best]
        add_moments(&pair[0].moments, &pair[1].moments)
        for c in range(self.n_classes):
            pair[0].weights[c] += pair[1].weights[c]
        self.remove(best + 1)

    cdef double gap(self, Py_ssize_t j, Py_ssize_t other) noexcept:
        if not 0 <= other < self.n_clusters:
            return INFINITY
        return fabs(_mean(&self.clusters[other]) - _mean(&self.clusters[j]))

    cdef void fit(self) noexcept:
        """Widen each kernel until it spans the root of the number of rows."""
        cdef Py_ssize_t j, left, right
        cdef double spanned, reach, enough = 0
        for j in range(self.n_clusters):
            enough += _weight(&self.clusters[j])
        enough = min(sqrt(enough * self.context.clock.scale), enough) * (1 - TIE)
        for j in range(self.n_clusters):
            left, right = j - 1, j + 1
            spanned = _weight(&self.clusters[j])
            reach = min(self.gap(j, left), self.gap(j, right)) / 4
            while spanned < enough and (left >= 0 or right < self.n_clusters):
                if self.gap(j, left) <= self.gap(j, right):
                    reach = self.gap(j, left)
                    spanned += _weight(&self.clusters[left])
                    left -= 1
                else:
                    reach = self.gap(j, right)
                    spanned += _weight(&self.clusters[right])
                    right += 1
            self.clusters[j].width = max(
                sqrt(3 * variance(&self.clusters[j].moments)), reach / 2, 1e-200)
        self.fitted_scale = self.context.clock.scale

    cdef int score(self, double* scores) except -1:
        if self.n_clusters < 2:  # constant so far
            return 0
        self.cover()
        if self.fitted_scale != self.context.clock.scale:
            self.fit()
        cdef Py_ssize_t j, c, n_classes = self.context.n_classes
        cdef double* density = self.sums.values
        cdef double* mass = density + n_classes
        cdef double z, tail, height, overall = 0, total = 0, one_row = self.context.clock.scale
        cdef Cluster* cluster
        for c in range(2 * n_classes):
            density[c] = 0
        for j in range(self.n_clusters):
            cluster = &self.clusters[j]
            z = min(fabs(deviation(self.x, cluster.moments.mean)) / cluster.width, 1e15)
            tail = 1 + z * z / 5
            height = STUDENT_PEAK / (cluster.width * tail * tail * tail)
            overall += _weight(cluster) * height
            total += _weight(cluster)
            for c in range(n_classes):
                density[c] += cluster.weights[c] * height
                mass[c] += cluster.weights[c]
        # Each class also gets one row's worth of the overall density.
        for c in range(n_classes):
            scores[c] += log((density[c] + one_row * (overall / total)) / (mass[c] + one_row))
        return 0

    cdef int learn(self, int32_t c, double w) except -1:
        cdef Cluster* cluster = self.cluster_at(self.x)
        add_value(&cluster.moments, self.x, w)
        cluster.weights[c] += w
        self.compress()
        return 0

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        if clearly_above(removal, removal.weight, self.mass(c)):
            raise ValueError("it was not learned that often in this class")
        return 0

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        """Take the weight from the nearest clusters that have any for this class."""
        cdef Py_ssize_t j, nearest
        cdef double taken, distance, least, owed = removal.weight
        self.cover()
        while owed > 1e-9 * removal.weight:
            least, nearest = INFINITY, -1
            for j in range(self.n_clusters):
                distance = fabs(_mean(&self.clusters[j]) - self.x)
                if self.clusters[j].weights[c] and distance < least:
                    least, nearest = distance, j
            if nearest < 0:
                break
            taken = min(owed, self.clusters[nearest].weights[c])
            owed -= taken
            self.clusters[nearest].weights[c] = left_after(
                removal, self.clusters[nearest].weights[c], taken)
            self.settle(nearest, 0)
        return 0

    cdef void settle(self, Py_ssize_t j, double faded) noexcept:
        """Bring a cluster's moments into line with its class weights, or drop it."""
        cdef Py_ssize_t c
        cdef double weight = 0
        for c in range(self.n_classes):
            weight += self.clusters[j].weights[c]
        self.fitted_scale = 0
        if weight <= faded:
            self.remove(j)
        else:
            scale_moments(&self.clusters[j].moments, weight / _weight(&self.clusters[j]))

    cdef double mass(self, int32_t c) noexcept:
        cdef Py_ssize_t j
        cdef double total = 0
        for j in range(self.n_clusters if c < self.n_classes else 0):
            total += self.clusters[j].weights[c]
        return total

    cdef list evidence(self, Py_ssize_t n):
        """For each class, the cluster that gives it the most evidence on average."""
        cdef Py_ssize_t j, c
        cdef double mass, own, rest, ratio, total = 0, one_row = self.context.clock.scale
        cdef Cluster* cluster
        cdef list candidates, found = []
        self.cover()
        for j in range(self.n_clusters):
            total += _weight(&self.clusters[j])
        for c in range(self.context.n_classes if self.n_clusters > 1 else 0):
            mass, candidates = self.mass(c), []
            for j in range(self.n_clusters):
                cluster = &self.clusters[j]
                own = cluster.weights[c] + one_row * _weight(cluster) / total
                rest = max(_weight(cluster) - cluster.weights[c], 0) + (
                    one_row * _weight(cluster) / total)
                ratio = log(own / (mass + one_row)) - log(rest / (max(total - mass, 0) + one_row))
                candidates.append((own * ratio, _mean(cluster), ratio))
            found.append((c, *max(candidates)[1:]))
        return found

    cdef int rescale(self, double factor, double faded) except -1:
        cdef Py_ssize_t j, c
        for j in reversed(range(self.n_clusters)):
            for c in range(self.n_classes):
                self.clusters[j].weights[c] *= factor
            self.settle(j, faded)
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        cdef Py_ssize_t j
        for j in reversed(range(self.n_clusters)):
            close_gap(self.clusters[j].weights, c, self.n_classes, sizeof(double))
            self.settle(j, 0)
        return 0

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        cdef Kernel source = <Kernel?>other
        cdef Py_ssize_t j, c
        cdef Moments theirs
        cdef Cluster* cluster
        source.cover()
        for j in range(source.n_clusters):
            theirs = source.clusters[j].moments
            scale_moments(&theirs, factor)
            if theirs.weight.high > 0:
                cluster = self.cluster_at(theirs.mean.high)
                add_moments(&cluster.moments, &theirs)
                for c in range(source.context.n_classes):
                    cluster.weights[classes[c]] += factor * source.clusters[j].weights[c]
                self.compress()
        return 0

    cdef dict dump(self):
        cdef Py_ssize_t j
        self.cover()
        return {"clusters": [
            [array_bytes(&self.clusters[j].moments, 1, sizeof(Moments)),
             array_bytes(self.clusters[j].weights, self.context.n_classes, sizeof(double))]
            for j in range(self.n_clusters)
        ]}

    cdef int load(self, dict state) except -1:
        cdef Cluster* cluster
        cdef Moments* stored
        self.cover()
        for moments, weights in state["clusters"]:
            require(self.n_clusters < MAX_CLUSTERS, "a density has too many clusters")
            cluster = &self.clusters[self.n_clusters]
            cluster.weights = stored_weights(weights, self.n_classes)
            self.n_clusters += 1
            stored = <Moments*>stored_array(moments, 1, sizeof(Moments))
            memcpy(&cluster.moments, stored, sizeof(Moments))
            PyMem_Free(stored)
            require(sound_moments(&cluster.moments) and _weight(cluster) > 0,
                    "a mean or variance is out of range")
        return 0
