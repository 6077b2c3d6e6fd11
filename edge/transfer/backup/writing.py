"""Writing a backup: a data folder's results and settings as they were at one instant.

Accounts stay behind, because a PIN's hash is soon guessed by whoever finds the stick.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from edge.base import locks
from edge.base.clock import timestamp
from edge.base.durable import flush_and_forget, sync_folder
from edge.base.errors import CallError, DamageError, NotStoredError, StoreError
from edge.store import installed_bundles
from edge.store.audit import Audit, Problem
from edge.store.copies import copy_of
from edge.store.slide_record import RECORD_VERSION
from edge.store.store import Store
from edge.transfer.backup import layout
from edge.transfer.backup.layout import CONTENTS_FILE, SLIDES_FOLDER, Contents, slide_file
from edge.transfer.backup.reading import is_backup
from edge.transfer.backup.verifying import UNREADABLE_SLIDE, bundle_problems, verify_backup
from edge.transfer.files import check_folder_of, unused_path
from edge.transfer.record_files import RecordWriter

T = TypeVar("T")
_PARTIAL = ".edge-screen-backup-"
_LOCK = "writing"


@dataclass(frozen=True)
class WrittenBackup:
    """Any problems in `audit` were in the data folder already, as was any `loss` of work."""

    folder: Path
    audit: Audit
    loss: str | None


def write_backup(store: Store, out: Path) -> WrittenBackup:
    """A new folder `out`, or if that exists, a new one in it. It appears whole and checked."""
    if not store.exists:
        raise CallError(f"No results are stored in {store.folder}, so there is nothing to back up.")
    parent = _parent_for(store.folder, out)
    _clear_abandoned(parent)
    partial = Path(tempfile.mkdtemp(".partial", _PARTIAL, parent))
    try:
        with locks.working_in(partial / _LOCK):
            found = _fill(partial, store)
        (partial / _LOCK).unlink(missing_ok=True)
        sync_folder(partial)
        stem = f"edge-screen-backup-{timestamp()[:10]}"
        folder = unused_path(out, stem, "") if out.is_dir() else out
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    sync_folder(parent)
    return WrittenBackup(folder, found, store.loss_warning())


def _parent_for(data: Path, out: Path) -> Path:
    if out.resolve().is_relative_to(data.resolve()):
        raise CallError("A backup in the data folder is lost with it: name one on another disk.")
    if is_backup(out) or (os.path.lexists(out) and not out.is_dir()):
        raise CallError(f"{out} already exists, and a backup replaces nothing: name a new folder.")
    check_folder_of(out)
    return out if out.is_dir() else out.parent


def _clear_abandoned(parent: Path) -> None:
    """What a backup that was cut off has left, which is as large as the store."""
    for partial in parent.glob(f"{_PARTIAL}*.partial"):
        if (partial / _LOCK).exists() and not locks.is_held(partial / _LOCK):
            shutil.rmtree(partial, ignore_errors=True)


def _fill(partial: Path, store: Store) -> Audit:
    try:
        with store.snapshot():
            _check_room(store, partial)
            known = _write_records(store, partial)
        installed_bundles.copy_all(store.folder, partial)
        for path in filter(Path.is_file, partial.rglob("*")):
            if path.name != _LOCK:
                flush_and_forget(path)
    except OSError as error:
        raise StoreError(
            f"The backup cannot be written to {partial.parent} ({error.strerror}): that disk is"
            " full or failing."
        ) from error
    found = verify_backup(partial)
    of_bundles = len([*bundle_problems(store.folder, shipped_too=False)])
    if not found.head or len(set(found.problems) - known) > of_bundles:
        raise StoreError(
            f"The copy in {partial.parent} does not read back as it was written, and is"
            " discarded: back up to another disk."
        )
    return found


def _write_records(store: Store, partial: Path) -> set[Problem]:
    """All that is sound. Returns the problems that the copy has owing to the store's."""
    audit = store.audit()
    if not audit.head:
        raise DamageError(
            "The store is too damaged to back up: stop edge-screen, copy the data folder as it is,"
            " and run `edge-screen verify`."
        )
    (partial / SLIDES_FOLDER).mkdir()
    known, barcodes = set(audit.problems), []
    for slide_id in store.slides.ids():
        barcodes.append(store.slides.name_of(slide_id))
        try:
            copy = copy_of(store, slide_id)
            with _record_file(partial / slide_file(slide_id)) as records:
                frames = map(copy.frame, range(len(copy.record.frames)))
                records.put_slide(layout.SLIDE, copy.record, frames)
        except (DamageError, NotStoredError):
            (partial / slide_file(slide_id)).unlink(missing_ok=True)
            known.add(Problem(barcodes[-1], UNREADABLE_SLIDE))
    calibrations = _if_sound(lambda: tuple(store.calibrations.all()))
    settings = calibrations, _if_sound(store.learned.record)
    with _record_file(partial / CONTENTS_FILE) as records:
        records.put(
            layout.CONTENTS, Contents(tuple(barcodes), audit.head, audit.problems, *settings)
        )
    return known


def _if_sound(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except DamageError:
        return None


@contextmanager
def _record_file(path: Path) -> Iterator[RecordWriter]:
    path.touch(mode=0o600)
    with zipfile.ZipFile(path, "w") as archive:
        records = RecordWriter(archive)
        records.put(layout.VERSION, RECORD_VERSION)
        yield records


def _check_room(store: Store, partial: Path) -> None:
    bundles = installed_bundles.installed(store.folder)
    needed = store.space.used_bytes() + sum(
        p.stat().st_size for each in bundles for p in each.iterdir()
    )
    if (free := shutil.disk_usage(partial).free) < needed:
        raise StoreError(
            f"The backup needs {needed / 1e6:.1f} MB and {partial.parent} has {free / 1e6:.1f} MB"
            " free: use a larger disk."
        )
