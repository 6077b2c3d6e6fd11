"""Finding the bundles and the kits on USB sticks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.mounts import stick_name
from edge.bundle.files import MANIFEST, MANIFEST_CHECKSUM
from edge.transfer.drives import DriveState, plugged_in

BUNDLE, KIT = (MANIFEST, MANIFEST_CHECKSUM), ("SHA256SUMS", "install.sh")
# A folder within a folder, as unpacking a ZIP file leaves it.
DEPTH = 2
# So that a stick full of other things is searched in a moment.
MOST_ENTRIES, MOST_FOLDERS = 1000, 200


@dataclass(frozen=True)
class Found:
    stick: Path
    folder: Path

    @property
    def where(self) -> str:
        return " / ".join((stick_name(self.stick), *self.folder.relative_to(self.stick).parts))


def folders_with(files: Sequence[str], roots: Sequence[Path]) -> list[Found]:
    readable = (DriveState.WRITABLE, DriveState.READ_ONLY)
    return [
        Found(drive.path, folder)
        for drive in plugged_in(roots)
        if drive.state in readable
        for folder in islice(_folders(drive.path), MOST_FOLDERS)
        if all(os.path.isfile(folder / name) for name in files)
    ]


def chosen_folder(files: Sequence[str], roots: Sequence[Path], path: str) -> Found:
    """A browser can name only what it was offered."""
    for found in folders_with(files, roots):
        if str(found.folder) == path:
            return found
    raise CallError(_("That folder is no longer there: plug its stick in again."))


def _folders(stick: Path) -> Iterator[Path]:
    """The nearest to the top come first."""
    waiting = [stick]
    for folder in waiting:
        yield folder
        if len(folder.relative_to(stick).parts) < DEPTH:
            waiting += _subfolders(folder)


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(
                Path(each)
                for each in islice(entries, MOST_ENTRIES)
                if each.is_dir(follow_symlinks=False)
                and each.name.isprintable()
                and each.name[0] != "."
            )
    except OSError:
        return []
