"""A dumped table without the order in which its tokens arrived, which would spell out texts."""
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ..adaptive.fingerprint cimport stir
from .eviction cimport rank_limit
from .packing cimport TERMINATOR

from zlib import crc32

import numpy as np


def redact_features(list features not None, sample):
    """Dumped features, in place. `sample` is to stand for an encoded text's."""
    for feature in features:
        own = feature["state"]
        for table in [own, *own.get("views", ())] if "tokens" in own else ():
            _shuffle_table(table)
        if "sample" in own:
            own["sample"] = sample


cdef _shuffle_table(dict table):
    """Order the tokens by a hash, in place."""
    sizes = np.frombuffer(table["sizes"], "i4")
    tokens = table["tokens"]
    if type(tokens) is bytes:
        order, table["tokens"] = _shuffle_texts(tokens, len(sizes))
    else:
        order = np.argsort([crc32(ascii(token).encode()) for token in tokens], kind="stable")
        table["tokens"] = [tokens[i] for i in order]
    table["classes"] = _gathered(table["classes"], 4 * sizes.astype("i8"), order)
    table["counts"] = _gathered(table["counts"], 8 * sizes.astype("i8"), order)
    table["sizes"] = sizes[order].tobytes()
    if table["eviction"] is not None:  # A token on probation ranks by its arrival.
        ranks = np.frombuffer(table["eviction"]["ranks"], "i8")[order]
        table["eviction"]["ranks"] = np.where(ranks < 0, 1 - rank_limit(), ranks).tobytes()


cdef tuple _shuffle_texts(bytes packed, Py_ssize_t n):
    cdef uint64_t[::1] hashes = np.ones(n + 1, "u8")
    cdef int64_t[::1] lengths = np.zeros(n + 1, "i8")
    cdef Py_ssize_t i = 0
    cdef unsigned char byte
    for byte in packed:
        hashes[i], lengths[i] = stir(hashes[i], byte), lengths[i] + 1
        i += byte == TERMINATOR
    order = np.argsort(hashes[:n])
    return order, _gathered(packed, np.asarray(lengths[:n]), order)


cdef bytes _gathered(bytes data, const int64_t[::1] lengths, const Py_ssize_t[::1] order):
    """The consecutive parts of `data` that have these lengths, in another order."""
    cdef int64_t[::1] stops = np.cumsum(lengths)
    cdef bytes result = PyBytes_FromStringAndSize(NULL, len(data))
    cdef char* out = result
    cdef Py_ssize_t i, part
    for i in range(order.shape[0]):
        part = order[i]
        memcpy(out, <char*>data + stops[part] - lengths[part], lengths[part])
        out += lengths[part]
    return result
