"""Naive Bayes over numbers and categories: each class's counts of codes, and Welford moments."""
cimport cython

from ..support.simd cimport vectorised
from .constants cimport CLASS_PRIOR, CODES, LANES, MISSING
from .floats cimport least, log_of, most
from .weights cimport finish

import numpy as np

from .arrays import Field, allocate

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
        self.totals[c] = _left(self.totals[c], w)
        for i in range(row.size):
            place = row.places[i]
            code, reach = row.codes[place], 0
            if not self.book.is_level[place]:
                reach = self.book.sizes[place] // BLUR if self.blurred else 0
                mass = self.masses[c, place] = _left(self.masses[c, place], w)
                share = w / mass if mass else 1
                gap = row.values[place] - self.means[c, place]
                variance = (1 - share) * (self.variances[c, place] + share * gap * gap)
                gap = self.means[c, place] + share * gap if mass else 0
                # What has decayed to nothing would end as a slow subnormal.
                self.means[c, place] = min(max(gap, -1e100), 1e100) if abs(gap) > 1e-150 else 0
                self.variances[c, place] = min(variance, 1e201) if variance > 1e-250 else 0
            for near in range(max(code - reach, 0), min(code + reach + 1, MISSING)):
                share = 1 - (max(near, code) - min(near, code)) / (reach + 1.0)
                self.cells[place, near, c] = _left(self.cells[place, near, c], w * share)

    cdef int prepare(self, Py_ssize_t n_classes, double alpha, LeftOut own) except -1 nogil:
        """Before a row's terms are written."""
        cdef Py_ssize_t c
        cdef double everything = 0
        self.n_classes, self.own = n_classes, own
        if self.factors.shape[0] < n_classes:
            with gil:
                self.factors = np.zeros(self.units.shape[0])
                self.moments = np.zeros((self.units.shape[0], 3, LANES), np.float32)
        for c in range(n_classes):
            everything += self.totals[c] / self.units[c]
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
        _student_t(&self.moments[0, 0, 0], self.n_classes, chunk)
        finish(chunk, self.n_classes, gain, CLIP)

    cdef int recode(self, Py_ssize_t place, const uint8_t* new_code, uint8_t[::1] before,
                    uint8_t[::1] after, int32_t[::1] classes, double[::1] weights) except -1:
        """Share each count out as the sample's rows went. With none, it goes to its `new_code`."""
        cdef double[:, ::1] old = self.cells[place].copy(), sampled = old.copy()
        cdef Py_ssize_t slot, code, c
        self.cells[place, :, :] = 0
        sampled[:, :] = 0
        for slot in range(weights.shape[0]):
            if classes[slot] >= 0:
                sampled[before[slot], classes[slot]] += weights[slot]
        for code in range(MISSING):
            for c in range(old.shape[1]):
                if sampled[code, c] > 1e-60:
                    sampled[code, c] = old[code, c] / sampled[code, c]
                else:
                    self.cells[place, new_code[code], c] += old[code, c]
        for slot in range(weights.shape[0]):
            if classes[slot] >= 0 and after[slot] != MISSING:
                c = classes[slot]
                self.cells[place, after[slot], c] += weights[slot] * sampled[before[slot], c]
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
    cdef double z
    for i in range(LANES):
        place = block * LANES + i
        if row.codes[place] != MISSING:
            z = (row.values[place] - book.origins[place]) * book.scales[place]
            chunk[i] = gain * min(max(z, -WIDEST_SLOPE), WIDEST_SLOPE)
    for i in range(LANES, n_classes * LANES):
        chunk[i] = chunk[i - LANES]


cdef tuple _pooled(masses, means, variances, more, their_means, their_variances):
    """Chan's formula, on arrays."""
    share, gap = more / np.maximum(masses + more, 1e-300), np.subtract(their_means, means)
    return (masses + more, means + share * gap,
            (1 - share) * (variances + share * gap**2) + share * their_variances)


cdef inline double _aged(double weight, double unit) noexcept:
    return weight / unit if weight > 1e-40 * unit else 0


cdef inline double _left(double weight, double change) noexcept:
    """Unlearning leaves no rounding error behind."""
    return weight + change if weight + change > 1e-9 * weight else 0


