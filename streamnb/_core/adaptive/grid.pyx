"""A table of doubles that can grow, shrink and be stored."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy, memmove, memset

from ..support.memory cimport close_gap, resized
from ..support.values cimport array_bytes, require, stored_array, stored_length


@cython.final
@cython.no_gc
cdef class Grid:
    """New rows and columns hold zeros."""

    def __cinit__(self, Py_ssize_t rows, Py_ssize_t width):
        self.width = width
        self.set_rows(rows)

    def __dealloc__(self):
        PyMem_Free(self.values)

    def __sizeof__(self):
        return self.capacity * sizeof(double)

    cdef int reserve(self, Py_ssize_t rows) except -1:
        """Make room for this many rows, as scratch memory."""
        return _reserve(self, rows * self.width)

    cdef int set_rows(self, Py_ssize_t rows) except -1:
        _reserve(self, rows * self.width)
        if rows > self.rows:
            memset(self.row(self.rows), 0, (rows - self.rows) * self.width * sizeof(double))
        self.rows = rows
        return 0

    cdef int append(self, double value) except -1:
        """Add a row that begins with this value."""
        self.set_rows(self.rows + 1)
        self.row(self.rows - 1)[0] = value
        return 0

    cdef void clear(self) noexcept:
        memset(self.values, 0, self.rows * self.width * sizeof(double))

    cdef Grid copy(self):
        cdef Grid twin = Grid.__new__(Grid, self.rows, self.width)
        memcpy(twin.values, self.values, self.rows * self.width * sizeof(double))
        return twin

    cdef int widen(self, Py_ssize_t width) except -1:
        cdef Py_ssize_t i
        if width > self.width:
            _reserve(self, self.rows * width)
            for i in reversed(range(self.rows)):
                memmove(self.values + i * width, self.row(i), self.width * sizeof(double))
                memset(self.values + i * width + self.width, 0,
                       (width - self.width) * sizeof(double))
            self.width = width
        return 0

    cdef void drop_row(self, Py_ssize_t i) noexcept:
        if i < self.rows:
            close_gap(self.values, i, self.rows, self.width * sizeof(double))
            self.rows -= 1

    cdef void drop_columns(self, Py_ssize_t start, Py_ssize_t count) noexcept:
        cdef Py_ssize_t i, width = self.width - count
        for i in range(self.rows):
            memmove(self.values + i * width, self.row(i), start * sizeof(double))
            memmove(self.values + i * width + start, self.row(i) + start + count,
                    (width - start) * sizeof(double))
        self.width = width

    cdef void add_row(self, Py_ssize_t i, const double* values, double factor) noexcept:
        cdef Py_ssize_t j
        cdef double* row = self.row(i)
        for j in range(self.width):
            row[j] += factor * values[j]

    cdef bytes dump(self):
        return array_bytes(self.values, self.rows * self.width, sizeof(double))

    cdef int load(self, object data, Py_ssize_t rows) except -1:
        """Take exactly this many stored rows of the present width. The caller checks the values."""
        cdef double* values = <double*>stored_array(data, rows * self.width, sizeof(double))
        PyMem_Free(self.values)
        self.values = values
        self.rows = rows
        self.capacity = rows * self.width
        return 0

    cdef int load_rows(self, object data, Py_ssize_t most) except -1:
        cdef Py_ssize_t rows = stored_length(data, max(self.width, 1) * sizeof(double))
        require(rows <= most, "an array is too long")
        return self.load(data, rows)

    cdef int load_list(self, object data, Py_ssize_t most) except -1:
        """Take up to `most` stored rows of feature values."""
        self.load_rows(data, most)
        return self.require_within(-1e100, 1e100)

    cdef int require_within(self, double low, double high) except -1:
        cdef Py_ssize_t i
        cdef bint within = True
        for i in range(self.rows * self.width):
            within &= low <= self.values[i] <= high
        return require(within, "a stored number is out of range")


cdef int _reserve(Grid grid, Py_ssize_t size) except -1:
    if size > grid.capacity or grid.values == NULL:
        size = max(size, grid.capacity + grid.capacity // 4)
        grid.values = <double*>resized(grid.values, size, sizeof(double))
        grid.capacity = size
    return 0
