"""Naive Bayes over numbers and categories: each class's counts of codes, and Welford moments."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy, memset

from ..support.memory cimport extended
from ..support.simd cimport widely_vectorised
from .constants cimport CLASS_PRIOR, CODES, LANES, MISSING
from .floats cimport WIDTH, Floats, least, log_of, most, spread
from .weights cimport finish

import numpy as np

from .arrays import Field, aligned, allocate

cdef extern from *:
    const double CELL_PRIOR "3.0"      # imaginary rows with a code, split as all rows are
    const float VARIANCE_PRIOR "4.0f"  # imaginary rows that pull a class's variance to that of all
    const float MEAN_PRIOR "0.4f"      # and its mean
    const float WIDEST_SLOPE "4.0f"    # standard deviations
    const float CLIP "8.0f"            # no term puts a class further than this below its best
    const int BLUR "16"                # a blurred value also counts in 1 / BLUR of the bins a side

cdef enum:
    MASS, OFFSET, VARIANCE


@cython.final
cdef class Counts:
    """Rows age by making a new row's stored weight, the unit, ever larger."""

    STATE = {
        "units": Field(("class",), low=1, high=1e30, fill=1),
        "totals": Field(("class",)),
        "cells": Field(("feature", CODES, "class")),
        "masses": Field(("class", "feature")),
        "means": Field(("class", "feature"), low=-1e120, high=1e120),
        "variances": Field(("class", "feature"), high=1e250),
    }

    def __init__(self, dict sizes, Codebook book not None, bint blurred):
        """A short memory has too few rows for fine bins, and is `blurred`."""
        self.book, self.blurred = book, blurred
        self.factors = np.zeros(0)
        allocate(self, sizes)

    def merge(self, Counts other not None, fading):
        """Add counts with the same codes, after multiplying ours by `fading`."""
        ours, theirs = np.asarray(self.units), np.asarray(other.units)
        self.totals = self.totals * (fading / ours) + other.totals / theirs
        self.cells = self.cells * (fading / ours) + other.cells / theirs
        self.masses, self.means, self.variances = _pooled(
            self.masses * (fading / ours)[:, None], self.means, self.variances,
            other.masses / theirs[:, None], other.means, other.variances)
        self.units = np.ones_like(ours)

    def merge_classes(self, Py_ssize_t gone, Py_ssize_t kept):
        factor = self.units[kept] / self.units[gone]
        self.totals[kept] += factor * self.totals[gone]
        cells = np.asarray(self.cells)
        cells[..., kept] += factor * cells[..., gone]
        masses, means, variances = map(np.asarray, (self.masses, self.means, self.variances))
        masses[kept], means[kept], variances[kept] = _pooled(
            masses[kept], means[kept], variances[kept],
            factor * masses[gone], means[gone], variances[gone])

    cdef void age(self, int32_t c, double factor) noexcept:
        cdef Py_ssize_t place, code
        cdef double unit = self.units[c] * factor
        self.units[c] = unit
        if unit > 1e30:
            self.units[c], self.totals[c] = 1, _aged(self.totals[c], unit)
            for place in range(self.cells.shape[0]):
                self.masses[c, place] = _aged(self.masses[c, place], unit)
                for code in range(CODES):
                    self.cells[place, code, c] = _aged(self.cells[place, code, c], unit)

    cdef void learn(self, Row row, int32_t c, double w) noexcept:
        """A negative weight unlearns."""
        cdef Py_ssize_t i, place, code, near, reach
        cdef double mass, share, gap, variance
        w *= self.units[c]
        _add(&self.totals[c], w)
        for i in range(row.size):
            place = row.places[i]
            code, reach = row.codes[place], 0
            if not self.book.is_level[place]:
                reach = self.book.sizes[place] // BLUR if self.blurred else 0
                mass = _add(&self.masses[c, place], w)
                share = w / mass if mass else 1
                gap = row.values[place] - self.means[c, place]
                variance = (1 - share) * (self.variances[c, place] + share * gap * gap)
                gap = self.means[c, place] + share * gap if mass else 0
                # What has decayed to nothing would end as a slow subnormal.
                self.means[c, place] = min(max(gap, -1e100), 1e100) if abs(gap) > 1e-150 else 0
                self.variances[c, place] = min(variance, 1e201) if variance > 1e-250 else 0
            _add(&self.cells[place, code, c], w if code != MISSING else 0)
            for near in range(1, reach + 1):
                share = w * (reach + 1 - near) / (reach + 1)
                if code >= near:
                    _add(&self.cells[place, code - near, c], share)
                if code + near < MISSING:
                    _add(&self.cells[place, code + near, c], share)

    cdef int prepare(self, Py_ssize_t n_classes, double alpha, LeftOut own) except -1 nogil:
        """Before a row's terms are written."""
        cdef Py_ssize_t c
        cdef double everything = 0
        self.n_classes, self.own = n_classes, own
        if self.factors.shape[0] < n_classes:
            with gil:
                self.factors, self.per_units = np.zeros((2, self.units.shape[0]))
                self.moments = aligned((3, self.units.shape[0] * LANES), np.float32)
        for c in range(n_classes):
            self.per_units[c] = 1 / self.units[c]
            everything += self.totals[c] * self.per_units[c]
        everything = cell_factor(everything, n_classes, alpha)
        for c in range(n_classes):
            self.factors[c] = everything / (CLASS_PRIOR * self.units[c] + max(
                self.totals[c] - own.weight * self.units[c] * (c == own.c), 0))
        return 0

    cdef void write_cells(self, Row row, Py_ssize_t block, float* chunk) noexcept nogil:
        """The share of each class's rows that had the code, in units of the smoothing."""
        cdef Py_ssize_t c, lane, place, n_classes = self.n_classes
        cdef LeftOut own = self.own
        cdef const double* cells
        cdef const double* factors = &self.factors[0]
        for lane in range(LANES):
            place = block * LANES + lane
            if row.codes[place] != MISSING:
                cells = &self.cells[place, row.codes[place], 0]
                for c in range(n_classes):
                    chunk[c * LANES + lane] = cells[c] * factors[c]
                if own.c >= 0:
                    chunk[own.c * LANES + lane] = factors[own.c] * max(
                        cells[own.c] - own.weight * self.units[own.c], 0)

    cdef void write_densities(self, Row row, Py_ssize_t block, float gain,
                              float* chunk) noexcept nogil:
        _standardise(self, row, block * LANES, self.n_classes, self.own)
        _student_t(self, self.n_classes, chunk)
        finish(chunk, self.n_classes, gain, CLIP)

    cdef int recode(self, Py_ssize_t place, const uint8_t* new_code, bytes before,
                    Sample sample) except -1:
        """Share each count out as the sample's rows went. With none, it goes to its `new_code`."""
        cdef Py_ssize_t slot, code, c, at, width = self.cells.shape[2], size = CODES * width
        cdef double* old = <double*>extended(NULL, 0, 2 * size, sizeof(double))
        cdef double* sampled = old + size
        cdef double* cells = &self.cells[place, 0, 0]
        cdef const uint8_t* former = before
        memcpy(old, cells, size * sizeof(double))
        memset(cells, 0, size * sizeof(double))
        for slot in range(len(before)):
            if (c := sample.classes[slot]) >= 0:
                sampled[former[slot] * width + c] += sample.weights[slot]
        for code in range(MISSING):
            for c in range(width):
                at = code * width + c
                if sampled[at] > 1e-60:
                    sampled[at] = old[at] / sampled[at]
                else:
                    cells[new_code[code] * width + c] += old[at]
        for slot in range(len(before)):
            if (c := sample.classes[slot]) >= 0 and (code := sample.codes[place, slot]) != MISSING:
                cells[code * width + c] += sample.weights[slot] * sampled[former[slot] * width + c]
        PyMem_Free(old)
        return 0


