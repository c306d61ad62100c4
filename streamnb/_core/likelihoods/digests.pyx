"""A model's file has a rare level of several words only as a digest: it may be someone's text."""
from ..support.words cimport ONE_WORD, form_of

from hashlib import blake2b

cdef double RECURRING = 4  # rows, from which a level is no one's own
cdef Py_ssize_t FEW_LEVELS = 64
cdef object DIGESTS = 0x5A << 56


cpdef bint is_digest(object level) except -1:
    return type(level) is int and level >= DIGESTS


cdef int hide_rare(dict state, double row_weight, bint multilabel) except -1:
    """In a dumped table. Among many levels, the rarest show how often each row came."""
    if not state["sizes"]:
        return 0
    import numpy as np

    levels, sizes = state["tokens"], np.frombuffer(state["sizes"], "i4")
    if type(levels) is bytes:
        levels = [level.decode() for level in levels.split(b"\xff")[:len(sizes)]]
    rows = (np.maximum if multilabel else np.add).reduceat(  # There, one class has all rows.
        np.frombuffer(state["counts"]), np.cumsum(sizes) - sizes)
    unit = max(row_weight, rows.min() if len(rows) > FEW_LEVELS else 0)
    digests = set(filter(is_digest, levels)) if "has_digests" in state else ()
    for i in np.flatnonzero(rows < RECURRING * unit).tolist():
        if type(levels[i]) is str and form_of(levels[i]) != ONE_WORD:
            levels[i] = _digest(levels[i])
            while levels[i] in digests:  # A merge may have brought both.
                levels[i] += 1
            state["tokens"], state["has_digests"] = levels, True
    return 0


cdef bint hold_digest(TokenLikelihood feature, object text) except -1:
    """Replace the level held by its digest, if the table has that."""
    feature.bag.clear()
    feature.bag.add(_digest(str(text)), 1)
    if not feature.table.look_up(feature.bag):
        return True
    feature.bag.clear()
    feature.bag.add(text, 1)
    return False


cdef object _digest(str text):
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=7).digest()
    return DIGESTS + int.from_bytes(digest)
