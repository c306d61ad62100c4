# Single-precision functions with no call or branch in them, so that loops over them vectorise.
from libc.stdint cimport int32_t
from libc.string cimport memcpy

cdef extern from "<math.h>" nogil:
    float sqrtf(float)


cdef extern from *:
    """
    #ifdef __GNUC__
    typedef float Floats __attribute__((vector_size(32), aligned(4), may_alias));
    typedef int Bits __attribute__((vector_size(32)));
    #define greater(a, b) ((Floats)((((a) > (b)) & (Bits)(a)) | (~((a) > (b)) & (Bits)(b))))
    #else
    typedef float Floats;
    #define greater(a, b) ((a) > (b) ? (a) : (b))
    #endif
    #define spread(x) ((float)(x) - (Floats){0})
    #define WIDTH ((int)(sizeof(Floats) / sizeof(float)))
    """
    # Eight floats in a register, where the compiler has such a type, and one elsewhere. Its
    # operators are a number's. It is for short loops, which compilers vectorise poorly.
    ctypedef double Floats
    const int WIDTH
    Floats spread(float x) nogil
    Floats greater(Floats a, Floats b) nogil

ctypedef fused Part:
    float
    Floats


cdef inline float sum_of(Part part) noexcept nogil:
    cdef float* lanes = <float*>&part
    if sizeof(Part) == sizeof(float):
        return lanes[0]
    cdef float[4] halves
    cdef int i
    for i in range(4):
        halves[i] = lanes[i] + lanes[4 + i]
    return (halves[0] + halves[2]) + (halves[1] + halves[3])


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
