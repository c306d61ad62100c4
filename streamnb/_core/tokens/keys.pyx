"""Conversion between Python values and keys, and the hash of a key."""
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport isinf
from libc.stdint cimport uintptr_t
from libc.string cimport memcmp

from ..support.memory cimport resized
from ..support.values cimport is_boolean, is_number, refuse_number, shown

import os
from numbers import Integral

cdef enum:
    AS_INT, AS_BOOL, AS_FLOAT

SEED = int.from_bytes(os.urandom(8), "little")


cdef inline char* _text(Key key) noexcept:
    return <char*><uintptr_t>key.low


cdef inline uint32_t _length(Key key) noexcept:
    return <uint32_t>key.high


cdef inline PyObject* _object(Key key) noexcept:
    return <PyObject*><uintptr_t>key.low


cdef Key long_key(const char* text, Py_ssize_t length) except *:
    return tagged(LONG, <uintptr_t>memcpy(resized(NULL, length, 1), text, length), length)


cdef Key object_key(object value) except *:
    """The key of anything but text that UTF-8 can encode."""
    cdef double x
    cdef uint64_t bits
    cdef int64_t whole
    cdef int overflow
    if type(value) is not int and is_boolean(value):
        return tagged(INTEGER, 1 if value else 0, AS_BOOL)
    if isinstance(value, int) or isinstance(value, Integral):
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            return integer_key(whole)
    elif is_number(value):
        x = value
        if isinf(x):
            refuse_number(x)
        if x == value and -9223372036854775808.0 <= x < 9223372036854775808.0:
            if x == <int64_t>x:
                return tagged(INTEGER, <uint64_t><int64_t>x, AS_FLOAT)
            memcpy(&bits, &x, 8)
            return tagged(FLOAT, bits, 0)
    if type(value).__hash__ is None:
        raise TypeError(f"{shown(value)} ({type(value).__name__}) is not hashable")
    bits = <uint64_t><Py_ssize_t>hash(value)
    Py_INCREF(value)
    return tagged(OBJECT, <uintptr_t><PyObject*>value, <uint32_t>(bits ^ bits >> 32))


cdef Key copy_key(Key key) except *:
    if tag_of(key) == LONG:
        return long_key(_text(key), _length(key))
    if tag_of(key) == OBJECT:
        Py_INCREF(<object>_object(key))
    return key


cdef void free_key(Key key) noexcept:
    if tag_of(key) == LONG:
        PyMem_Free(_text(key))
    elif tag_of(key) == OBJECT:
        Py_DECREF(<object>_object(key))


cdef object key_value(Key key):
    cdef int tag = tag_of(key)
    cdef double x
    if tag <= SHORT:
        return PyUnicode_DecodeUTF8(<char*>&key, tag, NULL)
    if tag == LONG:
        return PyUnicode_DecodeUTF8(_text(key), _length(key), NULL)
    if tag == OBJECT:
        return <object>_object(key)
    if tag == FLOAT:
        memcpy(&x, &key.low, 8)
        return x
    if <uint32_t>key.high == AS_INT:
        return <int64_t>key.low
    return key.low != 0 if <uint32_t>key.high == AS_BOOL else float(<int64_t>key.low)


cdef uint32_t hash_contents(Key key) noexcept:
    cdef int tag = tag_of(key)
    cdef uint64_t state = SEED, word
    cdef uint32_t start
    if tag == LONG:
        for start in range(0, _length(key), 8):
            memcpy(&word, _text(key) + min(start, _length(key) - 8), 8)
            state = _mix(state, word)
        state = _mix(state, key.high)
    else:
        state = _mix(_mix(state, key.high if tag == OBJECT else key.low), tag)
    return state >> 32


cdef bint equal_contents(Key a, Key b) except -1:
    """For two keys of one tag above SHORT whose bytes differ."""
    if tag_of(a) == LONG:
        return a.high == b.high and memcmp(_text(a), _text(b), _length(a)) == 0
    if tag_of(a) == OBJECT:
        return <object>_object(a) == <object>_object(b)
    return a.low == b.low
