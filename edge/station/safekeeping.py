"""Backing up, checking and restoring the data folder, and archiving slides and recalling them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import CallError, DamageError, StoreError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.capture.files import PathName
from edge.station.correcting import Correcting
from edge.station.microscope import Microscope
from edge.station.review import Review, SlideKey
from edge.store import room
from edge.store.audit import Audit
from edge.store.changes import Head
from edge.store.store import Store
from edge.transfer.backup import archiving, recalling
from edge.transfer.backup.archive_folder import label_of
from edge.transfer.backup.archiving import Moved
from edge.transfer.backup.listing import Found, found_in
from edge.transfer.backup.reading import backup_at
from edge.transfer.backup.restoring import restore
from edge.transfer.backup.verifying import verify_backup, verify_data
from edge.transfer.backup.writing import WrittenBackup, write_backup
from edge.transfer.outside_disks import shares_disk
from edge.transfer.steps import Progress, Step, unwatched
from edge.upkeep import reminders
from edge.upkeep.reminders import Done, Reminder, Task


@dataclass(frozen=True)
class Status:
    """`days_left` is None until slides have been scanned lately."""

    free_mb: float
    days_left: float | None
    done: dict[Task, Done | None]
    unsaved_work: bool
    to_archive: int


class Safekeeping:
    """Each `progress` is told the share that is done."""

    def __init__(
        self, store: Store, microscope: Microscope, review: Review, correcting: Correcting
    ) -> None:
        self._store, self._microscope, self._review = store, microscope, review
        self._correcting = correcting

    def overdue(self) -> list[Reminder]:
        with suppress(StoreError, OSError):  # The worklist must show all the same.
            return reminders.overdue(self._store)
        return []

    def status(self) -> Status:
        with (store := self._store).snapshot():
            done = {task: reminders.last_done(store, task) for task in Task}
            backed_up = backup.head if (backup := done[Task.BACKUP]) else Head()
            return Status(
                free_mb=room.free_mb(store),
                days_left=reminders.days_left(store),
                done=done,
                unsaved_work=store.changes.first_work_since(backed_up) is not None
                or bool(backup and not backup.sound),
                to_archive=len(self.due_for_archive()),
            )

    def found_in(self, folder: PathName) -> list[Found]:
        """The backups and archives there."""
        return found_in(Path(folder), self._store.keys.ring())

    def back_up(self, out: PathName, progress: Progress = unwatched) -> WrittenBackup:
        backup = write_backup(self._store, Path(out), progress)
        if not backup.same_disk:
            place = Disk.holding(backup.folder).mount.name
            reminders.note_done(
                self._store, Task.BACKUP, backup.head, place, not backup.audit.problems
            )
        return backup

    def check_restorable(self, backup: PathName) -> None:
        if backup_at(Path(backup)).resolve() == self._store.folder.resolve():
            raise CallError(f"{backup} is the data folder itself: name a backup.")
        if self._microscope.live:
            raise CallError(_("A scan is under way: finish it or put it aside first."))

    def restoring(
        self, backup: PathName, same_rig: bool = False, progress: Progress = unwatched
    ) -> Iterator[Step]:
        """Each step comes as soon as it is durable."""
        self.check_restorable(backup)
        with closing(restore(self._store, Path(backup), same_rig, progress)) as steps:
            yield from steps

    def restore(self, backup: PathName, same_rig: bool = False) -> list[Step]:
        return list(self.restoring(backup, same_rig))

    def verify(self, backup: PathName | None = None, progress: Progress = unwatched) -> Audit:
        """That backup or archive, or the data folder."""
        if backup is not None:
            return verify_backup(Path(backup), self._store.keys.ring(), progress)
        found = verify_data(self._store, progress)
        with suppress(StoreError):
            head = self._store.changes.head()
            reminders.note_done(self._store, Task.VERIFY, head, sound=not found.problems)
        return found

    def accept_loss(self) -> None:
        """Stop warning that the store has lost its latest work."""
        self._store.accept_loss()

    def due_for_archive(self) -> list[int]:
        """The signed and void slides whose pictures are here, and that await no second read."""
        with self._store.snapshot():
            return sorted(
                {*self._store.archived.settled_and_here()} - {*self._store.second_reads.due()}
            )

    def archiving(
        self, to: PathName, slides: Sequence[SlideKey] = (), progress: Progress = unwatched
    ) -> Iterator[Moved]:
        """These slides, or all that are due. If one that is named cannot go, none does."""
        store, slides = self._store, [slides] if isinstance(slides, str) else slides
        with store.connected():
            named = list(dict.fromkeys(map(self._signed_or_void, slides)))
            last = None
            chosen = named or self.due_for_archive()
            for moved in archiving.archive_slides(store, chosen, Path(to), progress):
                last = moved.archive or last
                yield moved
            if last:
                reminders.note_done(store, Task.ARCHIVE, store.changes.head(), label_of(last))

    def archive(self, to: PathName, slides: Sequence[SlideKey] = ()) -> list[Moved]:
        return list(self.archiving(to, slides))

    def shares_disk(self, folder: PathName) -> bool:
        """With the data folder."""
        return shares_disk(self._store, Path(folder))

    def is_archived(self, slide: SlideKey) -> bool:
        return self._store.archived.whereabouts(self.id_of(slide)) is not None

    def can_recall(self, slide: SlideKey, folders: Sequence[PathName]) -> bool:
        uid = self._review.stored(slide).uid
        return any(recalling.holds(Path(folder), uid) for folder in folders)

    def recall(
        self, slide: SlideKey, folders: Sequence[PathName], progress: Progress = unwatched
    ) -> None:
        """Bring its pictures back from an archive or a backup at or in one of these folders."""
        recalling.recall(self._store, self.id_of(slide), [*map(Path, folders)], progress)

    def id_of(self, slide: SlideKey) -> int:
        """A void slide goes by the ID that it had as well, unless another has taken that."""
        if isinstance(slide, str) and not self._review.has(slide):
            with suppress(CallError):
                return self._correcting.voided_id(slide)
        return self._review.id_of(slide)

    def _signed_or_void(self, slide: SlideKey) -> int:
        slide_id = self.id_of(slide)
        with suppress(DamageError):  # That is said of it in its turn.
            if not (stored := self._review.stored(slide_id)).archived and (
                why := archiving.obstacle(self._store, slide_id)
            ):
                message = _("Slide %(slide)s cannot be archived. %(why)s Nothing was archived.")
                raise CallError(message % {"slide": stored.barcode, "why": why})
        return slide_id
