from libc.math cimport INFINITY

from ..support.values cimport shown, to_number
from .clock cimport scale_at
from .context cimport Context
from .removal cimport Removal


cdef inline Removal removal_of(Context context, double w, object age) except *:
    """What is left of a row that was learned with weight `w`, `age` rows ago."""
    cdef double rows
    try:
        rows = to_number(age)
    except TypeError:
        raise TypeError(f"age must be a number of rows, got {shown(age)}") from None
    if not 0 <= rows < INFINITY:
        raise ValueError(f"age must be a number of rows from 0, got {age}")
    if context.clock.half_life == 0:
        return Removal(weight=w, fresh=0, precision=1e-28, age=rows, strict=True)
    if rows >= context.clock.rows:
        raise ValueError(
            f"cannot unlearn: age is {age}, but only {context.clock.rows} rows were learned")
    cdef double scale = scale_at(&context.clock, rows)
    # Within its epoch a row's weight is known to the bit; rescaling has rounded it since.
    cdef bint same_epoch = rows < context.clock.rows - context.clock.epoch
    return Removal(weight=w * scale, fresh=context.clock.scale,
                   precision=1e-28 if same_epoch else 1e-13, age=rows,
                   strict=scale > 1e-6 * context.clock.scale)
