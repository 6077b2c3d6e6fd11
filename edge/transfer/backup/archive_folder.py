"""An archive: a folder with a sealed copy of each slide that was moved to it.

    edge-screen-archive-NAME/AB/UID-TOKEN/slide.sealed, slide-0.sealed, ...

AB is the start of the slide's uid. A copy counts once it is whole, and is never changed or deleted.
"""

import secrets
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

from edge.base.clock import timestamp
from edge.base.i18n import _
from edge.store.keys import Keyring
from edge.store.slide_record import SlideCopy
from edge.transfer.backup.layout import RigSettings
from edge.transfer.partials import clear_if_abandoned, is_unfinished
from edge.transfer.sealed_folders import SealedFolder

PREFIX, STEM = "edge-screen-archive-", "slide"
_HEX = "[0-9a-f]"
_COPIES = f"{_HEX * 2}/{_HEX * 32}-*/"


def is_archive(folder: Path) -> bool:
    return any(folder.glob(_COPIES)) or (folder.name.startswith(PREFIX) and folder.is_dir())


def archives_in(folder: Path) -> list[Path]:
    return [folder] if is_archive(folder) else sorted(folder.glob(f"{PREFIX}*/"))


def new_archive_in(folder: Path) -> Path:
    letters = "".join(secrets.choice("BCDFGHJKMNPRSTVWXZ") for _ in range(4))
    return folder / f"{PREFIX}{timestamp()[:10]}-{letters}"


def label_of(archive: Path) -> str:
    """What is to be written on its disk."""
    return archive.name.removeprefix(PREFIX)


def new_copy_in(archive: Path, uid: str) -> Path:
    return archive / uid[:2] / f"{uid}-{secrets.token_hex(4)}"


def copies_of(archive: Path, uid: str) -> list[Path]:
    return _finished((archive / uid[:2]).glob(f"{uid}-*/"))


def _finished(copies: Iterable[Path]) -> list[Path]:
    return sorted(copy for copy in copies if not is_unfinished(copy))


def clear_leftovers(archive: Path, uid: str) -> None:
    for copy in (archive / uid[:2]).glob(f"{uid}-*/"):
        clear_if_abandoned(copy)


def copy_at(path: Path, uid: str, ring: Keyring) -> SealedFolder:
    return SealedFolder(path, f"archive/{uid}", ring)


class ArchiveFolder:
    """Read as a backup is. It has a slide twice if that came back, changed, and went again."""

    is_archive = is_sealed = True

    def __init__(self, folder: Path, ring: Keyring) -> None:
        self.folder, self._ring, self._found = folder, ring, list[Path]()

    def problems(self) -> list[str]:
        return []

    def remarks(self) -> list[str]:
        message = _(
            "An archive has each slide as it was when it went there. Restore the latest backup as"
            " well, since a result may have been amended since."
        )
        return [message]

    def _numbers(self, copies: list[Path]) -> range:
        self._found += copies
        return range(len(self._found) - len(copies), len(self._found))

    @cached_property
    def _all(self) -> range:
        return self._numbers(_finished(self.folder.glob(_COPIES)))

    def slides(self) -> dict[int, str]:
        return {number: f"#{self._found[number].name[:6]}" for number in self._all}

    def numbers_of(self, uid: str) -> list[int]:
        return [*self._numbers(copies_of(self.folder, uid))]

    def slide(self, number: int) -> SlideCopy:
        path = self._found[number]
        return copy_at(path, path.name.partition("-")[0], self._ring).slide(STEM)

    def doubts(self, number: int) -> list[str]:
        return []

    def settings(self) -> RigSettings | None:
        return None

    def bundle(self, name: str) -> AbstractContextManager[Path]:
        raise LookupError("an archive holds no bundle")
