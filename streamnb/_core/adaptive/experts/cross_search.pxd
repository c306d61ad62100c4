from libc.stdint cimport int64_t

from ..grid cimport Grid

# The columns of a window, which has a row for each remembered row of the stream.
cdef enum:
    LABEL = 0   # 1 + its class; 0 for no row
    ERRORS = 1  # of its prediction, by class; further classes share these columns in turn
    N_ERRORS = 8
    LEVELS = ERRORS + N_ERRORS  # from here on, a fingerprint for each category; 0 if missing
    MAX_CATEGORIES = 64


cdef list find_crosses(Grid window, list chosen, int64_t turn)
