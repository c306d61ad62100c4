from ..likelihoods.vector cimport Vector
from .tokens cimport Reading


cdef int write_vector(Vector vector, bint with_density, const Reading* reading,
                      float* terms) except -1
