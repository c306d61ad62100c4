from libc.stdint cimport int32_t, uint16_t, uint64_t

cdef enum:
    LEAVES = 96        # of a tree, at most
    TREE_COLUMNS = 96  # that it looks at, at most
    DIRECTIONS = 3


cdef struct Gradient:
    float parts[4]  # along each direction, and then the curvature


cdef struct Column:
    int32_t place
    int32_t start   # of its cells in a histogram
    int32_t size    # cells in use; a missing value has the next
    bint is_level


# Split i moves the rows of `leaf` whose cell is in `mask` to the new leaf i + 1.
cdef struct Split:
    int32_t leaf
    int32_t column
    uint64_t mask
    float gain


cdef Py_ssize_t grow_tree(const Column* columns, Py_ssize_t n_columns, const uint16_t* cells,
                          const Gradient* gradients, Py_ssize_t n_rows, float least_gain,
                          float chance_gain, Split* splits) except -1
