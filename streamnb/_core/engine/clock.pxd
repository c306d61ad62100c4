# Ageing. Instead of shrinking every old count on each row, new rows are inflated by `scale`.
# Once per epoch the owner multiplies all it stores by one factor, and the scale returns to 1.
from libc.math cimport exp2, ldexp
from libc.stdint cimport int64_t

cdef enum:
    EPOCH_HALF_LIVES = 64
    FADED_HALF_LIVES = 128  # a weight below 2**-128 of a new row's counts as nothing


cdef struct Clock:
    double half_life  # 0 for no ageing; the clock then stands still
    int64_t rows
    int64_t epoch     # `rows` when the scale was last 1
    double scale      # stored weight / true weight


cdef inline Clock new_clock(double half_life) noexcept nogil:
    cdef Clock clock
    clock.half_life = half_life
    clock.rows = clock.epoch = 0
    clock.scale = 1
    return clock


cdef inline double scale_at(const Clock* clock, double age) noexcept nogil:
    """The stored weight of a unit row that was learned `age` rows ago."""
    if clock.half_life == 0:
        return 1
    return exp2((<double>(clock.rows - clock.epoch) - age) / clock.half_life)


cdef inline bint advance(Clock* clock, int64_t rows) noexcept nogil:
    """Let rows pass. True when the epoch is over, and `new_epoch` must be called."""
    clock.rows += rows
    if clock.rows - clock.epoch > EPOCH_HALF_LIVES * clock.half_life:
        return True
    clock.scale = scale_at(clock, 0)
    return False


cdef inline double new_epoch(Clock* clock) noexcept nogil:
    """Return the factor by which every stored weight must now be multiplied."""
    cdef double factor = exp2(<double>(clock.epoch - clock.rows) / clock.half_life)
    clock.epoch = clock.rows
    clock.scale = 1
    return factor


cdef inline double faded_below(const Clock* clock) noexcept nogil:
    return ldexp(clock.scale, -FADED_HALF_LIVES) if clock.half_life else 0


cdef inline double fades_this_epoch_below() noexcept nogil:
    return ldexp(1, EPOCH_HALF_LIVES - FADED_HALF_LIVES)
