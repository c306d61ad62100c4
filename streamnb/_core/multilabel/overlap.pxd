from libc.stdint cimport int32_t

from ..likelihoods.likelihood cimport Likelihood
from .pairs cimport Overlap

cdef int remove_overlap(Likelihood feature, int32_t first, int32_t second,
                        Overlap overlap) except -1
cdef int cap_labels(Likelihood feature) except -1
