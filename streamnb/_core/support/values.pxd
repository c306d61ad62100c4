from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_CheckExact
from cpython.unicode cimport PyUnicode_CheckExact

cdef extern from *:
    const double MAX_NUMBER "1e100"  # keeps weighted squares finite
    const double MAX_MEAN "1e120"    # unlearning the wrong values can take a mean past the numbers
    const double MAX_WEIGHT "1e30"   # of a row or a count; with ageing their products stay finite

cdef bint is_missing_scalar(object value) except -1
cdef bint is_number(object value) except -1
cdef bint is_boolean(object value) except -1
cdef double to_number(object value) except? -1
cdef double to_count(object value) except? -1
cdef double to_weight(object value) except? -1
cdef int refuse_number(double x) except -1
cdef int check_count(double count) except -1
cdef int check_weight(double weight) except -1
cdef str infer_kind(object value)
cdef str shown(object value)

cdef int require(bint condition, str problem) except -1
cdef Py_ssize_t stored_length(object data, size_t item_size) except -1
cdef void* stored_array(object data, Py_ssize_t count, size_t item_size) except NULL
cdef double* stored_weights(object data, Py_ssize_t count) except NULL
cdef bytes array_bytes(const void* items, Py_ssize_t count, size_t item_size)


cdef inline bint is_missing(object value) except -1:
    if value is None:
        return True
    if PyUnicode_CheckExact(value) or PyLong_CheckExact(value):
        return False
    if PyFloat_CheckExact(value):
        return <double>value != <double>value
    return is_missing_scalar(value)


cdef inline int check_number(double x) except -1:
    return 0 if -MAX_NUMBER <= x <= MAX_NUMBER else refuse_number(x)
