"""Finding a column by what the user calls it."""

from __future__ import annotations

from collections.abc import Sequence

from streamnb._schema.spellings import listed, name_key, tidy

from .problems import ReadError


def match_column(wanted: str, names: Sequence[str]) -> int | None:
    """The position of a name, in any letter case if that leaves no doubt."""
    if tidy(wanted) in names:
        return names.index(tidy(wanted))
    key = name_key(wanted)
    alike = [position for position, name in enumerate(names) if name_key(name) == key]
    return alike[0] if len(alike) == 1 else None


def columns_in(flag: str, names: Sequence[str]) -> list[str]:
    """A flag's value is a list such as a,b,c, unless one column has that very name."""
    if match_column(flag, names) is not None:
        return [flag]
    return [wanted.strip() for wanted in flag.split(",")]


def find_column(wanted: str, names: Sequence[str], source: str) -> int:
    """The position of a column given by name or by 1-based number."""
    if (position := match_column(wanted, names)) is not None:
        return position
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {name!r}?" for name in get_close_matches(wanted, names, 1))
    raise ReadError(f"{source} has no column {wanted!r}.{guess} Its columns: {listed(names)}")
