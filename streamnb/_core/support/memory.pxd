# Growable C arrays. Each array has one owner, which frees it in __dealloc__.
from cpython.mem cimport PyMem_Realloc
from libc.string cimport memmove, memset

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address) ((void)0)
    #endif
    """
    void prefetch(const void* address) noexcept nogil


cdef inline void* resized(void* items, Py_ssize_t count, size_t item_size) except NULL:
    """On failure `items` is still valid."""
    cdef void* moved = PyMem_Realloc(items, max(count, 1) * item_size)
    if moved == NULL:
        raise MemoryError()
    return moved


cdef inline void* extended(void* items, Py_ssize_t old, Py_ssize_t new,
                           size_t item_size) except NULL:
    """Grow to `new` items, of which those past `old` are zero."""
    cdef char* moved = <char*>resized(items, new, item_size)
    memset(moved + old * item_size, 0, (new - old) * item_size)
    return moved


cdef inline void close_gap(void* items, Py_ssize_t index, Py_ssize_t count,
                           size_t item_size) noexcept:
    """Remove one of `count` items, if it is among them, and zero the last."""
    cdef char* start = <char*>items
    if index < count:
        memmove(start + index * item_size, start + (index + 1) * item_size,
                (count - index - 1) * item_size)
        memset(start + (count - 1) * item_size, 0, item_size)
