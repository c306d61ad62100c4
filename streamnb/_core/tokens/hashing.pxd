# A token's hash that is the same in every process. Stored models depend on it.
from libc.stdint cimport uint64_t

from ..adaptive.fingerprint cimport stir
from .keys cimport FLOAT, INTEGER, LONG, SHORT, Key, key_value, tag_of


cdef inline uint64_t lasting_hash(Key key) noexcept:
    cdef uint64_t state = 0
    cdef unsigned char byte
    cdef bytes spelled
    if tag_of(key) <= SHORT:
        return stir(stir(state, key.low), key.high)
    if tag_of(key) in (INTEGER, FLOAT):
        return stir(stir(state, key.low), tag_of(key))
    if tag_of(key) == LONG:
        for byte in (<const unsigned char*>key.low)[:key.high << 8 >> 8]:
            state = stir(state, byte)
        return state
    try:
        spelled = str(key_value(key)).encode("utf-8", "replace")
    except Exception:  # An object that cannot be printed still has its lasting counts.
        return 0
    for byte in spelled:
        state = stir(state, byte)
    return state