cdef double cell_factor(double everything, Py_ssize_t n_classes, double alpha) noexcept nogil:
    """Smoothing toward the class frequencies makes a thin cell say little about any class."""
    return (everything + CLASS_PRIOR * n_classes) / (CELL_PRIOR * alpha)


cdef void finish_cells(float* chunk, Py_ssize_t n_classes, float gain) noexcept nogil:
    _take_logs(chunk, n_classes * LANES)
    finish(chunk, n_classes, gain, CLIP)


cdef void write_slopes(Codebook book, Row row, Py_ssize_t block, Py_ssize_t n_classes, float gain,
                       float* chunk) noexcept nogil:
    """The terms of logistic regression, whose weights per class do all the work."""
    cdef Py_ssize_t i, place
    cdef float[LANES] slopes
    cdef float z
    for i in range(LANES):
        place = block * LANES + i
        z = (row.values[place] - book.origins[place]) * book.scales[place]
        slopes[i] = gain * least(most(z, -WIDEST_SLOPE), WIDEST_SLOPE) if z == z else 0
    for i in range(n_classes):
        memcpy(chunk + i * LANES, slopes, sizeof(slopes))


cdef tuple _pooled(masses, means, variances, more, their_means, their_variances):
    """Chan's formula, on arrays."""
    share, gap = more / np.maximum(masses + more, 1e-300), np.subtract(their_means, means)
    return (masses + more, means + share * gap,
            (1 - share) * (variances + share * gap**2) + share * their_variances)


cdef inline double _aged(double weight, double unit) noexcept:
    return weight / unit if weight > 1e-40 * unit else 0


