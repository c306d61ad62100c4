"""The per-cell loops of file reading.

A block of rows is one UTF-8 buffer and an array of spans: `spans[row, column]` holds the start
and the end of that cell, without the spaces around it. No Python object is made for a number.
"""

from cpython.bytes cimport PyBytes_AS_STRING
from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport NAN, isinf
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

cdef enum:
    LONGEST_NUMBER = 64
    RECENT = 512  # cells remembered, so that one that recurs needs no string
    EXACT_DIGITS = 15  # Any whole number of this many digits is exact in a double.

cdef double[EXACT_DIGITS + 1] POWERS = [float(f"1e{n}") for n in range(EXACT_DIGITS + 1)]

ctypedef const int32_t[:, :, ::1] Spans


cdef inline bint is_space(char c) noexcept:
    # Fixed-width exports pad with NUL.
    return <unsigned char>c <= 32 and (c == 32 or 9 <= c <= 13 or c == 0)


cdef inline void mark(int32_t* span, const char* text, int32_t start, int32_t end) noexcept:
    while start < end and is_space(text[start]):
        start += 1
    while start < end and is_space(text[end - 1]):
        end -= 1
    span[0], span[1] = start, end


cdef inline str decode(const char* text, int32_t start, int32_t end):
    return PyUnicode_DecodeUTF8(text + start, end - start, NULL)


cdef const char* checked(bytes data, Spans spans, Py_ssize_t column) except NULL:
    """The buffer, once every span of the column is known to lie inside it."""
    cdef Py_ssize_t row, size = len(data)
    if not 0 <= column < spans.shape[1] or spans.shape[2] != 2:
        raise IndexError(f"no column {column}")
    for row in range(spans.shape[0]):
        if not 0 <= spans[row, column, 0] <= spans[row, column, 1] <= size:
            raise IndexError(f"the cell in row {row} lies outside the buffer")
    return PyBytes_AS_STRING(data)


def split(bytes data not None, unsigned char delimiter, Py_ssize_t width, Py_ssize_t longest):
    """Spans of unquoted lines, or None unless each has `width` cells within `longest` bytes."""
    cdef const char* text = data
    cdef const char* found
    cdef Py_ssize_t size = len(data), n_rows = 0, row, column
    cdef int32_t start = 0, end = 0
    if width < 1 or size >= 2 ** 31 or not data.endswith(b"\n"):
        return None
    found = text
    while found < text + size:
        found = <const char*>memchr(found, c"\n", text + size - found) + 1
        n_rows += 1
    if n_rows * width > size:
        return None
    result = np.empty((n_rows, width, 2), np.int32)
    cdef int32_t[:, :, ::1] spans = result
    for row in range(n_rows):
        for column in range(width):
            end = start
            while <unsigned char>text[end] != delimiter and text[end] != c"\n":
                end += 1
            if (text[end] == c"\n") != (column == width - 1) or end - start > longest:
                return None
            mark(&spans[row, column, 0], text, start, end)
            start = end + 1
    return result


def gather(list rows not None, Py_ssize_t width):
    """The buffer and the spans of rows that are lists of `width` strings."""
    cdef list row, pieces = []
    cdef bytes piece
    cdef Py_ssize_t position
    cdef int32_t start = 0, end
    for row in rows:
        if row is None or len(row) != width:
            raise ValueError(f"every row must have {width} cells")
        for cell in row:
            try:
                pieces.append((<str?>cell).encode("utf-8"))
            except UnicodeEncodeError:  # JSON can spell half a surrogate pair.
                pieces.append(cell.encode("utf-8", "replace"))
    cdef bytes data = b"".join(pieces)
    if len(data) >= 2 ** 31:
        raise ValueError("a block of rows must be under 2 GB")
    result = np.empty((len(pieces), 2), np.int32)
    cdef int32_t[:, ::1] spans = result
    for position, piece in enumerate(pieces):
        end = start + len(piece)
        mark(&spans[position, 0], PyBytes_AS_STRING(data), start, end)
        start = end
    return data, result.reshape(len(rows), width, 2)


def trim(bytes data not None, result):
    """The buffer, and its spans without the spaces around each cell."""
    cdef int32_t[:, :, ::1] spans = result
    cdef Py_ssize_t row, column
    cdef const char* text
    for column in range(spans.shape[1]):
        text = checked(data, spans, column)
        for row in range(spans.shape[0]):
            mark(&spans[row, column, 0], text, spans[row, column, 0], spans[row, column, 1])
    return data, result


