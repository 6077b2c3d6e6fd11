"""Checking a data folder or a backup: its results, and the bundles installed beside them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge.base.errors import BundleError, DamageError, EdgeError
from edge.base.records import Status
from edge.bundle.files import load_bundle
from edge.store import installed_bundles
from edge.store.audit import Audit, Problem
from edge.store.slide_record import SlideRecord
from edge.store.store import Store
from edge.transfer.backup.reading import Backup, BackupFolder, check_is_backup, is_data_folder
from edge.transfer.record_checks import check_scan, checked_frame
from edge.transfer.record_files import DAMAGE

UNREADABLE_SLIDE = "Its file is missing or damaged."


def verify_data(store: Store) -> Audit:
    """The data folder in use, and the bundle that it screens with."""
    try:
        with store.connected():
            loss, found = store.loss_warning(), store.audit()
    except DamageError as error:
        loss, found = None, _unreadable(error)
    return _with(found, [*filter(None, [loss]), *bundle_problems(store.folder, shipped_too=True)])


def verify_backup(folder: Path) -> Audit:
    check_is_backup(folder)
    try:
        if is_data_folder(folder):
            found = Store(folder, read_only=True).audit()
        else:
            found = _audit(BackupFolder(folder))
    except DamageError as error:
        found = _unreadable(error)
    return _with(found, [*bundle_problems(folder, shipped_too=False)])


def read_through(backup: Backup, number: int) -> SlideRecord | None:
    """The slide's record, if it and all its frames can be read."""
    try:
        with backup.slide(number) as copy:
            record, fields = copy.record, 0
            if record.scan is None:
                return None
            check_scan(record.uid, record.scan)
            for at in range(len(record.frames)):
                fields += checked_frame(copy, at, fields).frame.status is Status.SCREENED
    except (DamageError, BundleError, *DAMAGE):
        return None
    return record


def bundle_problems(folder: Path, shipped_too: bool) -> Iterator[str]:
    bundles = {*installed_bundles.installed(folder)}
    try:
        current = installed_bundles.read_choice(folder).current
        if shipped_too or current != installed_bundles.SHIPPED:
            bundles.add(installed_bundles.folder_of(folder, current))
    except EdgeError as error:
        yield str(error)
    for bundle in sorted(bundles):
        try:
            load_bundle(bundle)
        except EdgeError as error:
            yield str(error)


def _audit(backup: BackupFolder) -> Audit:
    contents, frames, signoffs = backup.contents, 0, 0
    problems = list(contents.problems)
    for number, barcode in backup.slides().items():
        record = read_through(backup, number)
        if record and record.barcode == barcode:
            frames, signoffs = frames + len(record.frames), signoffs + len(record.signoffs)
        else:
            problems.append(Problem(barcode, UNREADABLE_SLIDE))
    return Audit(len(contents.slides), frames, signoffs, contents.head, tuple(problems))


def _unreadable(error: DamageError) -> Audit:
    return Audit(0, 0, 0, "", (Problem(None, str(error)),))


def _with(found: Audit, details: list[str]) -> Audit:
    return replace(found, problems=(*found.problems, *(Problem(None, text) for text in details)))
