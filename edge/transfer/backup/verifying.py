"""Checking a data folder, a backup or an archive: its results, and the bundles beside them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge.base.errors import DamageError, EdgeError, NoKeyError, StoreError
from edge.base.i18n import N_, _
from edge.bundle.files import load_bundle
from edge.store import installed_bundles
from edge.store.audit import Audit, Problem
from edge.store.keys import Keyring
from edge.store.store import Store
from edge.transfer.backup.backup_folder import BackupFolder
from edge.transfer.backup.reading import (
    UNREADABLE,
    Backup,
    backup_at,
    is_data_folder,
    lost_pictures_of,
    open_backup,
)
from edge.transfer.steps import Progress, part_of

UNREADABLE_SLIDE = N_("Its file is missing or damaged.")


def lacks_pictures(count: int) -> str:
    return _("Pictures that the backup lacks: %(count)d.") % {"count": count}


def verify_data(store: Store, progress: Progress) -> Audit:
    """The data folder in use, and the bundle that it screens with."""
    if not any(store.folder.glob("*")):
        message = _("No results are stored in %(path)s, so there is nothing to check.")
        raise StoreError(message % {"path": store.folder})
    return _audit_folder(store, progress, shipped_too=True)


def verify_backup(folder: Path, ring: Keyring, progress: Progress) -> Audit:
    if is_data_folder(folder := backup_at(folder)):
        return _audit_folder(Store(folder, read_only=True), progress, shipped_too=False)
    with open_backup(folder, ring) as backup:
        found = _audit_slides(backup, progress)
        return _with_the_rest(found, backup) if isinstance(backup, BackupFolder) else found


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


def _audit_folder(store: Store, progress: Progress, shipped_too: bool) -> Audit:
    try:
        with store.connected():
            loss, found = store.loss_warning(), store.audit(progress)
    except DamageError as error:
        loss, found = None, Audit(0, 0, 0, "", (Problem(None, str(error)),))
    return _with(found, [*filter(None, [loss]), *bundle_problems(store.folder, shipped_too)])


def _audit_slides(backup: Backup, progress: Progress) -> Audit:
    slides, frames, signoffs, problems = backup.slides(), 0, 0, []
    for at, (number, name) in enumerate(slides.items()):
        try:
            copy = backup.slide(number)
            name = copy.record.barcode
            problems += [Problem(name, text) for text in backup.doubts(number)]
            if lost := lost_pictures_of(copy, part_of(progress, at, len(slides))):
                problems.append(Problem(name, lacks_pictures(lost)))
            frames += len(copy.record.frames)
            signoffs += len(copy.record.signoffs)
        except UNREADABLE:
            problems.append(Problem(name, _(UNREADABLE_SLIDE)))
    return _with(Audit(len(slides), frames, signoffs, "", tuple(problems)), backup.problems())


def _with_the_rest(found: Audit, backup: BackupFolder) -> Audit:
    details, named = [], {problem.slide for problem in found.problems}
    if latest := backup.latest:
        of_store = (each for each in latest.problems if not each.slide or each.slide not in named)
        found = replace(found, head=latest.head.link, problems=(*of_store, *found.problems))
        for name in latest.settings.bundles:
            try:
                with backup.bundle(name) as folder:
                    load_bundle(folder)
            except EdgeError as error:
                details.append(str(error))
    for run, name in backup.unread_files():
        try:
            run.read(name)
        except (DamageError, NoKeyError) as error:
            details.append(str(error))
    return _with(found, details)


def _with(found: Audit, details: list[str]) -> Audit:
    return replace(found, problems=(*found.problems, *(Problem(None, text) for text in details)))
