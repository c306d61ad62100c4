"""A vector against the class means, in the space where its pooled covariance is the identity."""
cimport cython
from libc.math cimport sqrt

from ...likelihoods.encoded_text cimport EncodedText
from ...likelihoods.likelihood cimport Scores
from ...likelihoods.vector cimport Vector, fill_unseen, squared_distance
from ..constants cimport MOST_LEVERAGE, TEMPER
from ..expert cimport Expert
from ..mixer cimport Weights

from ...likelihoods.vector import SHOWN

# An embedding's numbers are far from normal, and its direction says more than its distance. So the
# density itself comes last, for the vectors that are normal after all.
cdef enum:
    ANGLE, TEMPERED, DENSITY


# Squared distances between the row, the centre of all rows, and each class's mean.
cdef struct Triangles:
    double row_to_centre
    double* row_to_mean
    double* centre_to_mean
    double* weights  # of the classes


@cython.final
cdef class Discriminant(Expert):
    """From the engine's means and covariance."""

    power = 0
    order_free = True

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        cdef Py_ssize_t c, n = self.setting.n_classes
        cdef Vector vector = ((<EncodedText>self.feature).vector
                              if isinstance(self.feature, EncodedText) else <Vector>self.feature)
        if not vector.measure():
            return 0
        cdef Scores room = Scores(4 * n)
        cdef Triangles sides = Triangles(
            squared_distance(vector.white_x, vector.white_centre, vector.length),
            room.values, room.values + n, room.values + 2 * n)
        cdef double* densities = room.values + 3 * n
        for c in range(n):
            sides.row_to_mean[c] = vector.groups[c].distance
            sides.centre_to_mean[c] = vector.groups[c].radius
            sides.weights[c] = vector.groups[c].weight
        if (c := self.setting.left_out) >= 0:
            _leave_out(vector, &sides, n, c, self.setting.own(c, vector.context.clock.scale))

        # Few rows understate the variance, which shows as no mean being as near as it should be.
        cdef double nearest = 1e300
        for c in range(n):
            nearest = min(nearest, sides.row_to_mean[c]) if sides.weights[c] else nearest
        for c in range(n):
            densities[c] = (nearest - sides.row_to_mean[c]) / (2 * max(nearest / vector.length, 1))
        fill_unseen(densities, sides.weights, n)
        cdef double root = sqrt(vector.length)
        for c in range(n):
            terms[c * stride + ANGLE] = root * _cosine(&sides, c)
            terms[c * stride + TEMPERED] = densities[c] * TEMPER / (root + TEMPER)
            if self.n_terms > DENSITY:
                terms[c * stride + DENSITY] = densities[c]
        return 0

    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row):
        return [(self.feature.name, SHOWN, weights.scores_of(terms, stride, first, self.n_terms))]


cdef double _cosine(const Triangles* sides, Py_ssize_t c) noexcept:
    """Of the angle at the centre, between the row and a class's mean."""
    cdef double product = 2 * sqrt(sides.row_to_centre) * sqrt(sides.centre_to_mean[c])
    if not (sides.weights[c] and product > 0):
        return 0
    return max(-1, min(1, (
        sides.row_to_centre + sides.centre_to_mean[c] - sides.row_to_mean[c]) / product))


cdef void _leave_out(Vector vector, Triangles* sides, Py_ssize_t n_classes, Py_ssize_t own,
                     double w) noexcept:
    """Take the row out of its class's mean and, by Sherman and Morrison, out of the covariance.

    Both act along the row's deviation u from that mean. A name in `along` is a product with u.
    """
    cdef Py_ssize_t c, length = vector.length
    cdef double rest = sides.weights[own] - w, size = sides.row_to_mean[own], along_mean
    if rest <= 1e-9 * w or max(size, sides.row_to_centre) > 1e100:
        sides.weights[own] = 0
        return
    cdef double moved = w / rest
    cdef double along_centre = (sides.row_to_centre + size - sides.centre_to_mean[own]) / 2
    # A leverage of 1 or more is that of a row which the covariance has yet to take in.
    cdef double leverage = vector.covariance.gain * w * (1 + moved) * size
    cdef double stretch = 0
    if 0 < leverage < 1:
        leverage = min(leverage, MOST_LEVERAGE)
        stretch = leverage / ((1 - leverage) * size)
    sides.weights[own] = rest
    sides.row_to_mean[own] = size * (1 + moved) ** 2
    sides.centre_to_mean[own] = max(
        sides.centre_to_mean[own] + moved * (moved * size - 2 * (along_centre - size)), 0)
    for c in range(n_classes if stretch else 0):
        if sides.weights[c]:
            along_mean = size * (1 + moved) if c == own else (
                size + sides.row_to_mean[c] - squared_distance(
                    vector.white_means + own * length, vector.white_means + c * length, length)) / 2
            sides.row_to_mean[c] = min(sides.row_to_mean[c] + stretch * along_mean ** 2, 1e300)
            sides.centre_to_mean[c] = min(
                sides.centre_to_mean[c] + stretch * (along_centre - along_mean) ** 2, 1e300)
    sides.row_to_centre += stretch * along_centre ** 2
