"""Large numeric batches, a column at a time. The formulas are the likelihoods' own.

This is only for values that are valid. Other rows go one by one, which also words the refusal.
"""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, fabs
from libc.stdint cimport int64_t

from ..engine.context cimport GROW
from ..likelihoods.gaussian cimport Normal, Gaussian, log_density
from ..likelihoods.lanes cimport LANES
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..likelihoods.moments cimport Moments, add_moments
from ..likelihoods.multinomial cimport Complement, Multinomial
from .rows cimport Column, Columns, Sparse
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.values cimport MAX_NUMBER, MAX_WEIGHT
from ..support.memory cimport extended, prefetch
from ..support.simd cimport vectorised
from .two_pass cimport Block, Sums, moments_of, sum_block

cdef enum:
    FEWEST_ROWS = 64


cdef Columnwise find_columnwise(Features features, Rows rows, Py_ssize_t n_classes, bint learning):
    """`n_classes` is the most that the model can have after the batch."""
    if features.context.row_by_row:
        return None
    if rows.size < FEWEST_ROWS or learning and (
            features.context.clock.half_life or features.context.max_vocabulary):
        return None  # Ageing and eviction depend on the order of the rows.
    if isinstance(rows, Columns) and features.whole is None:
        return _by_columns(features, rows)
    if isinstance(rows, Sparse) and isinstance(features.whole, (Multinomial, Complement)):
        if learning or features.context.unknown != GROW:
            return _by_tokens(features, rows, n_classes)
    return None


cdef class Columnwise:
    cdef bint summarise(self, const Targets* targets, Array weights) except -1:
        return True

    cdef int learn(self, const Targets* targets, Array weights) except -1:
        raise NotImplementedError

    cdef bint score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1:
        raise NotImplementedError


cdef struct Numbers:
    const char* data
    Py_ssize_t stride


cdef inline Numbers _numbers(Array array):
    return Numbers(<const char*>array.view.buf, array.view.strides[0])


cdef inline double _at(Numbers numbers, Py_ssize_t i) noexcept nogil:
    return (<const double*>(numbers.data + i * numbers.stride))[0]


# Gaussian features, a column at a time.

cdef Columnwise _by_columns(Features features, Columns rows):
    cdef ByColumns bulk = ByColumns()
    cdef Column column
    bulk.features, bulk.size, bulk.columns = features, rows.size, []
    for column in rows.columns:
        known = features.by_name.get(column.name)
        kind = (<Likelihood>known).kind if known else features.kinds.get(
            column.name, features.default) or "gaussian"
        if kind == "ignore":
            continue
        if column.numbers is None or features.makers[kind] is not Gaussian:
            return None
        bulk.columns.append(column)
    if len(features.known) + len(bulk.columns) > features.context.max_features:
        return None
    return bulk


cdef inline bint _copy(Numbers column, Py_ssize_t place, Py_ssize_t start, Py_ssize_t size,
                       double* x, Py_ssize_t step) noexcept nogil:
    """Whether none of the values is too large.

    Neighbouring columns of an array share cache lines, so each fetches a part of the next rows.
    """
    cdef Py_ssize_t i
    cdef double value
    for i in range(place % 8, size, 8):
        prefetch(column.data + (start + size + i) * column.stride)
    for i in range(size):
        x[i * step] = value = _at(column, start + i)
        if fabs(value) > MAX_NUMBER:
            return False
    return True


cdef vectorised _add_densities(Normal normal, const double* x, Py_ssize_t size,
                               double* sums) noexcept:
    cdef Py_ssize_t i
    for i in range(size):
        sums[i] += log_density(&normal, x[i]) if x[i] == x[i] else 0


