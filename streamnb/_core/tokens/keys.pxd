# A token or level in 16 bytes, so that a vocabulary holds no Python object for text or numbers.
# Keys are equal when Python's would be: 1, 1.0 and True are one key.
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if PY_BIG_ENDIAN
    #error "streamnb's keys and snapshots need a little-endian machine"
    #endif
    """

# The top byte of `high` is the tag. Up to SHORT it is the length of the UTF-8 text in the rest.
cdef enum:
    SHORT = 15
    TINY = 3      # Up to this length, no other key has the same hash.
    INTEGER = 16  # low: the value; high: how to show it
    FLOAT = 17    # low: the bits
    LONG = 18     # low: owned UTF-8 bytes; high: their length
    OBJECT = 19   # low: an owned reference; high: its hash


cdef struct Key:
    uint64_t low
    uint64_t high


# Random, so that nobody can prepare colliding tokens. No result depends on it.
cdef uint64_t SEED

cdef Key long_key(const char* text, Py_ssize_t length) except *
cdef Key object_key(object value) except *
cdef Key copy_key(Key key) except *
cdef void free_key(Key key) noexcept
cdef object key_value(Key key)
cdef uint32_t hash_contents(Key key) noexcept
cdef bint equal_contents(Key a, Key b) except -1


cdef inline Key tagged(uint64_t tag, uint64_t low, uint64_t high) noexcept:
    cdef Key key
    key.low = low
    key.high = tag << 56 | high
    return key


cdef inline int tag_of(Key key) noexcept:
    return key.high >> 56


cdef inline bint owns_memory(Key key) noexcept:
    return tag_of(key) >= LONG


cdef inline Key integer_key(int64_t value) noexcept:
    return tagged(INTEGER, <uint64_t>value, 0)


cdef inline Key short_key(const char* text, Py_ssize_t length) noexcept:
    # Two overlapping loads cover any length without a loop.
    cdef const unsigned char* data = <const unsigned char*>text
    cdef uint64_t low = 0, high = 0
    cdef uint32_t first, last
    if length >= 8:
        memcpy(&low, data, 8)
        memcpy(&high, data + length - 8, 8)
        high = high >> 8 >> (8 * (15 - length))
    elif length >= 4:
        memcpy(&first, data, 4)
        memcpy(&last, data + length - 4, 4)
        low = first | <uint64_t>last << (8 * (length - 4))
    elif length:
        low = (data[0] | <uint64_t>data[length >> 1] << (8 * (length >> 1))
               | <uint64_t>data[length - 1] << (8 * (length - 1)))
    return tagged(length, low, high)


cdef inline Key preceded_short_key(const char* text, Py_ssize_t length) noexcept:
    """`short_key` with no branch to mispredict. The 7 bytes before the text must be readable."""
    cdef Py_ssize_t lacking = max(8 - length, 0)  # The text is not empty.
    cdef uint64_t low, high
    memcpy(&low, text - lacking, 8)
    memcpy(&high, text + length - 8, 8)
    return tagged(length, low >> (8 * lacking), high >> 8 >> (8 * (15 - length - lacking)))


cdef inline uint64_t _mix(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    state = (state ^ state >> 32) * (SEED | 1)
    return state ^ state >> 29


cdef inline uint32_t tiny_hash(uint32_t text, uint32_t length, uint32_t seed) noexcept:
    """Every step can be undone, and only these hashes have their top bit set."""
    text = ((text | length << 24) ^ seed) * 0x9E3779B1U & 0x7FFFFFFFU
    text = (text ^ text >> 15) * 0x85EBCA6BU & 0x7FFFFFFFU
    return text ^ text >> 16 | 0x80000000U


cdef inline uint32_t hash_key(Key key) noexcept:
    if tag_of(key) > SHORT:
        return hash_contents(key) >> 1
    cdef uint32_t usual = _mix(_mix(SEED, key.low), key.high) >> 33
    cdef uint32_t is_tiny = -<int>(tag_of(key) <= TINY)  # With no branch to mispredict.
    return tiny_hash(key.low, tag_of(key), SEED) & is_tiny | usual & ~is_tiny


cdef inline bint same_key(Key a, Key b) except -1:
    if a.low == b.low and a.high == b.high:
        return True
    return tag_of(a) > SHORT and tag_of(a) == tag_of(b) and equal_contents(a, b)
