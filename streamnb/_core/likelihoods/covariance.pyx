"""The covariance that a vector's classes share, and whitening by it.

Factorising costs length**3, so the covariance is only refreshed now and then. Learning alone
decides when. The factor is a function of what was settled then, so it is never stored, and it makes
no difference when a prediction first asks for it.
"""
cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport M_PI, fabs, log, sqrt
from libc.string cimport memcpy

from ..support.double_double cimport flush
from ..support.simd cimport vectorised
from ..support.values cimport require, stored_length

from operator import index

from ..engine.lock import Lock

cdef Py_ssize_t ALWAYS_FRESH = 32   # so short a vector is refreshed with every row
cdef Py_ssize_t MOST_PENDING = 512  # rows; or the length, if that is less
cdef double MOST_CHANGE = 0.125     # of the trace
cdef double LEAST_SHRINKAGE = 1e-9
cdef Py_ssize_t MOST_PARTS_BYTES = 1 << 27

cdef object np = None, blas, dpotrf, dsyrk, dtrsv
cdef object limiting = Lock()  # The number of threads belongs to the whole process.


cdef int _import() except -1:
    """They take longer to import than all the rest, and only vectors need them."""
    global np, blas, dpotrf, dsyrk, dtrsv
    from scipy.linalg.blas import dsyrk, dtrsv
    from scipy.linalg.lapack import dpotrf
    from threadpoolctl import ThreadpoolController
    blas = ThreadpoolController().select(user_api="blas")
    import numpy as np
    return 0


cdef object _on_one_thread(Covariance self, object routine, tuple arguments):
    """More threads round differently, and on a busy machine they mostly wait for each other."""
    if self.length <= ALWAYS_FRESH:  # too small for BLAS to share out
        return routine(*arguments)
    with limiting, blas.limit(limits=1):
        return routine(*arguments)