@cython.final
cdef class ByColumns(Columnwise):
    cdef list columns
    cdef Py_ssize_t size
    cdef Moments* moments  # of the batch, by column and code

    def __dealloc__(self):
        PyMem_Free(self.moments)

    cdef bint summarise(self, const Targets* targets, Array weights) except -1:
        cdef Py_ssize_t first, width = len(self.columns)
        self.moments = <Moments*>extended(NULL, 0, width * targets.n_codes, sizeof(Moments))
        for first in range(0, width, LANES):
            if not self.summarise_group(first, min(LANES, width - first), targets, weights):
                return False
        return True

    cdef bint summarise_group(self, Py_ssize_t first, Py_ssize_t width, const Targets* targets,
                              Array weights) except -1:
        cdef Py_ssize_t i, code, lane, start = 0, n_codes = targets.n_codes
        cdef Py_ssize_t most = min(self.size, 256 + 32 * n_codes)
        cdef Numbers[LANES] columns
        cdef Moments found
        cdef Scores x = Scores(most * LANES), w = Scores(most)
        cdef Scores room = Scores(n_codes * sizeof(Sums) // sizeof(double))
        cdef Sums* sums = <Sums*>room.values
        cdef Block block = Block(0, x.values, NULL, NULL)
        if weights is not None:
            block.weights = w.values
        for lane in range(width):
            columns[lane] = _numbers((<Column>self.columns[first + lane]).numbers)
        with nogil:
            for i in range(x.size):
                block.x[i] = NAN
            while start < self.size:
                block.size, block.classes = min(most, self.size - start), targets.codes + start
                for lane in range(width):
                    if not _copy(columns[lane], lane, start, block.size, block.x + lane, LANES):
                        return False
                for i in range(0 if block.weights == NULL else block.size):
                    block.weights[i] = (<double*>weights.at(start + i))[0]
                sum_block(&block, sums, n_codes)
                for lane in range(width):
                    for code in range(n_codes):
                        found = moments_of(&sums[code], lane)
                        add_moments(&self.moments[(first + lane) * n_codes + code], &found)
                start += block.size
        return True

    cdef int learn(self, const Targets* targets, Array weights) except -1:
        cdef Column column
        cdef Gaussian feature
        cdef Py_ssize_t i, place, code
        cdef dict first_rows = {}
        for place, column in enumerate(self.columns):
            for i in range(self.size):
                if _at(_numbers(column.numbers), i) == _at(_numbers(column.numbers), i):
                    first_rows[place] = i
                    break
        self.features.row_size = 0
        # New features join in the order in which the rows would have shown them.
        for place in sorted(first_rows, key=first_rows.get):
            column = self.columns[place]
            column.feature = self.features.find(column.name, 0.0, True)
            self.features.hold(column.feature)
        self.features.accept_row()
        for place in first_rows:
            feature = <Gaussian?>(<Column>self.columns[place]).feature
            feature.cover(self.features.context.n_classes)
            for code in range(targets.n_codes):
                if targets.class_of[code] >= 0:
                    add_moments(&feature.moments[targets.class_of[code]],
                                &self.moments[place * targets.n_codes + code])
        return 0

    cdef bint score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1:
        cdef Py_ssize_t i, c, n_classes = self.features.context.n_classes
        cdef Column column
        cdef Gaussian feature
        cdef Scores x = Scores(stop - start), sums = Scores(n_classes * x.size)  # by class
        for i, column in enumerate(self.columns):
            if not _copy(_numbers(column.numbers), i, start, x.size, x.values, 1):
                return False
            feature = self.features.by_name.get(column.name)
            if feature is not None and feature.has_normals():
                for c in range(n_classes):
                    _add_densities(feature.normals[c], x.values, x.size, sums.values + c * x.size)
        for c in range(n_classes):
            for i in range(x.size):
                scores[i * n_classes + c] += sums.values[c * x.size + i]
        return True


# A sparse matrix of counts. Both what a multinomial learns and what it scores are sums over the
# counts, so each column's token is looked up once rather than once per count.

cdef Columnwise _by_tokens(Features features, Sparse rows, Py_ssize_t n_classes):
    if rows.width * n_classes > 2 * rows.data.size:  # A table of all pairs would outweigh the data.
        return None
    cdef ByTokens bulk = ByTokens()
    cdef Numbers counts = _numbers(rows.data)
    cdef Py_ssize_t i
    cdef int64_t at, start, stop
    for i in range(rows.size):
        rows.span(i, &start, &stop)
    for at in range(rows.data.size):
        rows.column_at(at)
        if not 0 <= _at(counts, at) <= MAX_WEIGHT:
            return None
    bulk.features, bulk.rows, bulk.bag = features, rows, features.whole
    bulk.seen = bytearray(rows.width)
    bulk.table = Scores(rows.width * n_classes)
    bulk.n_classes = n_classes
    try:
        for i in range(len(rows.columns)):
            bulk.hold(i, 1)
    except (TypeError, ValueError):
        return None
    return bulk


@cython.final
cdef class ByTokens(Columnwise):
    cdef Sparse rows
    cdef TokenLikelihood bag
    cdef bytearray seen  # by column
    cdef Scores table    # by column and class: summed counts, or the score of a count of 1
    cdef Py_ssize_t n_classes

    cdef int hold(self, Py_ssize_t column, double count) except -1:
        self.bag.begin()
        if self.rows.columns:
            self.bag.add((<Column>self.rows.columns[column]).name, 1)
        else:
            self.bag.add_position(column, 1)
        self.bag.finish()
        if self.bag.bag.size:
            self.bag.bag.tokens[0].count = count
        return 0

    cdef int learn(self, const Targets* targets, Array weights) except -1:
        cdef Py_ssize_t i, c, column, n_classes = self.n_classes
        cdef int64_t at, start, stop
        cdef Numbers counts = _numbers(self.rows.data)
        cdef char* seen = self.seen
        cdef double* sums = self.table.values
        cdef double w = 1
        cdef list order = []
        for i in range(self.rows.size):
            if weights is not None:
                w = (<double*>weights.at(i))[0]
            c = targets.class_of[targets.codes[i]]
            self.rows.span(i, &start, &stop)
            for at in range(start, stop):
                column = self.rows.column_at(at)
                sums[column * n_classes + c] += w * _at(counts, at)
                if not seen[column] and _at(counts, at):
                    seen[column] = True
                    order.append(column)
        for column in order:
            for c in range(n_classes):
                if sums[column * n_classes + c]:
                    self.hold(column, sums[column * n_classes + c])
                    self.bag.learn(c, 1)
        return 0

    cdef bint score(self, Py_ssize_t first, Py_ssize_t last, double* scores) except -1:
        cdef Py_ssize_t i, c, column, n_classes = self.n_classes
        cdef int64_t at, start, stop
        cdef Numbers counts = _numbers(self.rows.data)
        cdef char* seen = self.seen
        cdef double* unit
        cdef double count
        for i in range(first, last):
            self.rows.span(i, &start, &stop)
            for at in range(start, stop):
                column, count = self.rows.column_at(at), _at(counts, at)
                unit = self.table.values + column * n_classes
                if not seen[column]:
                    seen[column] = True
                    self.hold(column, 1)
                    self.bag.score(unit)
                if count:
                    for c in range(n_classes):
                        scores[c] += count * unit[c]
            scores += n_classes
        return True
