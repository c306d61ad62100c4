# What unlearning takes out, and how it tells rounding from a row that was never learned.

cdef struct Removal:
    double weight     # what the row weighs now, in stored units
    double fresh      # with ageing, what a new row weighs; otherwise 0
    double precision  # relative error of `weight` against what was added for this row
    double age        # rows learned since
    bint strict       # whether the statistics can still show that the row was never learned


cdef inline double left_after(const Removal* removal, double stored, double amount) noexcept:
    """Subtract, and snap a residue of rounding to zero."""
    cdef double left = stored - amount
    return left if left > 1e-9 * amount + min(1e-13 * removal.fresh, 1e3 * amount) else 0


cdef inline bint clearly_above(const Removal* removal, double a, double b) noexcept:
    return a - b > 1e-6 * (a + removal.fresh)
