"""A vector as a normal distribution with a mean per class and one covariance for all.

That is linear discriminant analysis. The means are always up to date; `covariance.pyx` says when
the covariance is.
"""
cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, exp, fabs, log
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, memset

from ..engine.removal cimport Removal, clearly_above, left_after
from ..support.double_double cimport flush
from ..support.memory cimport close_gap, extended
from ..support.simd cimport vectorised
from ..support.values cimport (MAX_MEAN, MAX_NUMBER, array_bytes, check_number, is_missing, require,
                               shown, stored_length, to_number)
from .covariance cimport pending_rows
from .likelihood cimport Scores

from collections.abc import Mapping, Set

cdef enum:
    MAX_LENGTH = 4096
    LANES = 16

SHOWN = "(vector)"  # in an explanation, in place of hundreds of numbers
cdef double FARTHEST = 1e300  # a squared distance that overflows counts as this


@cython.final
cdef class Vector(Likelihood):
    def __cinit__(self, context, bint by_class=False):
        self.by_class = by_class

    def __dealloc__(self):
        PyMem_Free(self.x)
        PyMem_Free(self.groups)
        PyMem_Free(self.means)
        PyMem_Free(self.white_means)

    def __sizeof__(self):
        parts = self.covariance and self.covariance.parts or {}
        return self.dense_bytes(self.n_groups) + sum([part.nbytes for part in parts.values()])

    def dense_bytes(self, Py_ssize_t n_classes):
        """The scatter, its factor and its pending rows, and each mean twice."""
        return self.length * sizeof(double) * (
            2 * self.length + pending_rows(self.length) + 2 * n_classes)

    def kept_of_dropped(self):
        if self.covariance.parts is None:
            return "the shape of its covariance"

    def check_merge(self, Vector other not None):
        if self.length != other.length:
            raise ValueError(f"cannot merge: the vectors of {shown(self.name)} have {self.length} "
                             f"numbers in this model and {other.length} in the other")

    cdef int read(self, object value) except -1:
        """The first value sets the length, also for the rest of a batch that is being checked."""
        cdef Py_ssize_t j = 0, length = _length_of(value)
        if self.length == 0:
            _set_length(self, length)
        if length != self.length:
            raise ValueError(f"expected a vector of {self.length} numbers as before, got {length}")
        if not _read_array(value, self.spare, length):
            items = tuple(value.tolist() if hasattr(value, "tolist") else value)
            require(len(items) == length, "the vector changed its length while it was read")
            try:
                for j, item in enumerate(<tuple>items):
                    if PyFloat_CheckExact(item) and fabs(PyFloat_AS_DOUBLE(item)) <= MAX_NUMBER:
                        self.spare[j] = PyFloat_AS_DOUBLE(item)
                    else:
                        self.spare[j] = _to_item(item)
            except (TypeError, ValueError) as error:
                raise type(error)(f"item {j} of the vector: {error}") from None
        return _hold_spare(self)

    cdef bytes packed(self):
        """The value held, as floats if that loses nothing, or else as doubles."""
        cdef Py_ssize_t j
        cdef float* floats = <float*>self.spare
        for j in range(self.length):
            if not (fabs(self.x[j]) < 1e38 and <float>self.x[j] == self.x[j]):
                return array_bytes(self.x, self.length, sizeof(double))
            floats[j] = <float>self.x[j]
        return array_bytes(floats, self.length, sizeof(float))

    cdef int unpack(self, bytes packed) except -1:
        """Hold again what `packed` gave. The length is known."""
        require(packed is not None, "a kept vector is malformed")
        cdef Py_ssize_t size = len(packed) // self.length
        require(size * self.length == len(packed) and size in (4, 8)
                and _copy(<const char*>packed, size, size, self.spare, self.length),
                "a kept vector is malformed")
        return _hold_spare(self)

    cdef bint measure(self) except -1:
        """Set each class's `distance`. False while all vectors have been the same."""
        cdef Py_ssize_t c, length = self.length
        cdef Group* group
        cdef double* mean
        if self.covariance is None or self.covariance.variance == 0:
            return False
        _cover(self, self.context.n_classes)
        if not self.centre_whitened:
            self.covariance.whiten(self.centre, self.white_centre)
        if not self.x_whitened:
            self.covariance.whiten(self.x, self.white_x)
        self.centre_whitened = self.x_whitened = True
        for c in range(self.context.n_classes):
            group, mean = &self.groups[c], self.white_means + c * length
            if group.weight:
                if not group.whitened:
                    self.covariance.whiten(self.means + c * length, mean)
                    group.radius = squared_distance(mean, self.white_centre, length)
                    group.whitened = True
                group.distance = squared_distance(mean, self.white_x, length)
        return True

    cdef int score(self, double* scores) except -1:
        cdef Py_ssize_t c, n = self.context.n_classes
        if not self.measure():
            return 0
        cdef Scores own = Scores(2 * n)
        for c in range(n):
            own.values[c] = self.covariance.log_peak - 0.5 * self.groups[c].distance
            own.values[n + c] = self.groups[c].weight
        fill_unseen(own.values, own.values + n, n)
        for c in range(n):
            scores[c] += own.values[c]
        return 0

    cdef list explain(self, object value):
        return Likelihood.explain(self, SHOWN)

    cdef int learn(self, int32_t c, double w) except -1:
        _prepare(self, c + 1)
        _welford(self, c, self.x, w)
        return _refresh(self) if self.covariance.is_due() else 0

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        cdef double w = removal.weight, weight = self.mass(c), taken
        cdef const double* mean = self.means + c * self.length
        if weight and not clearly_above(removal, w, weight):
            taken = w * squared_distance(self.x, mean, self.length)
            if left_after(removal, weight, w):
                taken *= weight / (weight - w)
            memset(self.spare, 0, self.length * sizeof(double))
            if taken <= (1 + 1e-6) * self.groups[c].m2 + self.groups[c].noise + (
                    1e-20 * w * squared_distance(self.x, self.spare, self.length)):
                return 0
        raise ValueError("this vector cannot be among those learned in this class")

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        if self.mass(c) == 0:
            return 0
        if left_after(removal, self.groups[c].weight, removal.weight):
            _welford(self, c, self.x, -removal.weight)
            if _is_within(self.means + c * self.length, self.length, MAX_MEAN):
                return _refresh(self) if self.covariance.is_due() else 0
        _clear(self, c)
        return _refresh(self)

    cdef double mass(self, int32_t c) noexcept:
        return self.groups[c].weight if c < self.n_groups else 0

    cdef object size(self):
        return self.length

    cdef int rescale(self, double factor, double faded) except -1:
        cdef Py_ssize_t c
        if self.covariance is None:
            return 0
        for c in range(self.n_groups):
            self.groups[c].weight *= factor
            self.groups[c].m2 = flush(self.groups[c].m2 * factor)
            self.groups[c].noise = flush(self.groups[c].noise * factor)
            if self.groups[c].weight <= faded:
                _clear(self, c)
        for c in range(self.n_groups * self.length):
            self.means[c] = flush(self.means[c])
        self.covariance.rescale(factor)
        return _refresh(self)

    cdef int drop_class(self, int32_t c) except -1:
        cdef Py_ssize_t k
        cdef double m2 = 0, noise = 0
        if c >= self.n_groups:
            return 0
        cdef Group gone = self.groups[c]
        close_gap(self.groups, c, self.n_groups, sizeof(Group))
        close_gap(self.means, c, self.n_groups, self.length * sizeof(double))
        close_gap(self.white_means, c, self.n_groups, self.length * sizeof(double))
        for k in range(self.n_groups):
            m2, noise = m2 + self.groups[k].m2, noise + self.groups[k].noise
        self.covariance.drop_class(c, gone.m2 / (gone.m2 + m2) if gone.m2 else 0, noise)
        return _refresh(self) if gone.weight else 0

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        """Chan's formula: each of their classes is one heavy value, plus its own scatter."""
        cdef Vector source = <Vector?>other
        cdef Py_ssize_t c
        if source.covariance is None:
            return 0
        if self.length == 0:
            _set_length(self, source.length)
        _prepare(self, self.context.n_classes)
        for c in range(source.context.n_classes):
            if factor * source.mass(c):
                _welford(self, classes[c], source.means + c * self.length, factor * source.mass(c))
                self.groups[classes[c]].m2 += factor * source.groups[c].m2
                self.groups[classes[c]].noise += factor * source.groups[c].noise
        self.covariance.merge(source.covariance, classes, factor)
        return _refresh(self)

    cdef dict dump(self):
        cdef Py_ssize_t c, used = self.n_groups
        while used and self.groups[used - 1].weight == 0:
            used -= 1
        return {
            "groups": [[self.groups[c].weight, self.groups[c].m2, self.groups[c].noise]
                       for c in range(used)],
            "means": array_bytes(self.means, used * self.length, sizeof(double)),
            "centre": array_bytes(self.centre, self.length, sizeof(double)),
            "covariance": self.covariance.dump(),
        }

    cdef int load(self, dict state) except -1:
        cdef Py_ssize_t c, length = stored_length(state["centre"], sizeof(double))
        cdef Py_ssize_t used = len(state["groups"])
        cdef Group* group
        require(used <= self.context.n_classes, "more means than classes")
        require(0 < length <= MAX_LENGTH
                and stored_length(state["means"], length * sizeof(double)) == used
                and len(state["covariance"]["scatter"]) == length * (length + 1) * 4,
                "an array has the wrong size")
        _set_length(self, length)
        _prepare(self, self.context.n_classes)
        _load_means(state["centre"], self.centre)
        _load_means(state["means"], self.means)
        for c in range(used):
            group = &self.groups[c]
            group.weight, group.m2, group.noise = state["groups"][c]
            require(0 <= group.weight <= 1e90 and 0 <= group.m2 <= 1e295
                    and 0 <= group.noise <= 1e300, "a weight or variance is out of range")
        self.covariance.load({**state["covariance"]})
        return require(all([0 <= c < self.n_groups for c in self.covariance.parts or ()]),
                       "a scatter belongs to no class")


