"""A number as a normal distribution per class."""
from cpython.mem cimport PyMem_Free
from libc.math cimport M_PI, log
from libc.stdint cimport int32_t

from ..engine.clock cimport faded_below
from .likelihood cimport Likelihood
from ..support.memory cimport close_gap, extended, resized
from .moments cimport (add_moments, add_value, clear_moments, pooled, remove_value, scale_moments,
                       sound_moments, variance)
from ..engine.removal cimport Removal
from ..support.values cimport array_bytes, require, stored_array, stored_length


cdef inline Normal _normal(const Moments* moments, double overall, double smoothing) noexcept:
    cdef double spread = spread_of(moments, overall, smoothing)
    return Normal(moments.mean, 0.5 / spread, -0.5 * log(2 * M_PI * spread))


cdef class Gaussian(NumberLikelihood):
    def __dealloc__(self):
        PyMem_Free(self.moments)
        PyMem_Free(self.normals)

    def __sizeof__(self):
        return self.n_moments * (sizeof(Moments) + sizeof(Normal))

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        """Make room for this many classes, and mark what is derived from them out of date."""
        if n_classes > self.n_moments:
            self.normals = <Normal*>resized(self.normals, n_classes, sizeof(Normal))
            self.moments = <Moments*>extended(
                self.moments, self.n_moments, n_classes, sizeof(Moments))
            self.n_moments = n_classes
        self.n_normals = self.lane = 0
        return 0

    cdef int fit(self) except -1:
        cdef Py_ssize_t c, n_classes = self.context.n_classes
        self.cover(n_classes)
        cdef Moments overall = pooled(self.moments, n_classes)
        cdef double faded = faded_below(&self.context.clock)
        self.fitted_smoothing = self.context.var_smoothing
        self.fitted_rows = self.context.clock.rows
        self.constant = says_nothing(&overall, faded)
        self.n_normals = n_classes
        if not self.constant:
            for c in range(n_classes):
                self.normals[c] = _normal(
                    &self.moments[c] if self.moments[c].weight.high > faded else &overall,
                    variance(&overall), self.fitted_smoothing)
        return 0

    cdef bint has_normals(self) except -1:
        """Bring the normals up to date. There are none while the feature has been constant."""
        if (self.n_normals != self.context.n_classes or self.fitted_rows != self.context.clock.rows
                or self.fitted_smoothing != self.context.var_smoothing):
            self.fit()
        return not self.constant

    cdef int score(self, double* scores) except -1:
        cdef Py_ssize_t c
        if Gaussian.has_normals(self):
            for c in range(self.n_normals):
                scores[c] += log_density(&self.normals[c], self.x)
        return 0

    cdef int learn(self, int32_t c, double w) except -1:
        if c >= self.n_moments:
            self.cover(c + 1)
        self.n_normals = self.lane = 0
        add_value(&self.moments[c], self.x, w)
        return 0

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        self.cover(c + 1)
        cdef Moments trial = self.moments[c]
        if not remove_value(&trial, self.x, removal):
            raise ValueError(f"{self.x} cannot be among the values learned in this class")
        return 0

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        self.cover(c + 1)
        remove_value(&self.moments[c], self.x, removal)
        return 0

    cdef double mass(self, int32_t c) noexcept:
        return self.moments[c].weight.high if c < self.n_moments else 0

    cdef list evidence(self, Py_ssize_t n):
        """Each class's mean, and how much likelier it is there than in the other classes."""
        cdef Py_ssize_t c, n_classes = self.context.n_classes
        cdef Moments own, rest
        cdef Normal others
        cdef list found = []
        if not self.has_normals():
            return found
        own = pooled(self.moments, n_classes)
        cdef double overall = variance(&own)
        for c in range(n_classes):
            own = self.moments[c]
            clear_moments(&self.moments[c])
            rest = pooled(self.moments, n_classes)
            self.moments[c] = own
            if own.weight.high and rest.weight.high:
                others = _normal(&rest, overall, self.fitted_smoothing)
                found.append((c, own.mean.high,
                              self.normals[c].log_peak - log_density(&others, own.mean.high)))
        return found

    cdef int rescale(self, double factor, double faded) except -1:
        cdef Py_ssize_t c
        for c in range(self.n_moments):
            scale_moments(&self.moments[c], factor)
            if self.moments[c].weight.high <= faded:
                clear_moments(&self.moments[c])
        return self.cover(0)

    cdef int drop_class(self, int32_t c) except -1:
        close_gap(self.moments, c, self.n_moments, sizeof(Moments))
        return self.cover(0)

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        cdef Gaussian source = <Gaussian?>other
        cdef Moments theirs
        cdef Py_ssize_t c
        self.cover(self.context.n_classes)
        for c in range(min(source.n_moments, source.context.n_classes)):
            theirs = source.moments[c]
            scale_moments(&theirs, factor)
            add_moments(&self.moments[classes[c]], &theirs)
        return 0

    cdef dict dump(self):
        cdef Py_ssize_t used = self.n_moments
        while used and self.moments[used - 1].weight.high == 0:
            used -= 1
        return {"moments": array_bytes(self.moments, used, sizeof(Moments))}

    cdef int load(self, dict state) except -1:
        cdef Py_ssize_t c, count = stored_length(state["moments"], sizeof(Moments))
        require(count <= self.context.n_classes, "more moments than classes")
        self.cover(count)
        cdef Moments* stored = <Moments*>stored_array(state["moments"], count, sizeof(Moments))
        PyMem_Free(self.moments)
        self.moments = stored
        for c in range(count):
            require(sound_moments(&stored[c]), "a mean or variance is out of range")
        return 0
