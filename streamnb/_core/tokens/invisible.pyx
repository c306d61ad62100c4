"""Unicode's default ignorable code points, which show nothing and so must not change a word."""
from unicodedata import bidirectional, combining

cdef enum:
    ZERO_WIDTH_SPACE = 0x200B
    NON_JOINER = 0x200C
    JOINER = 0x200D
    VIRAMA = 9  # a combining class


cdef str visible(str text):
    """The text without them, except where a script spells with one."""
    cdef Py_UCS4 point, before = 0
    cdef Py_ssize_t i, start = 0, size = len(text)
    cdef list pieces = None
    for i, point in enumerate(text):
        if not _is_ignorable(point):
            before = point
        elif not _has_meaning(before, point, text[i + 1] if i + 1 < size else <Py_UCS4>0):
            pieces = pieces or []
            pieces.append(text[start:i])
            start = i + 1
    return text if pieces is None else "".join(pieces) + text[start:]


cdef inline bint _is_ignorable(unsigned int point) noexcept:
    """Default_Ignorable_Code_Point, of DerivedCoreProperties.txt. `unicodedata` lacks it."""
    if (point - 0xADu >= 0x3165u - 0xADu) & (point < 0xFE00):  # ASCII and most of Asia alike
        return False
    if point < 0x115F:
        return point in (0xAD, 0x34F, 0x61C)
    if point <= 0x3164:
        return (point <= 0x1160 or 0x17B4 <= point <= 0x17B5 or 0x180B <= point <= 0x180F
                or 0x200B <= point <= 0x200F or 0x202A <= point <= 0x202E
                or 0x2060 <= point <= 0x206F or point == 0x3164)
    return point >= 0xFE00 and (
        point <= 0xFE0F or point in (0xFEFF, 0xFFA0) or 0xFFF0 <= point <= 0xFFF8
        or 0x1BCA0 <= point <= 0x1BCA3 or 0x1D173 <= point <= 0x1D17A
        or 0xE0000 <= point <= 0xE0FFF)


cdef bint _has_meaning(unsigned int before, unsigned int point, unsigned int after) except -1:
    """The joiners' contexts are after those of Unicode's annex 31."""
    if 0x1820 <= before <= 0x18AA:  # Mongolian chooses a letter's form by them.
        return 0x180B <= point <= 0x180F or point in (NON_JOINER, JOINER)
    if point == ZERO_WIDTH_SPACE:
        return _is_unspaced(before) or _is_unspaced(after)
    if point == NON_JOINER and bidirectional(chr(before)) == "AL":  # as in Persian
        return True
    return point in (NON_JOINER, JOINER) and VIRAMA in (
        combining(chr(before)), combining(chr(after)))


cdef inline bint _is_unspaced(unsigned int point) noexcept:
    """Thai, Lao, Myanmar, Khmer and the Tai scripts, whose words a zero-width space divides."""
    return (0xE00 <= point <= 0xEFF or 0x1000 <= point <= 0x109F or 0x1780 <= point <= 0x17FF
            or 0x1950 <= point <= 0x1AAF or 0xA980 <= point <= 0xA9FF or 0xAA60 <= point <= 0xAADF)