cdef vectorised _take_logs(float* terms, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        terms[i] = log_of(<float>1 + least(terms[i], 1e30))


cdef vectorised _standardise(Counts counts, Row row, Py_ssize_t first, Py_ssize_t n_classes,
                             LeftOut own) noexcept nogil:
    """Each class's moments about the row's values, in spreads, where single precision will do."""
    cdef double[LANES] values, scales
    cdef double per_unit
    cdef float rest, growth
    cdef float* out
    cdef const double* masses
    cdef const double* means
    cdef const double* variances
    cdef Py_ssize_t c, lane
    for lane in range(LANES):
        values[lane] = row.values[first + lane] if row.codes[first + lane] != MISSING else 0
        scales[lane] = counts.book.scales[first + lane] * (row.codes[first + lane] != MISSING)
    for c in range(n_classes):
        out, per_unit = &counts.moments[c, 0, 0], 1 / counts.units[c]
        masses, means = &counts.masses[c, first], &counts.means[c, first]
        variances = &counts.variances[c, first]
        for lane in range(LANES):
            out[MASS * LANES + lane] = least(masses[lane] * per_unit, 1e12)
            out[OFFSET * LANES + lane] = least(
                most((values[lane] - means[lane]) * scales[lane], -1e6), 1e6)
            out[VARIANCE * LANES + lane] = least(
                variances[lane] * scales[lane] * scales[lane], 1e12)
    for lane in range(LANES if own.c >= 0 else 0):
        out = &counts.moments[own.c, 0, lane]
        rest = out[MASS * LANES] - <float>own.weight
        growth = out[MASS * LANES] / rest if rest > <float>1e-3 * out[MASS * LANES] else 0
        out[VARIANCE * LANES] = growth * most(
            out[VARIANCE * LANES] - (growth - 1) * out[OFFSET * LANES] * out[OFFSET * LANES], 0)
        out[OFFSET * LANES] *= growth
        out[MASS * LANES] = rest if growth else 0


cdef vectorised _student_t(const float* moments, Py_ssize_t n_classes, float* chunk) noexcept nogil:
    """With 4 degrees of freedom, whose tails forgive an outlier; shrunk toward that of all rows."""
    cdef float[LANES] total, centre, spread, varies, terms
    cdef float mass, offset, variance, tail
    cdef const float* own
    cdef Py_ssize_t c, lane
    for lane in range(LANES):
        total[lane], centre[lane], spread[lane] = 1e-20, 0, 0
    for c in range(n_classes):
        own = moments + 3 * LANES * c
        for lane in range(LANES):
            total[lane] += own[lane]
            centre[lane] += own[lane] * own[OFFSET * LANES + lane]
    for lane in range(LANES):
        centre[lane] /= total[lane]
    for c in range(n_classes):
        own = moments + 3 * LANES * c
        for lane in range(LANES):
            offset = own[OFFSET * LANES + lane] - centre[lane]
            spread[lane] += own[lane] * (own[VARIANCE * LANES + lane] + offset * offset)
    for lane in range(LANES):
        variance = spread[lane] / total[lane]
        varies[lane] = -0.5 if variance > <float>1e-10 * (
            <float>1 + centre[lane] * centre[lane]) else 0
        spread[lane] = <float>1 / (variance + <float>1e-10)
    for c in range(n_classes):
        own = moments + 3 * LANES * c
        for lane in range(LANES):
            mass = own[lane]
            variance = (mass * (own[VARIANCE * LANES + lane] * spread[lane]) + VARIANCE_PRIOR) / (
                mass + VARIANCE_PRIOR)
            offset = (mass * own[OFFSET * LANES + lane] + MEAN_PRIOR * centre[lane]) / (
                mass + MEAN_PRIOR)
            tail = <float>1 + least(offset * offset * spread[lane] / (<float>4 * variance), 1e5)
            terms[lane] = varies[lane] * log_of(
                least(variance, 1e12) * tail * ((tail * tail) * (tail * tail)))
        for lane in range(LANES):
            chunk[c * LANES + lane] = terms[lane]
