cdef str visible(str text)