cdef inline double _add(double* weight, double change) noexcept:
    """Unlearning leaves no rounding error behind."""
    weight[0] = weight[0] + change if weight[0] + change > 1e-9 * weight[0] else 0
    return weight[0]


cdef widely_vectorised _take_logs(float* terms, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        terms[i] = log_of(<float>1 + least(terms[i], 1e30))


cdef widely_vectorised _standardise(Counts counts, Row row, Py_ssize_t first,
                                    Py_ssize_t n_classes, LeftOut own) noexcept nogil:
    """Each class's moments about the row's values, in spreads, where single precision will do."""
    cdef double[LANES] values, scales
    cdef double per_unit
    cdef float rest, growth
    cdef float[LANES] mass, offset, variance
    cdef Py_ssize_t c, lane, at, stride = counts.masses.shape[1]
    cdef const double* masses = &counts.masses[0, first]
    cdef const double* means = &counts.means[0, first]
    cdef const double* variances = &counts.variances[0, first]
    cdef float* out_masses = &counts.moments[MASS, 0]
    cdef float* out_offsets = &counts.moments[OFFSET, 0]
    cdef float* out_variances = &counts.moments[VARIANCE, 0]
    for lane in range(LANES):
        values[lane] = row.values[first + lane] if row.codes[first + lane] != MISSING else 0
        scales[lane] = counts.book.scales[first + lane] * (row.codes[first + lane] != MISSING)
    for c in range(n_classes):
        per_unit, at = counts.per_units[c], c * stride
        for lane in range(LANES):
            mass[lane] = least(masses[at + lane] * per_unit, 1e12)
            offset[lane] = least(most((values[lane] - means[at + lane]) * scales[lane], -1e6), 1e6)
            variance[lane] = least(variances[at + lane] * scales[lane] * scales[lane], 1e12)
        for lane in range(LANES if c == own.c else 0):
            rest = mass[lane] - <float>own.weight
            growth = mass[lane] / rest if rest > <float>1e-3 * mass[lane] else 0
            variance[lane] = growth * most(
                variance[lane] - (growth - 1) * offset[lane] * offset[lane], 0)
            offset[lane] *= growth
            mass[lane] = rest if growth else 0
        memcpy(out_masses + c * LANES, mass, sizeof(mass))
        memcpy(out_offsets + c * LANES, offset, sizeof(offset))
        memcpy(out_variances + c * LANES, variance, sizeof(variance))


cdef widely_vectorised _student_t(Counts counts, Py_ssize_t n_classes, float* chunk) noexcept nogil:
    """With 4 degrees of freedom, whose tails forgive an outlier; shrunk toward that of all rows."""
    cdef Floats* masses = <Floats*>&counts.moments[MASS, 0]
    cdef Floats* offsets = <Floats*>&counts.moments[OFFSET, 0]
    cdef Floats* variances = <Floats*>&counts.moments[VARIANCE, 0]
    cdef Floats total, centre, pooled, mass, offset, variance
    cdef float[LANES] spreads, centres, stills
    cdef float tail
    cdef Py_ssize_t c, at, part, lane, parts = LANES // WIDTH
    for part in range(parts):
        total, centre, pooled = spread(1e-20), spread(0), spread(0)
        for c in range(n_classes):
            total += masses[c * parts + part]
            centre += masses[c * parts + part] * offsets[c * parts + part]
        total = spread(1) / total
        centre *= total
        for c in range(n_classes):
            offset = offsets[c * parts + part] - centre
            pooled += masses[c * parts + part] * (variances[c * parts + part] + offset * offset)
        (<Floats*>spreads)[part], (<Floats*>centres)[part] = pooled * total, centre
    for lane in range(LANES):  # A number that does not vary gives all classes the same term.
        stills[lane] = spreads[lane] <= <float>1e-10 * (<float>1 + centres[lane] * centres[lane])
        spreads[lane] = (<float>1 - stills[lane]) / (spreads[lane] + <float>1e-10)
    for part in range(parts):
        pooled, centre = (<Floats*>spreads)[part], (<Floats*>centres)[part] * MEAN_PRIOR
        for c in range(n_classes):
            at = c * parts + part
            mass = masses[at]
            variance = mass * (variances[at] * pooled + (<Floats*>stills)[part]) + VARIANCE_PRIOR
            offset = (mass * offsets[at] + centre) / (mass + MEAN_PRIOR)
            offsets[at] = offset * offset * pooled
            variances[at] = variance / (mass + VARIANCE_PRIOR)
    for at in range(n_classes * LANES):
        tail = <float>1 + least(
            (<float*>offsets)[at] / (<float>4 * (<float*>variances)[at]), 1e5)
        chunk[at] = <float>-0.5 * log_of(
            least((<float*>variances)[at], 1e12) * tail * ((tail * tail) * (tail * tail)))
