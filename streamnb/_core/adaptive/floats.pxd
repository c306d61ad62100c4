# Single-precision functions with no call or branch in them, so that loops over them vectorise.
from libc.stdint cimport int32_t
from libc.string cimport memcpy

cdef extern from "<math.h>" nogil:
    float sqrtf(float)


cdef inline float least(float a, float b) noexcept nogil:
    return a if a < b else b


cdef inline float most(float a, float b) noexcept nogil:
    return a if a > b else b


cdef inline float log_of(float x) noexcept nogil:
    """Of a positive number, to 1e-6."""
    cdef int32_t bits, exponent
    memcpy(&bits, &x, 4)
    exponent = (bits - 0x3F3504F3) >> 23
    bits -= exponent * 0x800000
    memcpy(&x, &bits, 4)
    cdef float s = (x - <float>1) / (x + <float>1), s2 = s * s
    return exponent * <float>0.69314718 + s * (
        <float>2 + s2 * (<float>0.66655 + s2 * <float>0.41213))


cdef inline float exp_of(float x) noexcept nogil:
    """To 1e-4 of itself. x counts as between -40 and 40."""
    x = least(most(x, -40), 40) * <float>1.44269504
    cdef int32_t bits, whole = <int32_t>(x + <float>64.5) - 64
    x -= whole
    x = <float>1 + x * (<float>0.693121 + x * (<float>0.240223 + x * (
        <float>0.0559220 + x * <float>0.00966637)))
    memcpy(&bits, &x, 4)
    bits += whole * 0x800000
    memcpy(&x, &bits, 4)
    return x
