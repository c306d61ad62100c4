"""A vector against the class means, in the space where its pooled covariance is the identity."""
from libc.math cimport log, sqrt

from ..likelihoods.vector cimport fill_unseen, squared_distance
from .constants cimport LANES

cdef extern from *:
    const double TEMPER "2.0"  # a tempered density is the density to the power T / (T + √length)
    const double MOST_LEVERAGE "0.9"  # of a row on the covariance, when it is left out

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


cdef int write_vector(Vector vector, bint with_density, const Reading* reading,
                      float* terms) except -1:
    """Two lanes, or three."""
    cdef Py_ssize_t c, n = reading.n_classes
    cdef Triangles sides
    cdef double* densities = reading.scratch + 3 * n
    if not _measure(vector, reading, &sides):
        return 0
    # Few rows understate the variance, which shows as no mean being as near as it should be.
    cdef double nearest = 1e300
    for c in range(n):
        nearest = min(nearest, sides.row_to_mean[c]) if sides.weights[c] else nearest
    for c in range(n):
        densities[c] = (nearest - sides.row_to_mean[c]) / (2 * max(nearest / vector.length, 1))
    fill_unseen(densities, sides.weights, n)
    cdef double density, root = sqrt(vector.length)
    for c in range(n):
        density = min(max(densities[c], -1e30), 1e30)
        terms[c * LANES + ANGLE] = root * _cosine(&sides, c)
        terms[c * LANES + TEMPERED] = density * TEMPER / (root + TEMPER)
        if with_density:
            terms[c * LANES + DENSITY] = density
    return 0


cdef bint compare_vector(Vector vector, const Reading* reading, Py_ssize_t c, double* angle,
                         double* nearness) except -1:
    """Add the row's cosine with a class's mean, and minus the log of its distance, if any."""
    cdef Triangles sides
    if not (_measure(vector, reading, &sides) and sides.weights[c]):
        return False
    angle[0] += _cosine(&sides, c)
    nearness[0] -= log(1 + sides.row_to_mean[c])
    return True


cdef bint _measure(Vector vector, const Reading* reading, Triangles* sides) except -1:
    cdef Py_ssize_t c, n = reading.n_classes
    if not vector.measure():
        return False
    sides[0] = Triangles(squared_distance(vector.white_x, vector.white_centre, vector.length),
                         reading.scratch, reading.scratch + n, reading.scratch + 2 * n)
    for c in range(n):
        sides.row_to_mean[c] = vector.groups[c].distance
        sides.centre_to_mean[c] = vector.groups[c].radius
        sides.weights[c] = vector.groups[c].weight
    if (c := reading.own.c) >= 0:
        _leave_out(vector, sides, n, c, reading.own.weight / reading.scales[c])
        # Of a pair, the covariance has been fitted to just what tells the two apart.
        return sides.weights[c] > 1.5 * reading.own.weight / reading.scales[c]
    return True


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
