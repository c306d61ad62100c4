"""Who may read what a consumer stores, which holds its users' events."""

from __future__ import annotations

from pathlib import Path

PRIVATE_FOLDER = 0o700


def for_folder_in(parent: Path) -> int:
    """Those of the parent, if it was shared on purpose.

    A folder that is open to everyone is what a plain mkdir makes, so it says nothing.
    """
    mode = parent.stat().st_mode if parent.is_dir() else 0  # Opening the file will tell of that.
    return PRIVATE_FOLDER if mode & 0o007 else PRIVATE_FOLDER | mode & 0o2070


def for_file_in(parent: Path) -> int:
    return for_folder_in(parent) & 0o666
