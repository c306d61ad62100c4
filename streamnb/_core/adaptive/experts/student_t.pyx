"""A number as Student's t with 4 degrees of freedom, whose tails forgive an outlier."""
cimport cython
from libc.stdint cimport int32_t

from ...engine.removal cimport Removal
from ...likelihoods.gaussian cimport Gaussian
from ...likelihoods.moments cimport (Moments, add_moments, add_value_roughly, clear_moments,
                                     deviation, is_constant, pooled_roughly, remove_value,
                                     scale_moments, sound_moments)
from ...support.simd cimport vectorised
from ...support.values cimport require
from ..constants cimport MEAN_PRIOR, VARIANCE_PRIOR
from ..expert cimport FAST, Expert, Translation, aged
from ..grid cimport Grid


cdef vectorised _write(const Moments* moments, Py_ssize_t n_classes, double x, double unit,
                       double* terms, Py_ssize_t stride) noexcept:
    """The density to the power -2, from each class's moments shrunk toward those of all."""
    cdef Moments overall = pooled_roughly(moments, n_classes)
    if is_constant(&overall) or overall.m2.high <= 1e-200 * overall.weight.high:
        return
    cdef double weight, squares, rows, common, distance, tail
    cdef double precision = overall.weight.high / overall.m2.high
    cdef double for_spread = VARIANCE_PRIOR * unit, for_mean = MEAN_PRIOR * unit
    cdef double central = for_mean * deviation(x, overall.mean)
    cdef Py_ssize_t c
    for c in range(n_classes):
        weight = moments[c].weight.high
        squares, rows = moments[c].m2.high * precision + for_spread, weight + for_spread
        common = 1 / (squares * rows * (weight + for_mean))  # One division stands for three.
        distance = (weight * deviation(x, moments[c].mean) + central) * (squares * rows * common)
        common *= weight + for_mean
        tail = 1 + min(distance * distance * (precision / 4) * (rows * rows * common), 1e30)
        terms[c * stride] = (squares * squares * common) * tail * ((tail * tail) * (tail * tail))


cdef void _remove(Moments* moments, double x, double weight) noexcept:
    """A value that does not fit, as with a wrong age, empties the moments."""
    cdef Removal removal = Removal(weight=weight, fresh=0, precision=1e-13, age=0, strict=False)
    if weight and not (remove_value(moments, x, &removal) and sound_moments(moments)):
        clear_moments(moments)


@cython.final
cdef class LastingT(Expert):
    """From the moments that the engine keeps."""

    power = -0.5
    order_free = True

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Gaussian feature = <Gaussian>self.feature
        cdef Py_ssize_t c = self.setting.left_out, n_classes = self.setting.n_classes
        cdef double unit = feature.context.clock.scale
        cdef Moments whole
        if feature.n_moments < n_classes:
            feature.cover(n_classes)
        if c >= 0:
            whole = feature.moments[c]
            _remove(&feature.moments[c], x, self.setting.own(c, unit))
        _write(feature.moments, n_classes, x, unit, terms, stride)
        if c >= 0:
            feature.moments[c] = whole
        return 0


@cython.final
cdef class FastT(Expert):
    power = -0.5

    cdef Grid grid  # a row is one class's Moments

    def __cinit__(self, *_):
        self.grid = Grid(0, sizeof(Moments) // sizeof(double))

    cdef inline Moments* moments(self, Py_ssize_t c) noexcept:
        return <Moments*>self.grid.row(c)

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        if self.scale.spread:
            _write(self.moments(0), self.grid.rows, x, self.setting.unit[FAST], terms, stride)
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        add_value_roughly(self.moments(c), x, self.setting.weights[FAST])
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        _remove(self.moments(c), x, self.setting.weights[FAST])
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return self.grid.set_rows(n_classes)

    cdef int drop_class(self, int32_t c) except -1:
        self.grid.drop_row(c)
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        cdef Py_ssize_t c
        for c in range(self.grid.rows if memory == FAST else 0):
            if aged(self.moments(c).weight.high, factor):
                scale_moments(self.moments(c), factor)
            else:
                clear_moments(self.moments(c))

    cdef int merge(self, Expert expert, const Translation* theirs) except -1:
        cdef FastT other = <FastT?>expert
        cdef Py_ssize_t c
        cdef Moments moments
        for c in range(other.grid.rows):
            moments = other.moments(c)[0]
            scale_moments(&moments, theirs.factors[FAST])
            add_moments(self.moments(theirs.classes[c]), &moments)
        return 0

    cdef object dump(self):
        return self.grid.dump()

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        cdef Py_ssize_t c
        self.grid.load(state, self.grid.rows)
        for c in range(self.grid.rows):
            require(sound_moments(self.moments(c)), "a mean or variance is out of range")
        return 0