# Reading.

cdef Py_ssize_t _length_of(object value) except -1:
    if type(value) is not list and (
            isinstance(value, (str, bytes, bytearray, Mapping, Set))
            or not hasattr(value, "__len__") or getattr(value, "ndim", 1) != 1):
        shape = f" of shape {value.shape}" if hasattr(value, "shape") else ""
        raise TypeError(f"expected a vector, as a list of numbers or an array of one dimension; "
                        f"got {shown(value)} ({type(value).__name__}{shape})")
    if not 0 < len(value) <= MAX_LENGTH:
        raise ValueError(f"a vector must have from 1 to {MAX_LENGTH} numbers, got {len(value)}")
    return len(value)


cdef double _to_item(object item) except? -1:
    if is_missing(item):
        raise ValueError(f"it is missing ({shown(item)}); only a whole vector may be")
    cdef double x = to_number(item)
    check_number(x)
    return x


cdef bint _read_array(object value, double* x, Py_ssize_t length) except -1:
    """The quick way, for numpy's plain arrays. False if the value must be read item by item."""
    cdef Py_buffer view
    if type(value).__name__ != "ndarray" or value.dtype.kind != "f":
        return False
    PyObject_GetBuffer(value, &view, PyBUF_RECORDS_RO)
    try:
        return (view.ndim == 1 and view.shape[0] == length and view.format in (b"f", b"d")
                and _copy(<const char*>view.buf, view.itemsize, view.strides[0], x, length))
    finally:
        PyBuffer_Release(&view)


