"""One input as named columns and grids of cells, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator

from streamnb._schema.spellings import tidy

from .formats import open_format
from .formats.base import Opening
from .grid import Grid
from .options import LOOK_ROWS, LOOK_SIZE
from .problems import ReadError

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
        self.names = _names(self.source.name, header)
        self.unnamed = {at for at, name in enumerate(header) if self.has_header and not name}
        declared = self.format.kinds
        self.kinds = {at: declared[name] for at, name in enumerate(header) if name in declared}
        self._seen: list[Grid] = []
        self.look = self._look()

    def grids(self) -> Iterator[Grid]:
        while self._seen:
            yield self._seen.pop(0)
        yield from (grid for grid in self._grids if len(grid) or grid.faults)

    def _look(self) -> Grid:
        most = min(LOOK_ROWS, max(20, _LOOK_CELLS // len(self.names)))
        rows = faults = size = 0
        for grid in self._grids:
            if len(grid) or grid.faults:
                self._seen.append(grid)
            rows, faults, size = rows + len(grid), faults + len(grid.faults), size + len(grid.data)
            if rows >= most or faults >= LOOK_ROWS or size > LOOK_SIZE:
                break
            if rows and self.source.overdue:
                self.cut_short = True
                break
        return Grid.joined(self._seen or [Grid.of([], len(self.names), [])]).take(slice(most))


def generated_name(position: int) -> str:
    return f"column_{position + 1}"


def _names(source: str, header: list[str]) -> list[str]:
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = tidy(cell) or generated_name(position)
        if name in positions:
            raise ReadError(
                f"{source} has two columns named {name!r} (numbers {positions[name] + 1} and "
                f"{position + 1}). Rename one, or use --no-header if that line is data"
            )
        positions[name] = position
    return list(positions)
