"""Adding a run to a backup: all that has changed since its last one, as at one instant.

Accounts stay behind, because a PIN's hash is soon guessed by whoever has the programme's key.
"""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError, EdgeError, NoKeyError, NotStoredError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.bundle.files import load_bundle
from edge.store import installed_bundles
from edge.store.audit import Audit, Problem
from edge.store.changes import Head
from edge.store.copies import copy_of
from edge.store.keys import Keyring
from edge.store.store import Store
from edge.transfer.backup import layout
from edge.transfer.backup.backup_folder import BackupFolder
from edge.transfer.backup.data_folder import settings_of
from edge.transfer.backup.layout import CONTENTS, Contents, Entry, Place, RigSettings, slide_stem
from edge.transfer.backup.reading import UNREADABLE, is_backup, lost_pictures_of
from edge.transfer.backup.rereading import reread
from edge.transfer.backup.verifying import UNREADABLE_SLIDE, bundle_problems, lacks_pictures
from edge.transfer.drive_faults import saving_on
from edge.transfer.files import unused_path
from edge.transfer.outside_disks import (
    bytes_outside,
    check_place,
    check_room_on,
    filling,
    made,
    not_read_back,
    shares_disk,
)
from edge.transfer.sealed_folders import SealedFolder
from edge.transfer.steps import Progress, part_of, unwatched


@dataclass(frozen=True)
class WrittenBackup:
    """`audit` counts what this run wrote. Its problems, and any `loss`, are the data folder's.

    `decayed` slides were found damaged in an earlier run, and have been written again. `bare` ones
    were written without their pictures, which are archived.
    """

    folder: Path
    audit: Audit
    loss: str | None
    head: Head
    decayed: int
    bare: int
    same_disk: bool


def write_backup(store: Store, out: Path, progress: Progress = unwatched) -> WrittenBackup:
    """To this store's backup at or in `out`. With none there, it makes `out` or a folder in it."""
    ring, disk = store.keys.ring(), Disk.holding(out)
    if not store.exists:
        message = _("No results are stored in %(path)s, so there is nothing to back up.")
        raise CallError(message % {"path": store.folder})
    check_place(store, out)
    ring.require_current()
    with store.connected():
        with store.snapshot(), saving_on(disk):
            earlier = _own_backup(store, out, ring)
            run = _Run(store, ring, earlier)
            folder = earlier.folder if earlier else _new_folder(out)
            run.write(folder, disk, progress)
        return WrittenBackup(
            folder,
            run.audit,
            store.loss_warning(),
            run.head,
            run.decayed,
            run.bare,
            shares_disk(store, folder),
        )


def _own_backup(store: Store, out: Path, ring: Keyring) -> BackupFolder | None:
    """The one that has come furthest, of those whose last run this store has passed through."""
    own: list[tuple[int, Path, BackupFolder]] = []
    for folder in [out] if is_backup(out) else out.glob(f"{layout.PREFIX}*/"):
        with suppress(NoKeyError):
            backup = BackupFolder(folder, ring)
            last, whole = backup.contents(backup.last), len(layout.runs_in(folder)) == backup.last
            if last and whole and store.changes.has_passed(last.head):
                own.append((last.head.number, folder, backup))
    if is_backup(out) and not own:
        message = _("%(path)s is not a backup that this store can add to: name a new folder.")
        raise CallError(message % {"path": out})
    return max(own, key=lambda each: each[:2])[2] if own else None


def _new_folder(out: Path) -> Path:
    if begun := next(filter(layout.was_begun, (out, *out.glob(f"{layout.PREFIX}*/"))), None):
        return begun
    return unused_path(out, layout.PREFIX + timestamp()[:10], "") if out.is_dir() else out


