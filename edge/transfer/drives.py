"""USB sticks that are plugged into the machine that serves the page."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.transfer.parcel import SUFFIX

# Where Linux and macOS mount them: directly, or under a folder for each user.
MOUNT_ROOTS = (Path("/media"), Path("/run/media"), Path("/Volumes"))


@dataclass(frozen=True)
class Drive:
    path: Path
    writable: bool
    parcels: tuple[Path, ...]


def _entries(folder: Path) -> list[Path]:
    """Without names that a page could not send back as they are."""
    if not (os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)):
        return []
    return sorted(
        path
        for path in folder.iterdir()
        if path.name.isprintable() and not path.name.startswith(".") and not path.is_symlink()
    )


def _mounts(folder: Path, depth: int) -> list[Path]:
    """A folder left behind by an unplugged stick is no mount, so results never go into one."""
    if os.path.ismount(folder):
        return [folder]
    return [path for sub in _entries(folder) for path in _mounts(sub, depth - 1)] if depth else []


def plugged_in(roots: Sequence[Path]) -> list[Drive]:
    places = [path for root in roots for sub in _entries(root) for path in _mounts(sub, 1)]
    return [
        Drive(
            place,
            os.access(place, os.W_OK),
            tuple(path for path in _entries(place) if path.suffix == SUFFIX and path.is_file()),
        )
        for place in places
    ]