cdef bint _copy(const char* items, size_t size, Py_ssize_t stride, double* x,
                Py_ssize_t length) noexcept:
    """From floats or doubles. True if all are in range."""
    cdef Py_ssize_t j
    cdef float narrow
    cdef bint sound = True
    for j in range(length):
        if size == sizeof(float):
            memcpy(&narrow, items + j * stride, sizeof(float))
            x[j] = narrow
        else:
            memcpy(&x[j], items + j * stride, sizeof(double))
        sound &= fabs(x[j]) <= MAX_NUMBER
    return sound


cdef int _hold_spare(Vector self) except -1:
    """A row is usually predicted and then learned, and once is enough to whiten it."""
    if memcmp(self.x, self.spare, self.length * sizeof(double)):
        memcpy(self.x, self.spare, self.length * sizeof(double))
        self.changed, self.x_whitened = True, False
    return 0


cdef int _load_means(object data, double* means) except -1:
    memcpy(means, <const char*><bytes>data, len(data))
    return require(_is_within(means, stored_length(data, sizeof(double)), MAX_MEAN),
                   "a mean is out of range")


cdef bint _is_within(const double* x, Py_ssize_t length, double limit) noexcept:
    cdef Py_ssize_t j
    for j in range(length):
        if not fabs(x[j]) <= limit:
            return False
    return True


# The statistics.

