"""Bringing an archived slide's pictures back, from its archive or from a backup that has them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge.base import locks
from edge.base.errors import DriveError, NoKeyError
from edge.base.i18n import _
from edge.base.records import Status
from edge.store import room
from edge.store.archived import FRAMES_AT_ONCE
from edge.store.slide_record import SlideCopy
from edge.store.store import Store
from edge.transfer.backup.archive_folder import archives_in, copies_of, is_archive
from edge.transfer.backup.reading import UNREADABLE, backups_in, open_backup
from edge.transfer.merging_scans import is_same_scan
from edge.transfer.needed_room import bytes_in_store
from edge.transfer.record_checks import checked_frame
from edge.transfer.steps import Progress, unwatched


def holds(folder: Path, uid: str) -> bool:
    """Whether an archive at or in it has a copy of the slide. No file is opened for this."""
    with suppress(OSError):
        return any(copies_of(archive, uid) for archive in archives_in(folder))
    return False


def recall(store: Store, slide_id: int, folders: Sequence[Path], progress: Progress) -> None:
    """From the first sound copy in an archive, or else in a backup, at or in these folders."""
    slide, ring = store.slides.stored(slide_id), store.keys.ring()
    if not slide.archived:
        return None
    sources = [source for folder in folders for source in backups_in(folder)]
    failure: Exception | None = None
    for source in sorted(sources, key=lambda source: not is_archive(source)):
        try:
            with open_backup(source, ring) as backup:
                for number in backup.numbers_of(slide.uid) if backup.is_sealed else ():
                    try:
                        return bring_back(store, slide_id, backup.slide(number), progress)
                    except UNREADABLE as error:
                        failure = error if backup.is_archive else failure
        except NoKeyError as error:
            failure = error if is_archive(source) else failure
    if isinstance(failure, NoKeyError):
        raise failure
    damaged = _(
        "Slide %(slide)s cannot be read from archive %(disk)s, which is damaged or was pulled out."
        " Plug it in again, or plug in a backup that was made between its scan and %(day)s."
    )
    absent = _("Slide %(slide)s is not there: plug in archive %(disk)s.")
    details = {"slide": slide.barcode, "disk": slide.archived.disk, "day": slide.archived.at[:10]}
    raise DriveError((damaged if failure else absent) % details)


def bring_back(
    store: Store, slide_id: int, copy: SlideCopy, progress: Progress = unwatched
) -> None:
    """It stays archived until every picture is here. Raises one of `UNREADABLE`."""
    with locks.pictures_lock(store.folder), store.connected():
        if not store.archived.whereabouts(slide_id):
            return
        frame_ids = store.frames.ids(slide_id)
        if len(copy.record.frames) < len(frame_ids) or not is_same_scan(
            store, slide_id, copy.record
        ):
            raise ValueError("it is another scan")
        before = store.space.used_bytes()
        store.archived.begin_return(slide_id)
        try:
            _put_pictures(store, slide_id, frame_ids, copy, progress)
        except Exception:
            with suppress(Exception):  # Else the next archiving frees them.
                store.archived.free(slide_id)
            raise
        with store.transaction():
            store.archived.end_return(slide_id)
            store.pictures.note_brought_back(slide_id)
            store.space.note_freed(before - store.space.used_bytes())


def _put_pictures(
    store: Store, slide_id: int, frame_ids: list[int], copy: SlideCopy, progress: Progress
) -> None:
    fields = 0
    for start in range(0, len(frame_ids), FRAMES_AT_ONCE):
        progress(start / len(frame_ids))
        batch = []
        for at in range(start, min(start + FRAMES_AT_ONCE, len(frame_ids))):
            batch.append((frame_ids[at], frame := checked_frame(copy, at, fields)))
            fields += frame.frame.status is Status.SCREENED
        room.check_room_to_return(store, sum(bytes_in_store(frame) for _id, frame in batch))
        with store.transaction():
            for frame_id, frame in batch:
                if frame.field and frame.field.lost_pictures:
                    raise ValueError("it lacks pictures")
                if frame.field:
                    store.pictures.bring_back(slide_id, frame_id, frame.field)
