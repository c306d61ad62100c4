cimport cython
from libc.stdint cimport int32_t, int64_t

from ..engine.features cimport Features
from ..likelihoods.likelihood cimport Likelihood, Scores
from ..likelihoods.token_likelihood cimport TokenLikelihood


cdef inline object about_row(Py_ssize_t i, object error):
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"row {i}: {error}")


@cython.final
cdef class Array:
    cdef Py_buffer view
    cdef Py_ssize_t size

    cdef inline void* at(self, Py_ssize_t i) noexcept nogil:
        return <char*>self.view.buf + i * self.view.strides[0]


cdef class Rows:
    cdef readonly Py_ssize_t size

    cdef int read(self, Features features, Py_ssize_t i, bint learning) except -1
    cdef int restart(self) except -1


@cython.final
cdef class Column:
    cdef object name
    cdef Array numbers  # NaN is missing
    cdef tuple values   # when there are no `numbers`
    cdef Likelihood feature

    cdef int read_number(self, Features features, double x, bint learning) except -1
    cdef int read_value(self, Features features, object value, bint learning) except -1


cdef class Table(Rows):
    cdef list columns
    cdef size_t generation

    cdef TokenLikelihood begin_row(self, Features features)


@cython.final
cdef class Columns(Table):
    pass


@cython.final
cdef class Sparse(Table):
    cdef Array data, indices, starts
    cdef Py_ssize_t width
    cdef Scores dense

    # These check each index as it is used, since other threads can write to the matrix.

    cdef inline int span(self, Py_ssize_t i, int64_t* start, int64_t* stop) except -1:
        start[0] = (<int64_t*>self.starts.at(i))[0]
        stop[0] = (<int64_t*>self.starts.at(i + 1))[0]
        if not 0 <= start[0] <= stop[0] <= self.data.size:
            raise ValueError("the sparse matrix is malformed")
        return 0

    cdef inline Py_ssize_t column_at(self, int64_t at) except -1:
        cdef int32_t column = (<int32_t*>self.indices.at(at))[0]
        if not 0 <= column < self.width:
            raise ValueError("the sparse matrix is malformed")
        return column
