# What scoring and learning both need to know of a term.
from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t

from .table cimport COUNT, Entry, add_moments, role_of, slot_of, term_of


cdef inline bint overall(const Entry* entry, bint several, Entry* total) noexcept:
    """Fill three entries with a term's count and moments over all rows. False if it has none."""
    cdef uint64_t term = term_of(entry)
    total[0].moment = total[1].moment = total[2].moment = 0
    cdef bint is_implied = several and slot_of(entry) > 0  # Pruning spares what a label repeats.
    while term_of(entry) == term:
        if is_implied and role_of(entry) == COUNT:
            total.count = max(total.count, entry.count)
        elif role_of(entry) == COUNT and (slot_of(entry) == 0) == several and entry.count:
            if entry[1].key == entry.key + 1:
                add_moments(total, entry.count, entry[1].moment, entry[2].moment)
            else:
                total.count = min(total.count + entry.count, 1e35)
        entry += 1
    return total.count > 0


cdef struct Shape:
    double line, fold, step


cdef inline Shape shape_of(const Entry* total, double x, double scale) noexcept:
    """A number's standard score and two curves of it, which are about uncorrelated."""
    cdef double deviation = sqrt(total[2].moment / total.count)
    if not deviation > 0:
        return Shape(0, 0, 0)
    cdef double z = min(max((x - total[1].moment) / deviation, -3), 3)
    cdef double step = min(max(2 * z, -1), 1) - 0.75 * z
    return Shape(scale * z, scale * (fabs(z) - 0.8), scale * step)
