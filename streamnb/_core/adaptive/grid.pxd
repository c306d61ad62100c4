cimport cython


@cython.final
cdef class Grid:
    cdef double* values
    cdef Py_ssize_t rows, width
    cdef Py_ssize_t capacity  # in doubles

    cdef inline double* row(self, Py_ssize_t i) noexcept:
        return self.values + i * self.width

    cdef int reserve(self, Py_ssize_t rows) except -1
    cdef int set_rows(self, Py_ssize_t rows) except -1
    cdef int append(self, double value) except -1
    cdef void clear(self) noexcept
    cdef Grid copy(self)
    cdef int widen(self, Py_ssize_t width) except -1
    cdef void drop_row(self, Py_ssize_t i) noexcept
    cdef void drop_columns(self, Py_ssize_t start, Py_ssize_t count) noexcept
    cdef void add_row(self, Py_ssize_t i, const double* values, double factor) noexcept
    cdef bytes dump(self)
    cdef int load(self, object data, Py_ssize_t rows) except -1
    cdef int load_rows(self, object data, Py_ssize_t most) except -1
    cdef int load_list(self, object data, Py_ssize_t most) except -1
    cdef int require_within(self, double low, double high) except -1