@cython.final
cdef class Covariance:
    """Weights are in stored units."""

    def __cinit__(self, Py_ssize_t length, bint by_class):
        if np is None:
            _import()
        self.length, self.parts = length, {} if by_class else None
        self.scatter = np.zeros((length, length), order="F")
        self.deviations = np.empty((pending_rows(length), length))
        self.weights = np.empty(pending_rows(length))
        self.operand_values = self.operand = np.empty(length)

    cdef int add(self, int32_t c, const double* deviation, double w) except -1:
        """Add w times the outer product, or with a negative w take it out. `c` may be -1."""
        cdef Py_ssize_t j
        cdef double size = 0
        cdef double[::1] values
        for j in range(self.length):
            size += fabs(w) * deviation[j] * deviation[j]
        if size == 0:
            return 0
        if c >= 0 and (part := _part(self, c)) is not None:
            values = part
            _add_product(&values[0], deviation, self.length, w)
        if self.n_pending == self.weights.shape[0]:
            _fold(self)
        memcpy(&self.deviations[self.n_pending, 0], deviation, self.length * sizeof(double))
        self.weights[self.n_pending] = w
        self.n_pending += 1
        self.change += size
        if w < 0:
            self.noise += 1e-13 * size
        return 0

    cdef bint is_due(self) noexcept:
        return (self.length <= ALWAYS_FRESH or self.n_pending == self.weights.shape[0]
                or self.change >= MOST_CHANGE * self.trace)

    cdef int refresh(self, double freedom, double weight, double between) except -1:
        """The scatter over `weight` is the covariance.

        Until some class has two different vectors, the variance `between` the classes stands in.
        """
        _fold(self)
        if self.trace <= self.noise and (self.trace or self.noise):
            self.scatter.fill(0)
            self.trace = self.noise = 0
        self.freedom = max(freedom, 1)
        self.variance = self.trace / (self.length * weight) if self.trace and weight else between
        self.variance = _usable(self.variance)
        self.factorised, self.factor = False, None
        return 0

    cdef int whiten(self, const double* x, double* white) except -1:
        """Map x to where the covariance is the identity. `variance` must be positive."""
        cdef Py_ssize_t j
        cdef double scale = 1 / sqrt(self.variance)
        cdef double* values = &self.operand_values[0]
        if not self.factorised:
            _factorise(self)
        for j in range(self.length):
            values[j] = x[j] * scale
        if self.factor is not None:
            dtrsv(self.factor, self.operand, 1, 0, 1, 0, 0, 1)  # lower, and in place
        memcpy(white, values, self.length * sizeof(double))
        return 0

    # A refresh must follow each of these three.

    cdef int rescale(self, double factor) except -1:
        _fold(self)
        for scatter in (self.scatter, *(self.parts or {}).values()):
            scatter *= factor
            scatter[abs(scatter) < DBL_MIN] = 0
        self.noise = flush(self.noise * factor)
        return 0

    cdef int merge(self, Covariance other, const int32_t* classes, double factor) except -1:
        cdef Py_ssize_t i
        self.scatter += factor * other.scatter
        self.noise += factor * other.noise
        for i in range(other.n_pending):
            self.add(-1, &other.deviations[i, 0], factor * other.weights[i])
        if other.parts is None:
            self.parts = None
        for i, theirs in (other.parts or {}).items():
            if (part := _part(self, classes[i])) is not None:
                part += factor * theirs
        return 0

    cdef int drop_class(self, int32_t c, double share, double noise) except -1:
        """The class has this `share` of the trace, and the others have this `noise`.

        Without the parts, it is taken to have had the shape of the rest.
        """
        if self.parts is not None:
            self.parts = {k - (k > c): part for k, part in self.parts.items() if k != c}
        if share:
            _fold(self)
            self.noise = noise
            if self.parts is None:
                self.scatter *= 1 - share
            else:
                self.scatter[np.tri(self.length, dtype=bool)] = sum(
                    [self.parts[k] for k in sorted(self.parts)])
        return 0

    cdef dict dump(self):
        parts = {} if self.parts is None else {
            "parts": [[c, self.parts[c].tobytes()] for c in sorted(self.parts)]}
        return {"scatter": self.scatter[np.tri(self.length, dtype=bool)].tobytes(),
                "deviations": self.deviations.base[:self.n_pending].tobytes(),
                "weights": self.weights.base[:self.n_pending].tobytes(),
                "change": self.change, "noise": self.noise, "variance": self.variance,
                "freedom": self.freedom, **parts}

    cdef int load(self, dict state) except -1:
        cdef Py_ssize_t length = self.length, n = stored_length(state["weights"], sizeof(double))
        require(n < self.weights.shape[0], "too many deviations are pending")
        self.scatter[np.tri(length, dtype=bool)] = _stored(
            state["scatter"], length * (length + 1) // 2, 1e295)
        self.parts = None if "parts" not in state else {
            index(c): _stored(part, length * (length + 1) // 2, 1e295).copy()
            for c, part in state["parts"]}
        self.deviations.base[:n].flat = _stored(state["deviations"], n * length, 1e121)
        self.weights.base[:n] = _stored(state["weights"], n, 1e120)
        self.n_pending, self.trace = n, _trace(self.scatter)
        self.change, self.noise = state["change"], state["noise"]
        require(state["variance"] >= 0, "a covariance is out of range")
        self.variance, self.freedom = _usable(state["variance"]), state["freedom"]
        return require(self.trace >= 0 and 0 <= self.change <= 1e300 and 0 <= self.noise <= 1e300
                       and 1 <= self.freedom <= 1e120, "a covariance is out of range")


cdef Py_ssize_t pending_rows(Py_ssize_t length) noexcept:
    return min(length, MOST_PENDING)


cdef object _part(Covariance self, int32_t c):
    """None if the parts are not kept, or have just outgrown their bound."""
    cdef Py_ssize_t size = self.length * (self.length + 1) // 2
    if self.parts is not None and c not in self.parts:
        if (len(self.parts) + 1) * size * <Py_ssize_t>sizeof(double) > MOST_PARTS_BYTES:
            self.parts = None
        else:
            self.parts[c] = np.zeros(size)
    return None if self.parts is None else self.parts[c]


cdef vectorised _add_product(double* part, const double* x, Py_ssize_t length, double w) noexcept:
    cdef Py_ssize_t i, j
    cdef double scale
    for i in range(length):
        scale = w * x[i]
        for j in range(i + 1):
            part[j] += scale * x[j]
        part += i + 1


cdef inline double _usable(double variance) noexcept:
    """Faded or unlearned classes can leave a scatter over next to no weight."""
    return min(variance, 1e300) if variance >= 1e-290 else 0


cdef object _stored(object data, Py_ssize_t count, double limit):
    require(stored_length(data, sizeof(double)) == count, "an array has the wrong size")
    values = np.frombuffer(data)
    require((abs(values) <= limit).all(), "a covariance is out of range")
    return values


cdef double _trace(double[::1, :] matrix) noexcept:
    cdef Py_ssize_t j
    cdef double total = 0
    for j in range(matrix.shape[0]):
        total += matrix[j, j]
    return total


cdef int _fold(Covariance self) except -1:
    """Move the pending deviations into the scatter, each run of one sign in one product."""
    cdef Py_ssize_t i, j, start = 0
    cdef double root
    for i in range(self.n_pending):
        root = sqrt(fabs(self.weights[i]))
        for j in range(self.length):
            self.deviations[i, j] *= root
        if i + 1 == self.n_pending or (self.weights[i] < 0) != (self.weights[i + 1] < 0):
            _on_one_thread(self, dsyrk, (
                -1.0 if self.weights[i] < 0 else 1.0, self.deviations.base[start:i + 1].T, 1.0,
                self.scatter, 0, 1, 1))  # lower, and in place
            start = i + 1
    self.n_pending, self.change, self.trace = 0, 0, _trace(self.scatter)
    return 0


cdef double _shrinkage(Covariance self) except -1:
    """The oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010)."""
    cdef double[::1, :] scatter = self.scatter
    cdef Py_ssize_t i, j
    cdef double share, squares = 0, p = self.length
    if self.trace == 0:
        return 1
    for j in range(self.length):
        for i in range(j, self.length):
            share = scatter[i, j] / self.trace
            squares += share * share * (1 if i == j else 2)
    cdef double above = (1 - 2 / p) * squares + 1
    cdef double below = (self.freedom + 1 - 2 / p) * (squares - 1 / p)
    return max(above / below, LEAST_SHRINKAGE) if below > above > 0 else 1


cdef int _factorise(Covariance self) except -1:
    cdef double[::1, :] matrix
    cdef Py_ssize_t j
    cdef double shrinkage = _shrinkage(self)
    self.gain, self.log_peak = 0, -0.5 * self.length * log(2 * M_PI * self.variance)
    while shrinkage < 1:
        matrix = shrunk = self.scatter * ((1 - shrinkage) * self.length / self.trace)
        for j in range(self.length):
            matrix[j, j] += shrinkage
        if _on_one_thread(self, dpotrf, (shrunk, 1, 0, 1))[1] == 0:  # lower, and in place
            self.factor = shrunk
            self.gain = (1 - shrinkage) * self.length * self.variance / self.trace
            for j in range(self.length):
                self.log_peak -= log(matrix[j, j])
            break
        shrinkage *= 10  # Unlearning has left some direction a negative variance.
    self.factorised = True
    return 0
