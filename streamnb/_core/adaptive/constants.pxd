# Sizes that several parts share. A tuned constant stands in the file that uses it.

cpdef enum:
    LANES = 8            # terms that are worked on together, in a vector register
    CODES = 64           # of a feature, so that any set of them is one word
    MISSING = 63         # the code of no value
    RARE = 0             # the code of a level that has none of its own
    MAX_COLUMNS = 1024   # numbers and categories that the sample has codes of

cdef extern from *:
    const double CLASS_PRIOR "0.5"  # imaginary rows of each class
