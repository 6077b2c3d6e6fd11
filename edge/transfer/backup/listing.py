"""Saying what backups and archives a disk has, without reading their slides."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import EdgeError
from edge.store.keys import Keyring
from edge.transfer.backup.archive_folder import is_archive, label_of
from edge.transfer.backup.backup_folder import BackupFolder
from edge.transfer.backup.reading import backups_in, is_data_folder


@dataclass(frozen=True)
class Found:
    """An archive has a `label`. A backup that can be opened says whose it is, and of what time."""

    folder: Path
    label: str | None = None
    sealed: bool = True
    laboratory: str = ""
    at: str | None = None
    slide_count: int = 0
    last_slide: str = ""


def _described(folder: Path, ring: Keyring) -> Found:
    if is_data_folder(folder):
        return Found(folder, sealed=False)
    if is_archive(folder):
        return Found(folder, label_of(folder))
    with suppress(EdgeError):
        if latest := BackupFolder(folder, ring).latest:
            slides = latest.slide_count, latest.last_slide
            return Found(folder, None, True, latest.settings.laboratory, latest.at, *slides)
    return Found(folder)


def found_in(folder: Path, ring: Keyring) -> list[Found]:
    """None on a disk that is failing."""
    with suppress(OSError):
        return [_described(each, ring) for each in backups_in(folder) if each.name.isprintable()]
    return []