cdef int _set_length(Vector self, Py_ssize_t length) except -1:
    self.x = <double*>extended(NULL, 0, 5 * length, sizeof(double))
    self.spare, self.centre = self.x + length, self.x + 2 * length
    self.white_x, self.white_centre = self.x + 3 * length, self.x + 4 * length
    self.length = length
    return 0


cdef int _prepare(Vector self, Py_ssize_t n_classes) except -1:
    if self.covariance is None:
        self.covariance = Covariance(self.length, self.by_class)
    return _cover(self, n_classes)


cdef int _cover(Vector self, Py_ssize_t n_classes) except -1:
    cdef size_t row = self.length * sizeof(double)
    if n_classes > self.n_groups:
        self.groups = <Group*>extended(self.groups, self.n_groups, n_classes, sizeof(Group))
        self.means = <double*>extended(self.means, self.n_groups, n_classes, row)
        self.white_means = <double*>extended(self.white_means, self.n_groups, n_classes, row)
        self.n_groups = n_classes
    return 0


cdef int _welford(Vector self, Py_ssize_t c, const double* x, double w) except -1:
    """A negative w undoes a positive one. The class must keep some weight."""
    cdef Py_ssize_t j
    cdef Group* group = &self.groups[c]
    cdef double* mean = self.means + c * self.length
    cdef double share = w / (group.weight + w), moved = group.weight * share
    cdef double change = moved * squared_distance(x, mean, self.length)
    for j in range(self.length):
        self.spare[j] = x[j] - mean[j]
        mean[j] += share * self.spare[j]
    if w < 0:
        group.noise += 1e-13 * group.m2 * group.weight / (group.weight + w)
    group.weight += w
    group.m2 = max(group.m2 + change, 0)
    group.whitened = False
    return self.covariance.add(c, self.spare, moved)


cdef int _clear(Vector self, Py_ssize_t c) except -1:
    if self.covariance.parts:
        self.covariance.parts.pop(c, None)
    memset(&self.groups[c], 0, sizeof(Group))
    memset(self.means + c * self.length, 0, self.length * sizeof(double))
    return 0


cdef int _refresh(Vector self) except -1:
    cdef Py_ssize_t c, j, length = self.length
    cdef double weight, total = 0, between = 0, freedom = 0, unit = self.context.clock.scale
    cdef const double* mean
    memset(self.centre, 0, length * sizeof(double))
    for c in range(self.n_groups):
        weight, mean = self.groups[c].weight, self.means + c * length
        self.groups[c].whitened = False
        if weight:
            between += total * (weight / (total + weight)) * squared_distance(
                mean, self.centre, length)
            total += weight
            freedom += max(weight / unit - 1, 0)
            for j in range(length):
                self.centre[j] += weight / total * (mean[j] - self.centre[j])
    self.x_whitened = self.centre_whitened = False
    return self.covariance.refresh(freedom, max(freedom * unit, min(total, unit)),
                                   between / (total * length) if total else 0)


# Scoring.

cdef double squared_distance(const double* a, const double* b, Py_ssize_t length) noexcept:
    cdef double total
    _add_squares(a, b, length, &total)
    return total if total < FARTHEST else FARTHEST


cdef vectorised _add_squares(const double* a, const double* b, Py_ssize_t length,
                             double* result) noexcept:
    cdef double[LANES] sums
    cdef double total = 0
    cdef Py_ssize_t _, k
    for k in range(LANES):
        sums[k] = 0
    for _ in range(length // LANES):
        for k in range(LANES):
            sums[k] += (a[k] - b[k]) * (a[k] - b[k])
        a, b = a + LANES, b + LANES
    for k in range(LANES):
        total += sums[k]
    for k in range(length % LANES):
        total += (a[k] - b[k]) * (a[k] - b[k])
    result[0] = total


cdef void fill_unseen(double* scores, const double* weights, Py_ssize_t n_classes) noexcept:
    """Give each class without weight the log-likelihood of the mixture of the others."""
    cdef Py_ssize_t c
    cdef double best = -INFINITY, total = 0, mixed = 0
    cdef bint any_unseen = False
    for c in range(n_classes):
        any_unseen |= weights[c] == 0
        best = max(best, scores[c]) if weights[c] else best
    for c in range(n_classes if any_unseen else 0):
        if weights[c]:
            total += weights[c]
            mixed += weights[c] * exp(scores[c] - best)
    for c in range(n_classes if any_unseen else 0):
        if weights[c] == 0:
            scores[c] = best + log(mixed / total) if total else 0
