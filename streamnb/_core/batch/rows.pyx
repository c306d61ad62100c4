"""The shapes a batch comes in. Each reads its i-th row into a model's features."""
cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport memset

from ..engine.features cimport about_feature
from ..support.values cimport is_missing, to_count


@cython.final
cdef class Array:
    """A one-dimensional buffer of doubles ("d") or of signed integers of a given size."""

    def __cinit__(self, source, str kinds, Py_ssize_t item_size):
        PyObject_GetBuffer(source, &self.view, PyBUF_RECORDS_RO)
        if (self.view.ndim != 1 or self.view.itemsize != item_size
                or self.view.format.decode() not in kinds):
            raise TypeError("an array has the wrong shape or type")
        self.size = self.view.shape[0]

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef class Rows:
    def objects(self, name):
        """A feature's values, unless they are stored as numbers."""
        return ()

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1:
        raise NotImplementedError

    cdef int restart(self) except -1:
        """Forget what was looked up in the model, which may have changed."""
        return 0


@cython.final
cdef class WholeRows(Rows):
    """Rows as `learn_one` takes them."""

    cdef tuple rows

    def __cinit__(self, rows):
        self.rows = tuple(rows)
        self.size = len(self.rows)

    def objects(self, name):
        return [row.get(name) for row in self.rows if hasattr(row, "get")]

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1:
        return features.read(self.rows[i], learning)


@cython.final
cdef class Column:
    cdef int read_number(self, Features features, double x, bint learning) except -1:
        if x != x:
            return 0
        if self.feature is None or not (learning or self.feature.known):
            self.feature = features.find(self.name, x, learning)
            if self.feature is None:
                return 0
        self.feature.read_number(x)
        return features.hold(self.feature) if learning or self.feature.known else 0

    cdef int read_value(self, Features features, object value, bint learning) except -1:
        if is_missing(value):
            return 0
        if self.feature is None or not (learning or self.feature.known):
            self.feature = features.find(self.name, value, learning)
            if self.feature is None:
                return 0
        self.feature.read(value)
        return features.hold(self.feature) if learning or self.feature.known else 0


cdef class Table(Rows):
    def __cinit__(self, names, _, Py_ssize_t size):
        cdef Column column
        self.size = size
        self.columns = []
        for name in names or ():
            column = Column()
            column.name = name
            self.columns.append(column)

    cdef int restart(self) except -1:
        cdef Column column
        for column in self.columns:
            column.feature = None
        return 0

    cdef TokenLikelihood begin_row(self, Features features):
        """Return the model's one bag, emptied, or None if it has features."""
        features.row_size = 0
        if self.generation != features.generation:
            self.generation = features.generation
            self.restart()
        if features.whole is None:
            return None
        cdef TokenLikelihood bag = <TokenLikelihood?>features.whole
        bag.begin()
        return bag


@cython.final
cdef class Columns(Table):
    """Named columns, each an array of doubles or a list of values."""

    def __cinit__(self, names, columns, size):
        cdef Column column
        for column, cells in zip(self.columns, columns, strict=True):
            if isinstance(cells, (list, tuple)):
                column.values = tuple(cells)
            else:
                column.numbers = Array(cells, "d", sizeof(double))
            if len(cells) != size:
                raise ValueError(f"column {column.name!r} has {len(cells)} values, not {size}")

    def objects(self, name):
        cdef Column column
        return [value for column in self.columns if column.name == name
                for value in column.values or ()]

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1:
        cdef Column column = None
        cdef TokenLikelihood bag = self.begin_row(features)
        try:
            for column in self.columns:
                if bag is not None:
                    bag.add(column.name, to_count(column.values[i]) if column.numbers is None
                            else (<double*>column.numbers.at(i))[0])
                elif column.numbers is None:
                    column.read_value(features, column.values[i], learning)
                else:
                    column.read_number(features, (<double*>column.numbers.at(i))[0], learning)
        except (TypeError, ValueError) as error:
            raise about_feature(column.name, error) from error.__cause__
        return 0 if bag is None else _hold_bag(features, bag)


@cython.final
cdef class Sparse(Table):
    """A CSR matrix. Its columns are named, or else go by position."""

    def __cinit__(self, names, matrix, size):
        data, indices, starts, self.width = matrix
        self.data = Array(data, "d", sizeof(double))
        self.indices = Array(indices, "il", sizeof(int32_t))
        self.starts = Array(starts, "lq", sizeof(int64_t))
        self.dense = Scores(len(self.columns))
        if self.starts.size != size + 1 or self.indices.size != self.data.size or (
                names is not None and len(names) != self.width):
            raise ValueError("the sparse matrix is malformed")

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1:
        cdef int64_t at, start, stop
        cdef Py_ssize_t j = 0, width = self.dense.size
        cdef double x
        cdef TokenLikelihood bag = self.begin_row(features)
        self.span(i, &start, &stop)
        if bag is None:  # A number that is not stored is 0, not missing.
            memset(self.dense.values, 0, width * sizeof(double))
        try:
            for at in range(start, stop):
                j = self.column_at(at)
                x = (<double*>self.data.at(at))[0]
                if bag is not None and width == 0:
                    bag.add_position(j, x)
                elif bag is not None:
                    bag.add((<Column>self.columns[j]).name, x)
                elif width:
                    self.dense.values[j] += x
            if bag is None:
                for j in range(width):
                    (<Column>self.columns[j]).read_number(features, self.dense.values[j], learning)
        except (TypeError, ValueError) as error:
            name = (<Column>self.columns[j]).name if 0 <= j < width else j
            raise about_feature(name, error) from error.__cause__
        return 0 if bag is None else _hold_bag(features, bag)


cdef int _hold_bag(Features features, TokenLikelihood bag) except -1:
    bag.finish()
    return features.hold(bag)
