"""The columns of a format whose records name their own."""

from __future__ import annotations

from collections.abc import Iterable

from streamnb._schema.records import MAX_KEY_CHARACTERS
from streamnb._schema.spellings import name_key, shown

from ..options import MAX_COLUMNS
from ..problems import ReadError
from ..records import Record
from ..spellings import match_column
from .base import Opening


def first_keys(opening: Opening, records: Iterable[Record | str]) -> list[str]:
    """The keys of the first records, in the order first seen, and any others that are asked for."""
    name, warn = opening.name, opening.problems.warn
    found: dict[str, None] = {}
    fault, size = "", 0
    for record in records:
        if isinstance(record, str):
            fault = fault or f": {record}"
        elif new := [key for key in record[0] if key not in found]:
            found |= dict.fromkeys(new)
            size += sum(map(len, new))
        if len(found) > MAX_COLUMNS or size > MAX_KEY_CHARACTERS:
            raise ReadError(
                f"{name} has {len(found):,} keys or more, over the limit of {MAX_COLUMNS:,} keys "
                f"or {MAX_KEY_CHARACTERS:,} characters"
            )
    if not found:
        raise ReadError(f"{name} has no JSON object with a key in its first rows{fault}")
    keys, spelled = list(found), dict[str, str]()
    for key in keys:
        if (other := spelled.setdefault(name_key(key), key)) != key:
            warn(f"{name} has the keys {shown(other)} and {shown(key)}: two columns")
    # A key that is asked for may be rare, and so absent from the look.
    for key in opening.request.used(keys):
        if key in found or key == opening.options.target or key.isdecimal():
            continue
        if match_column(key, keys) is None:
            warn(f"{name} has no key {key!r} in its first rows")
            keys.append(key)
    return keys
