"""The kept versions of a consumer's model: models/N.snb, and in models/N.json what to say of it."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..._base.classifier import Classifier
from ..._storage.atomic import replacing, sync_directory
from ..handler.tenancy import pieces
from .background import reading_back, write_gently
from .permissions import for_folder_in

FOLDER = "models"


class History:
    """A version exists once both of its files do. Anyone may read while one process writes."""

    def __init__(self, state: Path) -> None:
        self._folder = state / FOLDER

    def path(self, version: int) -> Path:
        return self._folder / f"{version}.snb"

    def permissions(self) -> int:
        """A new version's: whoever may open the folder may read it."""
        return self._folder.stat().st_mode & 0o666

    def numbers(self) -> list[int]:
        return [number for number in self._named("json") if self.path(number).exists()]

    def versions(self) -> list[dict[str, Any]]:
        """What is known of each, oldest first."""
        found = []
        for number in self.numbers():
            path = self.path(number)
            try:
                with suppress(FileNotFoundError):  # It was the oldest, and has just gone.
                    facts = json.loads(path.with_suffix(".json").read_bytes())
                    found.append({"version": number, **facts, "path": str(path)})
            except (ValueError, TypeError) as error:
                raise ValueError(f"{path.with_suffix('.json')} is corrupt: {error}") from None
        return found

    def newest_at(self) -> float | None:
        """When the last version was made, in Unix seconds."""
        return self.path(numbers[-1]).stat().st_mtime if (numbers := self.numbers()) else None

    def reserve(self, *taken: int) -> int:
        """The number of the next version, whose folder then exists."""
        if not self._folder.exists():
            mode = for_folder_in(self._folder.parent)
            self._folder.mkdir(mode)
            with suppress(OSError):  # This only undoes the umask.
                self._folder.chmod(mode)
        sync_directory(self._folder.parent)
        return max(0, *taken, *self._named("json")) + 1

    def add(self, version: int, model: Classifier, facts: dict[str, Any]) -> None:
        self.write(version, model)
        self.describe(version, facts)

    def write(self, version: int, model: Classifier) -> None:
        with replacing(self.path(version), permissions=self.permissions()) as file:
            write_version(file, model, pieces(model, {}, whole=False))

    def describe(self, version: int, facts: dict[str, Any]) -> None:
        """Complete a version whose model is written."""
        path = self.path(version).with_suffix(".json")
        with replacing(path, permissions=self.permissions()) as file:
            file.write(json.dumps(facts).encode())

    def prune(self, keep: int, *spared: int) -> None:
        """Leave `keep` versions: those spared, in that order, and then the newest."""
        numbers = self.numbers()
        ranked = dict.fromkeys([*(one for one in spared if one in numbers), *reversed(numbers)])
        for number in {*self._named("json"), *self._named("snb")} - set(list(ranked)[:keep]):
            self.remove(number)

    def remove(self, version: int) -> None:
        self.path(version).with_suffix(".json").unlink(missing_ok=True)
        self.path(version).unlink(missing_ok=True)
        sync_directory(self._folder)

    def _named(self, suffix: str) -> list[int]:
        stems = (path.stem for path in self._folder.glob(f"*.{suffix}"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())


def write_version(file: IO[bytes], model: Classifier, pieces: list[bytes]) -> None:
    """Write the pieces of a model's snapshot, which are used up, and see that they open."""
    write_gently(file, pieces)
    pieces.clear()
    with reading_back(file) as path, open(path, "rb") as written:
        model._reopened(lambda: written)
