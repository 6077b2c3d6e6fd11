"""Checking a data folder or a backup: its store, and the bundles installed beside it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge.base.errors import CallError, DamageError, EdgeError
from edge.bundle.files import load_bundle
from edge.store import installed_bundles, witness
from edge.store.audit import Audit, Problem, audit
from edge.store.database import FILE_NAME, open_store, read_store


def check_is_backup(folder: Path) -> None:
    if not (folder / FILE_NAME).is_file():
        within = sorted(path.parent for path in folder.glob(f"[!.]*/{FILE_NAME}"))
        hint = (
            f"name one of those in it, such as {within[-1]}" if within else f"it has no {FILE_NAME}"
        )
        raise CallError(f"{folder} is not a backup: {hint}.")


def verify_data(folder: Path) -> Audit:
    """The data folder in use, and the bundle that it screens with."""
    try:
        with open_store(folder) as db:
            loss, found = witness.loss_warning(db, folder), audit(db)
    except DamageError as error:
        loss, found = None, _unreadable(error)
    return _with(found, [*filter(None, [loss]), *_bundle_problems(folder, shipped_too=True)])


def verify_backup(folder: Path) -> Audit:
    check_is_backup(folder)
    try:
        with read_store(folder) as db:
            found = audit(db)
    except DamageError as error:
        found = _unreadable(error)
    return _with(found, [*_bundle_problems(folder, shipped_too=False)])


def _unreadable(error: DamageError) -> Audit:
    return Audit(0, 0, 0, "", (Problem(None, str(error)),))


def _with(found: Audit, details: list[str]) -> Audit:
    return replace(found, problems=(*found.problems, *(Problem(None, text) for text in details)))


def _bundle_problems(folder: Path, shipped_too: bool) -> Iterator[str]:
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
