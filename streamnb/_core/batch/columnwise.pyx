"""Large numeric batches, a column at a time. The formulas are the likelihoods' own.

This is offered only for a batch in which every value is valid. Any other batch goes row by
row, which also words the refusal.
"""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs
from libc.stdint cimport int64_t

from ..engine.context cimport GROW
from ..likelihoods.gaussian cimport Normal, Gaussian, log_density
from ..likelihoods.lanes cimport LANES, Lanes, add_to_lane, get_lane, put_lane
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..support.memory cimport extended
from ..likelihoods.multinomial cimport Complement, Multinomial
from .rows cimport Column, Columns, Sparse
from ..likelihoods.token_likelihood cimport TokenLikelihood
from ..support.values cimport MAX_NUMBER, MAX_WEIGHT
from ..support.simd cimport vectorised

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
    if isinstance(rows, Sparse) and type(features.whole) in (Multinomial, Complement):
        if learning or features.context.unknown != GROW:
            return _by_tokens(features, rows, n_classes)
    return None


cdef class Columnwise:
    cdef int learn(self, const int32_t* classes, Array weights) except -1:
        raise NotImplementedError

    cdef int score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1:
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
    cdef Numbers numbers
    cdef Py_ssize_t i, start, too_large = 0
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
    for start in range(0, rows.size, 64):  # in blocks, as an array's columns interleave
        for column in bulk.columns:
            numbers = _numbers(column.numbers)
            for i in range(start, min(start + 64, rows.size)):
                too_large += fabs(_at(numbers, i)) > MAX_NUMBER
    return None if too_large else bulk


cdef vectorised _learn_lanes(Lanes* by_class, const Numbers* columns, int width,
                             const int32_t* classes, Numbers weights,
                             Py_ssize_t size) noexcept nogil:
    cdef double[LANES] x
    cdef Lanes* lanes
    cdef double w
    cdef Py_ssize_t i, lane, present
    for lane in range(LANES):
        x[lane] = 0
    for i in range(size):
        lanes, w, present = &by_class[classes[i]], _at(weights, i), 0
        for lane in range(width):
            x[lane] = _at(columns[lane], i)
            present += x[lane] == x[lane]
        if present == width and width > 2:
            for lane in range(LANES):  # No branch and a fixed length: this loop is vectorised.
                add_to_lane(lanes, lane, x[lane], w)
            continue
        for lane in range(width):
            if x[lane] == x[lane]:
                add_to_lane(lanes, lane, x[lane], w)


cdef vectorised _add_densities(Normal normal, const double* x, Py_ssize_t size,
                               double* sums) noexcept:
    cdef Py_ssize_t i
    for i in range(size):
        sums[i] += log_density(&normal, x[i]) if x[i] == x[i] else 0


@cython.final
cdef class ByColumns(Columnwise):
    cdef list columns
    cdef Py_ssize_t size

    cdef int learn(self, const int32_t* classes, Array weights) except -1:
        cdef Column column
        cdef Py_ssize_t i, start
        cdef list firsts = []
        for start, column in enumerate(self.columns):
            for i in range(self.size):
                if _at(_numbers(column.numbers), i) == _at(_numbers(column.numbers), i):
                    firsts.append((i, start))
                    break
        # New features join in the order in which the rows would have shown them.
        cdef list columns = [self.columns[first[1]] for first in sorted(firsts)]
        self.features.row_size = 0
        for column in columns:
            column.feature = self.features.find(column.name, 0.0, True)
            self.features.hold(column.feature)
        self.features.accept_row()
        for start in range(0, len(columns), LANES):
            self.learn_group(columns[start:start + LANES], classes, weights)
        return 0

    cdef int learn_group(self, list group, const int32_t* classes, Array weights) except -1:
        cdef Py_ssize_t c, size = self.size, n_classes = self.features.context.n_classes
        cdef int lane, width = len(group)
        cdef Numbers[LANES] columns
        cdef double one = 1
        cdef Numbers w = Numbers(<char*>&one, 0) if weights is None else _numbers(weights)
        cdef Gaussian feature
        for lane in range(width):
            (<Gaussian?>(<Column>group[lane]).feature).cover(n_classes)
            columns[lane] = _numbers((<Column>group[lane]).numbers)
        cdef Lanes* by_class = <Lanes*>extended(NULL, 0, n_classes, sizeof(Lanes))
        for lane in range(width):
            feature = <Gaussian>(<Column>group[lane]).feature
            for c in range(n_classes):
                put_lane(&by_class[c], lane, &feature.moments[c])
        with nogil:
            _learn_lanes(by_class, columns, width, classes, w, size)
        for lane in range(width):
            feature = <Gaussian>(<Column>group[lane]).feature
            for c in range(n_classes):
                feature.moments[c] = get_lane(&by_class[c], lane)
        PyMem_Free(by_class)
        return 0

    cdef int score(self, Py_ssize_t start, Py_ssize_t stop, double* scores) except -1:
        cdef Py_ssize_t i, c, n_classes = self.features.context.n_classes
        cdef Column column
        cdef Gaussian feature
        cdef Numbers numbers
        cdef Scores x = Scores(stop - start), sums = Scores(n_classes * x.size)  # by class
        for column in self.columns:
            feature = self.features.by_name.get(column.name)
            if feature is None or not feature.has_normals():
                continue
            numbers = _numbers(column.numbers)
            for i in range(stop - start):
                x.values[i] = _at(numbers, start + i)
            for c in range(n_classes):
                _add_densities(feature.normals[c], x.values, x.size, sums.values + c * x.size)
        for c in range(n_classes):
            for i in range(x.size):
                scores[i * n_classes + c] += sums.values[c * x.size + i]
        return 0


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

    cdef int learn(self, const int32_t* classes, Array weights) except -1:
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
            self.rows.span(i, &start, &stop)
            for at in range(start, stop):
                column = self.rows.column_at(at)
                sums[column * n_classes + classes[i]] += w * _at(counts, at)
                if not seen[column] and _at(counts, at):
                    seen[column] = True
                    order.append(column)
        for column in order:
            for c in range(n_classes):
                if sums[column * n_classes + c]:
                    self.hold(column, sums[column * n_classes + c])
                    self.bag.learn(c, 1)
        return 0

    cdef int score(self, Py_ssize_t first, Py_ssize_t last, double* scores) except -1:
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
        return 0
