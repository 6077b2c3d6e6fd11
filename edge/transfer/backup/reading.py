"""What slides can be restored from: a backup, an archive, or a data folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from edge.base.errors import BundleError, CallError, DamageError
from edge.base.i18n import _
from edge.base.records import Status
from edge.store.keys import Keyring
from edge.store.location import FILE_NAME
from edge.store.slide_record import SlideCopy
from edge.store.store import Store
from edge.transfer.backup.archive_folder import ArchiveFolder, is_archive
from edge.transfer.backup.backup_folder import BackupFolder
from edge.transfer.backup.data_folder import DataFolder
from edge.transfer.backup.layout import RigSettings, has_runs
from edge.transfer.record_checks import check_scan, checked_frame
from edge.transfer.record_files import DAMAGE
from edge.transfer.steps import Progress, unwatched

UNREADABLE = (DamageError, BundleError, *DAMAGE)


class Backup(Protocol):
    """What is damaged raises one of `UNREADABLE`, and the rest can still be read."""

    folder: Path
    is_archive: bool
    is_sealed: bool

    def problems(self) -> list[str]:
        """Those that are no one slide's."""

    def remarks(self) -> list[str]:
        """What whoever restores it should know."""

    def slides(self) -> dict[int, str]:
        """What to call each, by number and in order."""

    def numbers_of(self, uid: str) -> list[int]: ...

    def slide(self, number: int) -> SlideCopy: ...

    def doubts(self, number: int) -> list[str]:
        """Why a slide that has been read may not be as it last was."""

    def settings(self) -> RigSettings | None: ...

    def bundle(self, name: str) -> AbstractContextManager[Path]: ...


def is_data_folder(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


def is_backup(folder: Path) -> bool:
    return is_data_folder(folder) or has_runs(folder) or is_archive(folder)


def backups_in(folder: Path) -> list[Path]:
    """Itself if it is one, and else those directly within it."""
    return [folder] if is_backup(folder) else sorted(filter(is_backup, folder.glob("[!.]*/")))


def backup_at(folder: Path) -> Path:
    """A disk stands for the only backup on it, or if it has none, for its only archive."""
    found = backups_in(folder)
    meant = [each for each in found if not is_archive(each)] or found
    if not meant:
        raise CallError(_("There is no backup or archive in %(path)s.") % {"path": folder})
    if len(meant) > 1:
        message = _("%(path)s holds several backups: name one, such as %(example)s.")
        raise CallError(message % {"path": folder, "example": meant[-1]})
    return meant[0]


@contextmanager
def open_backup(folder: Path, ring: Keyring) -> Iterator[Backup]:
    """It is left exactly as it is."""
    if is_data_folder(folder := backup_at(folder)):
        with (store := Store(folder, read_only=True)).connected():
            loss = store.loss_warning()
            with store.snapshot():
                yield DataFolder(store, _("It may lack its latest work.") if loss else None)
    else:
        yield BackupFolder(folder, ring) if has_runs(folder) else ArchiveFolder(folder, ring)


def lost_pictures_of(copy: SlideCopy, progress: Progress = unwatched) -> int:
    """How many it lacks, by reading all of it. Raises one of `UNREADABLE`."""
    record, fields, lost = copy.record, 0, 0
    if record.scan is None:
        raise ValueError("it has no scan")
    check_scan(record.uid, record.scan)
    for at in range(len(record.frames)):
        progress(at / len(record.frames))
        frame = checked_frame(copy, at, fields)
        fields += frame.frame.status is Status.SCREENED
        lost += frame.field.lost_pictures if frame.field and not record.archived else 0
    return lost