class _Run:
    """Use it within one of the store's snapshots."""

    def __init__(self, store: Store, ring: Keyring, earlier: BackupFolder | None) -> None:
        self._store, self._ring, self.head = store, ring, store.changes.head()
        self._last = last = earlier and earlier.contents(earlier.last)
        self._number = earlier.last + 1 if earlier else 1
        self._problems = [Problem(None, text) for text in bundle_problems(store.folder, False)]
        self._entries, self._unread = list[Entry](), list[int]()
        self._frames = self._signoffs = self.bare = 0
        if earlier and last:
            self._due = store.changes.slides_since(last.head) | dict.fromkeys(last.unread, True)
            self._reread, decayed = reread(earlier, last.reread, sum(self._due.values()))
            decayed = {*store.slides.ids()} if decayed is None else decayed
        else:
            self._due, self._reread, decayed = self._everything(), Place(), set()
        self._due, self.decayed = self._due | dict.fromkeys(decayed, True), len(decayed)

    def _everything(self) -> dict[int, bool]:
        if not (audit := self._store.audit()).head:
            raise DamageError(
                "The store is too damaged to back up: stop edge-screen, copy the data folder as it"
                " is, and run `edge-screen verify`."
            )
        self._problems += audit.problems
        return dict.fromkeys(self._store.slides.ids(), True)

    @property
    def audit(self) -> Audit:
        counts = len(self._entries) - len(self._unread), self._frames, self._signoffs
        return Audit(*counts, self.head.link, tuple(dict.fromkeys(self._problems)))

    def write(self, backup: Path, disk: Disk, progress: Progress) -> None:
        settings, folder = settings_of(self._store), backup / layout.run_name(self._number)
        as_before = self._last and (self._last.head, self._last.settings) == (self.head, settings)
        if as_before and not self._due:
            return
        try:
            made(backup, disk)
            with filling(folder, disk):
                check_room_on(folder, sum(map(self._size_of, self._due)))
                run = layout.run_at(folder, self._number, self._ring)
                for at, number in enumerate(sorted(self._due)):
                    self._put_slide(run, number, part_of(progress, at, 2 * len(self._due)))
                settings = replace(settings, bundles=self._put_bundles(run, settings.bundles))
                try:
                    self._finish(run, settings, part_of(progress, 1, 2))
                except UNREADABLE as error:
                    raise not_read_back(disk) from error
        except BaseException:
            with suppress(OSError):
                backup.rmdir()  # Unless it has earlier runs.
            raise

    def _size_of(self, number: int) -> int:
        with suppress(DamageError, NotStoredError):
            return bytes_outside(self._store, number) if self._due[number] else 0
        return 0

    def _put_slide(self, run: SealedFolder, number: int, progress: Progress) -> None:
        barcode, uid = self._store.slides.name_of(number), ""
        try:
            copy = copy_of(self._store, number)
            if self._due[number]:
                run.put_slide(slide_stem(number), copy, progress)
            else:
                run.put_record(slide_stem(number), copy.record)
            uid = copy.record.uid
            self._frames += len(copy.record.frames) * self._due[number]
            self.bare += bool(self._due[number] and copy.record.archived)
            self._signoffs += len(copy.record.signoffs)
        except (DamageError, NotStoredError):
            run.discard(slide_stem(number))
            self._unread.append(number)
            self._problems.append(Problem(barcode, _(UNREADABLE_SLIDE)))
        # Even of one that could not be read, or its older record would pass for the latest.
        self._entries.append(Entry(number, uid, barcode, self._due[number]))

    def _put_bundles(self, run: SealedFolder, installed: tuple[str, ...]) -> tuple[str, ...]:
        held = {*(self._last.settings.bundles if self._last else ())}
        for name in {*installed} - held:
            folder = installed_bundles.folder_of(self._store.folder, name)
            with suppress(EdgeError):  # It is among the problems.
                load_bundle(folder)
                with run.writing(layout.bundle_stem(name)) as archive:
                    for path in sorted(folder.iterdir()):
                        archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
                held.add(name)
        return tuple(sorted(held))

    def _finish(self, run: SealedFolder, settings: RigSettings, progress: Progress) -> None:
        """Read every file back from the disk, the contents last."""
        whole = [each for each in self._entries if each.whole and each.number not in self._unread]
        for at, entry in enumerate(whole):
            copy = run.slide(slide_stem(entry.number))
            lost = lost_pictures_of(copy, part_of(progress, at, len(whole)))
            if lost and self._last:  # The first run's audit has found them.
                self._problems.append(Problem(entry.barcode, lacks_pictures(lost)))
        found = tuple(self._entries), tuple(self._unread), self.audit.problems
        count = len(self._store.slides.ids())
        slides = count, self._store.slides.name_of(count) if count else ""
        run.put(CONTENTS, Contents(timestamp(), self.head, *found, settings, self._reread, *slides))
        for name in run.written_names - run.read_names:
            run.read(name)
