# The moments of several features side by side, so that one vector instruction serves them all.
from .moments cimport Moments, add_value
from ..support.double_double cimport double_double

cdef enum:
    LANES = 8


cdef struct Lanes:
    double parts[7][LANES]


cdef inline Moments get_lane(const Lanes* lanes, Py_ssize_t lane) noexcept nogil:
    cdef Moments m
    m.weight = double_double(lanes.parts[0][lane], lanes.parts[1][lane])
    m.mean = double_double(lanes.parts[2][lane], lanes.parts[3][lane])
    m.m2 = double_double(lanes.parts[4][lane], lanes.parts[5][lane])
    m.noise = lanes.parts[6][lane]
    return m


cdef inline void put_lane(Lanes* lanes, Py_ssize_t lane, const Moments* m) noexcept nogil:
    lanes.parts[0][lane], lanes.parts[1][lane] = m.weight.high, m.weight.low
    lanes.parts[2][lane], lanes.parts[3][lane] = m.mean.high, m.mean.low
    lanes.parts[4][lane], lanes.parts[5][lane] = m.m2.high, m.m2.low
    lanes.parts[6][lane] = m.noise


cdef inline void add_to_lane(Lanes* lanes, Py_ssize_t lane, double x, double w) noexcept nogil:
    cdef Moments m = get_lane(lanes, lane)
    add_value(&m, x, w)
    put_lane(lanes, lane, &m)
