# A vocabulary of text as one string of bytes. A Python string per token would take more memory
# than the vocabulary itself, and most of a snapshot's time.
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint32_t, uintptr_t
from libc.string cimport memchr, memcpy

from .keys cimport LONG, SHORT, Key, tag_of

cdef enum:
    TERMINATOR = 0xFF  # follows each token; UTF-8 never has this byte


cdef inline Py_ssize_t _text_length(Key key) noexcept:
    """In bytes, or -1 if the key is not text."""
    if tag_of(key) == LONG:
        return <uint32_t>key.high
    return tag_of(key) if tag_of(key) <= SHORT else -1


cdef inline bytes pack_texts(const Key* keys, Py_ssize_t n):
    """None unless every key is text."""
    cdef Py_ssize_t i, length, size = 0
    for i in range(n):
        length = _text_length(keys[i])
        if length < 0:
            return None
        size += length + 1
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, size)
    cdef unsigned char* out = packed
    for i in range(n):
        length = _text_length(keys[i])
        memcpy(out, <void*><uintptr_t>keys[i].low if length > SHORT else <void*>&keys[i], length)
        out[length] = TERMINATOR
        out += length + 1
    return packed


cdef inline str next_text(bytes packed, Py_ssize_t* offset):
    """The token at `offset`, which is within the bytes and moves on to the next."""
    cdef const char* start = <const char*>packed + offset[0]
    cdef const char* end = <const char*>memchr(start, TERMINATOR, len(packed) - offset[0])
    if end == NULL:
        raise ValueError("the last token has no end")
    offset[0] += end - start + 1
    return PyUnicode_DecodeUTF8(start, end - start, NULL)
