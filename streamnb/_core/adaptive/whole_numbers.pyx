"""What a column of whole numbers is, as the sample's rows show it: codes, or row numbers."""
from libc.math cimport floor, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..support.simd cimport to_bits
from .constants cimport CODES
from .fingerprint cimport stir

import re

import numpy as np

CODE = "@level"  # the suffix of the feature that has a number as a level

cdef str ID_NAME = r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|row)\.?$|^id[\W_])|[a-z]I[dD]$"
cdef Py_ssize_t FEWEST = 32  # distinct values. Fewer soon have a bin each.
cdef Py_ssize_t MANY = 512   # from which evenly spread values are ids
cdef double EVEN = 0.06      # the Kolmogorov-Smirnov distance from a uniform distribution
cdef double SURE = 5.0       # standard deviations
cdef Py_ssize_t CLASSES = 3  # the commonest, which are tried


def is_id_name(name):
    return bool(re.search(ID_NAME, str(name)))


def count_up(list values):
    return all([value == round(values[0]) + step for step, value in enumerate(values)])


def are_codes(double[::1] values, uint8_t[::1] bins, int32_t[::1] classes, bint named_so):
    """Whether many values recur, and either look like ids or tell more than their bins do."""
    cdef Py_ssize_t i, n = values.shape[0]
    for i in range(n):
        if values[i] != floor(values[i]):
            return False
    cdef int32_t[::1] groups = np.empty(n, np.int32), sizes = np.zeros(n, np.int32)
    cdef Py_ssize_t count = _group(values, groups, sizes)
    if not FEWEST <= count < n:
        return False
    if count < 0.97 * n and (named_so or count > MANY and _is_even(np.sort(values))):
        return True
    # The few repeats among amounts agree a little as well, and add nothing.
    return _agreement(groups, sizes[:count], bins, classes) > SURE * (1 if count < 0.7 * n else 4)


cdef Py_ssize_t _group(double[::1] values, int32_t[::1] groups, int32_t[::1] sizes) except -1:
    """Number the distinct values, count the rows of each, and return how many there are."""
    cdef int32_t[::1] firsts = np.full(2 << len(values).bit_length(), -1, np.int32)
    cdef uint64_t at, mask = firsts.shape[0] - 1
    cdef Py_ssize_t i, count = 0
    for i in range(values.shape[0]):
        at = stir(stir(1, to_bits(values[i] + 0.0)), 1) >> 32 & mask
        while firsts[at] >= 0 and values[firsts[at]] != values[i]:
            at = at + 1 & mask
        if firsts[at] < 0:
            firsts[at], groups[i], count = i, count, count + 1
        groups[i] = groups[firsts[at]]
        sizes[groups[i]] += 1
    return count


cdef bint _is_even(double[::1] values) noexcept:
    """Ids are handed out in turn, whereas a quantity is seldom as likely anywhere in its range."""
    cdef Py_ssize_t i, n = values.shape[0]
    for i in range(n - 1):
        if values[i] < values[i + 1] and abs(
                (values[i] - values[0]) / (values[n - 1] - values[0]) - (i + 1.0) / n) >= EVEN:
            return False
    return True


cdef double _agreement(int32_t[::1] groups, int32_t[::1] sizes, uint8_t[::1] bins,
                       int32_t[::1] classes) except? -1:
    """How far pairs of rows with one value stray from their bin's class shares in the same way."""
    cdef double[CODES][2] in_bin  # rows of other classes, and of the one tried
    cdef double[:, ::1] sums      # by value: of errors, of their squares, and so on
    cdef double error, square, total, score = 0, variance = 0
    cdef Py_ssize_t i, c, group
    counts = np.bincount(classes)
    for c in np.argsort(-counts, kind="stable")[:min(np.count_nonzero(counts) - 1, CLASSES)]:
        sums = np.zeros((sizes.shape[0], 4))
        for i in range(CODES):
            in_bin[i][0] = in_bin[i][1] = 0
        for i in range(groups.shape[0]):
            in_bin[bins[i]][<int>(classes[i] == c)] += 1
        for i in range(groups.shape[0]):
            group, total = groups[i], max(in_bin[bins[i]][0] + in_bin[bins[i]][1], 2)
            error = (classes[i] == c) - in_bin[bins[i]][1] / total
            square = error * error
            sums[group, 0] += error
            sums[group, 1] += square
            sums[group, 2] += square * square
            # Rows of a bin disagree a little by chance, as they have made its shares.
            sums[group, 3] += square * (1 - (sizes[group] - 1) / (total - 1))
        for group in range(sizes.shape[0]):  # One very common value must not decide.
            score += (sums[group, 0] ** 2 - sums[group, 3]) / sqrt(sizes[group])
            variance += 2 * (sums[group, 1] ** 2 - sums[group, 2]) / sizes[group]
    return score / sqrt(max(variance, 1e-9))