def unusual_rows(bytes data not None, Spans spans, tuple openers not None):
    """Rows with under two filled cells, or whose first cell is one of the bytes in `openers`."""
    cdef const char* text = checked(data, spans, 0)
    cdef Py_ssize_t row, column, filled, size, enough = min(2, spans.shape[1])
    cdef bytes opener
    cdef list found = []
    for row in range(spans.shape[0]):
        filled = 0
        for column in range(spans.shape[1]):
            filled += spans[row, column, 0] != spans[row, column, 1]
            if filled == enough:
                break
        if filled < enough:
            found.append(row)
            continue
        size = spans[row, 0, 1] - spans[row, 0, 0]
        for opener in openers:
            if size == len(opener) and not memcmp(text + spans[row, 0, 0], <char*>opener, size):
                found.append(row)
                break
    return found


cdef double parse(const char* text, Py_ssize_t size, char point) except? -1.0:
    """The correctly rounded value of a plain decimal, or NaN for anything else."""
    cdef Py_ssize_t at = text[0] == c"-" or text[0] == c"+", point_at = -1, digits = 0
    cdef uint64_t mantissa = 0
    cdef char[LONGEST_NUMBER + 1] copy
    cdef char* stop
    cdef double value
    while at < size:
        if c"0" <= text[at] <= c"9":
            mantissa = mantissa * 10 + (text[at] - c"0")
            digits += 1
        elif text[at] == point and point_at < 0:
            point_at = at
        else:
            break
        at += 1
    if digits == 0 or size > LONGEST_NUMBER:
        return NAN
    if at == size and digits <= EXACT_DIGITS:
        # Both operands are exact, so the one division rounds correctly (Clinger, 1990).
        value = <int64_t>mantissa / POWERS[size - 1 - point_at if point_at >= 0 else 0]
        return -value if text[0] == c"-" else value
    if at < size and text[at] != c"e" and text[at] != c"E":
        return NAN
    memcpy(copy, text, size)
    copy[size] = 0
    if point_at >= 0:
        copy[point_at] = c"."
    value = PyOS_string_to_double(copy, &stop, NULL)
    return value if stop == copy + size and not isinf(value) else NAN


def numbers(bytes data not None, Spans spans, Py_ssize_t column, char point):
    """A column as floats, and the rows whose cells are neither blank nor plain decimals.

    Both of those are NaN in the result.
    """
    cdef const char* text = checked(data, spans, column)
    result = np.empty(spans.shape[0], np.float64)
    cdef double[::1] values = result
    cdef Py_ssize_t row
    cdef int32_t start, end
    cdef list odd = []
    for row in range(spans.shape[0]):
        start, end = spans[row, column, 0], spans[row, column, 1]
        values[row] = parse(text + start, end - start, point) if end > start else NAN
        if end > start and values[row] != values[row]:
            odd.append(row)
    return result, odd


cdef inline size_t rough_hash(const char* cell, size_t size) noexcept:
    return size and size + 7 * cell[0] + 31 * cell[size // 2] + 101 * cell[size - 1]


def levels(bytes data not None, Spans spans, Py_ssize_t column):
    """A column's distinct cells in the order first seen, and each row's position among them."""
    cdef const char* text = checked(data, spans, column)
    result = np.empty(spans.shape[0], np.int32)
    cdef int32_t[::1] codes = result
    cdef dict positions = {}
    cdef Py_ssize_t row, before
    cdef int32_t start, size
    cdef size_t slot
    cdef Py_ssize_t[RECENT] recent  # By a cell's hash, 1 + the last row that had it.
    memset(recent, 0, sizeof(recent))
    for row in range(spans.shape[0]):
        start, size = spans[row, column, 0], spans[row, column, 1] - spans[row, column, 0]
        slot = rough_hash(text + start, size) % RECENT
        before = recent[slot] - 1
        if (before >= 0 and spans[before, column, 1] - spans[before, column, 0] == size
                and not memcmp(text + spans[before, column, 0], text + start, size)):
            codes[row] = codes[before]
        else:
            codes[row] = positions.setdefault(decode(text, start, start + size), len(positions))
            recent[slot] = row + 1
    return list(positions), result


def strings(bytes data not None, Spans spans, Py_ssize_t column):
    """A column's cells."""
    cdef const char* text = checked(data, spans, column)
    cdef Py_ssize_t row
    return [
        decode(text, spans[row, column, 0], spans[row, column, 1]) for row in range(spans.shape[0])
    ]
