"""One input as named columns and grids of cells, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator

from streamnb._schema.spellings import listed, shown, tidy

from .formats import open_format
from .formats.base import Opening
from .grid import Grid
from .options import LOOK_ROWS, LOOK_SIZE

_LOOK_CELLS = 400_000


class Sheet:
    """An opened input. `look` holds its first rows, which `grids` still yields."""

    def __init__(self, opening: Opening) -> None:
        self.source, self.request = opening.source, opening.request
        self.format = open_format(opening)
        self.cut_short = False  # Whether the look stopped waiting for a pipe.
        header, self._grids = self.format.header, self.format.rows(opening)
        self.delimiter = self.format.delimiter
        self.has_header = any(header)
        self.names, self.repeats = _names(header)
        for first in dict.fromkeys(self.repeats.values()):
            later = (self.names[at] for at in self.repeats if self.repeats[at] == first)
            opening.problems.warn(
                f"{self.source.name} repeats the name {shown(self.names[first])}, so the later "
                f"columns are named {listed(later, 3)}"
            )
        self.unnamed = {at for at, name in enumerate(header) if self.has_header and not name}
        declared = self.format.kinds
        self.kinds = {at: declared[name] for at, name in enumerate(header) if name in declared}
        self.first_grids: list[Grid] = []  # until they are yielded
        self.look = self._look()

    def grids(self) -> Iterator[Grid]:
        while self.first_grids:
            yield self.first_grids.pop(0)
        yield from (grid for grid in self._grids if len(grid) or grid.faults)

    def _look(self) -> Grid:
        most = min(LOOK_ROWS, max(20, _LOOK_CELLS // len(self.names)))
        rows = faults = size = 0
        for grid in self._grids:
            if len(grid) or grid.faults:
                self.first_grids.append(grid)
            rows, faults, size = rows + len(grid), faults + len(grid.faults), size + len(grid.data)
            if rows >= most or faults >= LOOK_ROWS or size > LOOK_SIZE:
                break
            if rows and self.source.overdue:
                self.cut_short = True
                break
        return Grid.joined(self.first_grids or [Grid.of([], len(self.names), [])]).take(slice(most))


def generated_name(position: int) -> str:
    return f"column_{position + 1}"


def _names(header: list[str]) -> tuple[list[str], dict[int, int]]:
    """Distinct names, numbered as by pandas, and for each repeat the position of the first."""
    names = [tidy(cell) or generated_name(position) for position, cell in enumerate(header)]
    taken, firsts, repeats, numbers = set(names), dict[str, int](), {}, dict[str, int]()
    for position, name in enumerate(names):
        if firsts.setdefault(name, position) != position:
            while names[position] in taken:
                numbers[name] = numbers.get(name, 0) + 1
                names[position] = f"{name}.{numbers[name]}"
            taken.add(names[position])
            repeats[position] = firsts[name]
    return names, repeats
