"""Moving signed and void slides' pictures to another disk.

A slide is written there, read back and compared, noted as archived, and only then are its pictures
deleted. Whenever that is cut off, every picture is in one place or in both.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base import locks
from edge.base.clock import timestamp
from edge.base.durable import sync_folder
from edge.base.errors import CallError, DamageError, NoKeyError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.store.copies import copy_of
from edge.store.keys import Keyring
from edge.store.slide_record import FrameRecord, KeptPicture, SlideCopy, Whereabouts
from edge.store.store import Store
from edge.transfer.backup import archive_folder
from edge.transfer.backup.archive_folder import STEM, copies_of, copy_at, label_of
from edge.transfer.backup.reading import UNREADABLE
from edge.transfer.cell_pictures import picture_to_keep
from edge.transfer.drive_faults import saving_on
from edge.transfer.outside_disks import (
    bytes_outside,
    check_place,
    check_room_on,
    filling,
    made,
    not_read_back,
)
from edge.transfer.report import cells_of_reports
from edge.transfer.steps import Progress, part_of
from edge.transfer.summary import summary_of


@dataclass(frozen=True)
class Moved:
    """A slide that is now in `archive`, or else why it stayed."""

    barcode: str
    archive: Path | None = None
    freed_bytes: int = 0
    obstacle: str | None = None


def obstacle(store: Store, slide_id: int) -> str | None:
    """Why it is not to be archived now."""
    with store.snapshot():
        slide = store.slides.stored(slide_id)
        if slide.archived:
            return _("It is archived already.")
        if not (slide.history.voided or store.reviews.standing(slide).final):
            return _("It has no signed result that stands, and is not void.")
        if not slide.history.voided and store.waiting.count(slide_id):
            return _("Some of its fields are still to be screened.")
        if store.second_reads.awaited(slide_id):
            return _("It awaits a second read.")
    return None


def archive_slides(
    store: Store, slide_ids: Sequence[int], to: Path, progress: Progress
) -> Iterator[Moved]:
    """Each comes once it is durable. A disk that is full or gone ends it with a DriveError."""
    ring, disk = store.keys.ring(), Disk.holding(to)
    check_place(store, to)
    ring.require_current()
    with locks.pictures_lock(store.folder), store.connected():
        for slide_id in store.archived.unfreed():
            with suppress(DamageError):
                _free(store, slide_id)
        try:
            for at, slide_id in enumerate(slide_ids):
                try:
                    yield _move(
                        store, slide_id, to, disk, ring, part_of(progress, at, len(slide_ids))
                    )
                except (DamageError, _Stays) as error:
                    yield Moved(store.slides.name_of(slide_id), obstacle=str(error))
        finally:
            store.space.give_back()


class _Stays(CallError):
    """One slide cannot go, and the others still can."""


def _move(
    store: Store, slide_id: int, to: Path, disk: Disk, ring: Keyring, progress: Progress
) -> Moved:
    with store.snapshot():
        if why := obstacle(store, slide_id):
            raise _Stays(why)
        head, copy = store.changes.head(), copy_of(store, slide_id)
        kept = _kept_pictures(store, slide_id)
        with saving_on(disk):
            archive = _archive_in(to, disk)
            if path := _equal_copy(archive, copy, ring, progress):
                sync_folder(path)  # Whoever wrote it may have been cut off before that.
            else:
                archive_folder.clear_leftovers(archive, copy.record.uid)
                check_room_on(archive, bytes_outside(store, slide_id))
                path = _write(archive, disk, copy, ring, progress)
    with store.transaction():
        if slide_id in store.changes.slides_since(head):
            raise _Stays(_("It changed meanwhile: archive it again."))
        where = Whereabouts(label_of(archive), path.relative_to(archive).as_posix(), timestamp())
        store.archived.note(slide_id, where, kept)
    freed = _free(store, slide_id) - sum(len(picture.jpeg) for picture in kept)
    return Moved(copy.record.barcode, archive, max(0, freed))


def _kept_pictures(store: Store, slide_id: int) -> list[KeptPicture]:
    summary = summary_of(store, slide_id)
    cells = (*cells_of_reports(store, summary), *summary.labels)
    return [picture_to_keep(store, cell) for cell in dict.fromkeys(cells)]


def _free(store: Store, slide_id: int) -> int:
    before = store.space.used_bytes()
    store.archived.free(slide_id)
    store.space.note_freed(freed := before - store.space.used_bytes())
    return freed


def _archive_in(to: Path, disk: Disk) -> Path:
    found = archive_folder.archives_in(made(to, disk))
    return found[0] if found else made(archive_folder.new_archive_in(to), disk)


def _equal_copy(archive: Path, copy: SlideCopy, ring: Keyring, progress: Progress) -> Path | None:
    """It has one if it was brought back and has not changed, or if archiving it was cut off."""
    copies = copies_of(archive, copy.record.uid)
    return next((path for path in copies if _reads_as(path, copy, ring, progress)), None)


def _write(archive: Path, disk: Disk, copy: SlideCopy, ring: Keyring, progress: Progress) -> Path:
    path = archive_folder.new_copy_in(archive, uid := copy.record.uid)
    made(path.parent, disk)
    with filling(path, disk):
        copy_at(path, uid, ring).put_slide(STEM, _without_losses(copy), part_of(progress, 0, 2))
        if not _reads_as(path, copy, ring, part_of(progress, 1, 2)):
            raise not_read_back(disk)
    return path


def _without_losses(copy: SlideCopy) -> SlideCopy:
    def frame(at: int) -> FrameRecord:
        if (record := copy.frame(at)).field and record.field.lost_pictures:
            raise _Stays(_("Some of its pictures are damaged: restore a backup first."))
        return record

    return SlideCopy(copy.record, frame)


def _reads_as(path: Path, ours: SlideCopy, ring: Keyring, progress: Progress) -> bool:
    count = len(ours.record.frames)
    with suppress(NoKeyError, *UNREADABLE):
        theirs = copy_at(path, ours.record.uid, ring).slide(STEM)
        if theirs.record != ours.record:
            return False
        for at in range(count):
            progress(at / count)
            if theirs.frame(at) != ours.frame(at):
                return False
        return True
    return False
