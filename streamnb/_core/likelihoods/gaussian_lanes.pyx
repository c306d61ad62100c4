"""Scores and learns a row's features, taking the Gaussians among them several at a time.

Each Gaussian sits in a lane with a copy of its moments. The copy is only a cache: learning writes
through it, any other change makes the feature give up its lane, and no result depends on it.
"""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport M_LN2, M_PI, log
from libc.stdint cimport uintptr_t

from ..engine.clock cimport faded_below
from .gaussian cimport Gaussian, says_nothing, spread_of
from .lanes cimport add_to_lane, get_lane, put_lane
from .likelihood cimport Likelihood
from ..support.memory cimport extended, resized
from .moments cimport Moments, clear_moments, deviation, pool, variance
from ..support.simd cimport exponent_of, mantissa_of, vectorised, widely_vectorised

cdef enum:
    FEWEST = 3       # Gaussians that repay the trouble
    MOST = 1024      # so that the product of their mantissas stays in range
    FEW_CLASSES = 8  # With more, copying the moments only to learn costs more than it saves.


@cython.final
cdef class GaussianLanes:
    def __dealloc__(self):
        PyMem_Free(self.groups)
        PyMem_Free(self.memory)

    def __sizeof__(self):
        return self.capacity * sizeof(Group) + self.n_groups * self.n_classes * sizeof(Lanes)

    cdef int score(self, Features features, double* scores) except -1:
        """Add the log-likelihoods of the row held."""
        cdef Context context = features.context
        cdef Py_ssize_t i
        self.size = 0
        for i in range(features.row_size):
            if not _place(self, features.row[i]):
                (<Likelihood>features.row[i]).score(scores)
        if self.size < FEWEST:
            for i in range(self.size):
                (<Gaussian>self.groups[0].features[i]).score(scores)
            return 0
        if self.copied != self.size or self.n_classes != context.n_classes:
            self.copy_moments(context)
        if self.size <= LANES:
            _score_one_group(self, context, scores)
        else:
            _score_many_groups(self, context, scores)
        return 0

    cdef int learn(self, Features features, int32_t c, double w) except -1:
        cdef Py_ssize_t i
        cdef PyObject* feature
        self.size = 0
        for i in range(features.row_size):
            if not _place(self, features.row[i]):
                (<Likelihood>features.row[i]).learn(c, w)
        cdef bint stale = self.copied != self.size or self.n_classes != features.context.n_classes
        if self.size < FEWEST or stale and features.context.n_classes > FEW_CLASSES:
            for i in range(self.size):
                (<Gaussian>self.groups[i // LANES].features[i % LANES]).learn(c, w)
            return 0
        if stale:
            self.copy_moments(features.context)
        if self.size <= LANES:
            _learn_one_group(self, c, w)
        else:
            _learn_many_groups(self, c, w)
        for i in range(self.size):
            feature = self.groups[<size_t>i // LANES].features[<size_t>i % LANES]
            (<Gaussian>feature).moments[c] = get_lane(
                &self.moments[<size_t>i // LANES * self.n_classes + c], <size_t>i % LANES)
            (<Gaussian>feature).n_normals = 0
        return 0

    cdef int grow(self) except -1:
        self.groups = <Group*>extended(self.groups, self.capacity, self.capacity + 1, sizeof(Group))
        self.capacity += 1
        return 0

    cdef int copy_moments(self, Context context) except -1:
        """Bring the row's lanes up to date, and empty the rest of their last group."""
        cdef Py_ssize_t i, c, n_classes = context.n_classes, n_groups = _groups_for(self.size)
        cdef bint reshaped = n_classes != self.n_classes or n_groups > self.n_groups
        cdef Group* group
        cdef Gaussian feature
        cdef Moments nothing
        clear_moments(&nothing)
        self.copied = -1
        if reshaped:
            self.memory = resized(self.memory, n_groups * n_classes + 1, sizeof(Lanes))
            self.moments = <Lanes*>((<uintptr_t>self.memory | 63) + 1)
            self.n_groups, self.n_classes = n_groups, n_classes
        for i in range(n_groups * LANES):
            group = &self.groups[i // LANES]
            if i >= self.size:
                group.features[i % LANES], group.x[i % LANES] = NULL, 0
                for c in range(n_classes):
                    put_lane(&self.moments[i // LANES * n_classes + c], i % LANES, &nothing)
                continue
            feature = <Gaussian>group.features[i % LANES]
            if reshaped or feature.lane != <size_t>i + 1:
                feature.cover(n_classes)
                for c in range(n_classes):
                    put_lane(&self.moments[i // LANES * n_classes + c], i % LANES,
                             &feature.moments[c])
                feature.lane = i + 1
        self.copied = self.size
        return 0


cdef inline Py_ssize_t _groups_for(size_t lanes) noexcept:
    return (lanes + LANES - 1) // LANES


cdef inline bint _place(GaussianLanes lanes, PyObject* feature) except -1:
    """Give a Gaussian the next lane. False for any other feature, or if the lanes are full."""
    cdef size_t i = lanes.size
    if type(<object>feature) is not Gaussian or i == MOST:
        return False
    if i == <size_t>lanes.capacity * LANES:
        lanes.grow()
    cdef Group* group = &lanes.groups[i // LANES]
    if group.features[i % LANES] != feature or (<Gaussian>feature).lane != i + 1:
        group.features[i % LANES] = feature
        (<Gaussian>feature).lane = 0
        lanes.copied = -1
    group.x[i % LANES] = (<Gaussian>feature).x
    lanes.size += 1
    return True


cdef vectorised _learn_one_group(GaussianLanes lanes, int32_t c, double w) noexcept:
    _learn_groups(lanes, 1, c, w)


cdef widely_vectorised _learn_many_groups(GaussianLanes lanes, int32_t c, double w) noexcept:
    _learn_groups(lanes, _groups_for(lanes.size), c, w)


cdef vectorised _score_one_group(GaussianLanes lanes, Context context, double* scores) noexcept:
    _score_groups(lanes, 1, context, scores)


cdef widely_vectorised _score_many_groups(GaussianLanes lanes, Context context,
                                          double* scores) noexcept:
    _score_groups(lanes, _groups_for(lanes.size), context, scores)


cdef inline void _learn_groups(GaussianLanes lanes, Py_ssize_t n_groups, int32_t c,
                               double w) noexcept:
    cdef Py_ssize_t g, lane
    cdef Lanes* moments
    cdef double[LANES] x
    for g in range(n_groups):
        for lane in range(LANES):  # A local copy cannot overlap the moments.
            x[lane] = lanes.groups[g].x[lane]
        moments = &lanes.moments[g * lanes.n_classes + c]
        for lane in range(LANES):
            add_to_lane(moments, lane, x[lane], w)


cdef inline void _score_groups(GaussianLanes lanes, Py_ssize_t n_groups, Context context,
                               double* scores) noexcept:
    """The sum of the log-densities, with one log per class: that of the spreads' product."""
    cdef Py_ssize_t g, c, lane, n_classes = lanes.n_classes
    cdef Group* groups = lanes.groups
    cdef const Lanes* moments = lanes.moments
    cdef double smoothing = context.var_smoothing, faded = faded_below(&context.clock)
    cdef Lanes pooled
    cdef Moments own, overall
    cdef double[LANES] sums, products
    cdef double spread, distance, total, product, log_two_pi = log(2 * M_PI)
    for g in range(n_groups):
        pooled = moments[g * n_classes]
        for c in range(1, n_classes):
            for lane in range(LANES):
                overall, own = get_lane(&pooled, lane), get_lane(&moments[g * n_classes + c], lane)
                pool(&overall, &own)
                put_lane(&pooled, lane, &overall)
        groups[g].overall = pooled
        for lane in range(LANES):
            overall = get_lane(&pooled, lane)
            groups[g].overall_variance[lane] = variance(&overall)
    for c in range(n_classes):
        for lane in range(LANES):
            sums[lane], products[lane] = 0, 1
        for g in range(n_groups):
            for lane in range(LANES):
                overall = get_lane(&groups[g].overall, lane)
                own = get_lane(&moments[g * n_classes + c], lane)
                if own.weight.high <= faded:
                    own = overall
                spread = spread_of(&own, groups[g].overall_variance[lane], smoothing)
                distance = deviation(groups[g].x[lane], own.mean)
                total = distance * distance / spread + (exponent_of(spread) * M_LN2 + log_two_pi)
                product = mantissa_of(spread)
                if says_nothing(&overall, faded):
                    total, product = 0, 1
                sums[lane] += total
                products[lane] *= product
        total, product = 0, 1
        for lane in range(LANES):
            total += sums[lane]
            product *= products[lane]
        scores[c] -= 0.5 * (total + log(product))
