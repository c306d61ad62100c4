from ..likelihoods.vector cimport Vector
from .tokens cimport Reading


cdef int write_vector(Vector vector, bint with_density, const Reading* reading,
                      float* terms) except -1
cdef bint compare_vector(Vector vector, const Reading* reading, Py_ssize_t c, double* angle,
                         double* nearness) except -1
