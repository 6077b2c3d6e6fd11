"""Writing a backup: a data folder as it was at one instant, less its accounts."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge.base import locks
from edge.base.clock import timestamp
from edge.base.durable import flush_and_forget, sync_folder
from edge.base.errors import CallError, DamageError, StoreError
from edge.store import chain, installed_bundles, witness
from edge.store.audit import Audit
from edge.store.database import FILE_NAME, is_damage, open_store, snapshot
from edge.store.schema import version_of
from edge.transfer.backup.verifying import verify_backup, verify_data
from edge.transfer.files import check_folder_of, unused_path

# A PIN's hash is soon guessed by whoever finds the stick, so these tables are left empty.
ACCOUNTS = frozenset({"people", "logins", "attempts", "cookie_key"})
_PARTIAL = ".edge-screen-backup-"
_LOCK = "writing"


@dataclass(frozen=True)
class Backup:
    """Any problems in `audit` were in the data folder already, and were copied with it."""

    folder: Path
    audit: Audit
    loss: str | None


def write_backup(data: Path, out: Path) -> Backup:
    """A new folder `out`, or if that exists, a new one in it. It appears whole and checked."""
    if not (data / FILE_NAME).exists():
        raise CallError(f"No results are stored in {data}, so there is nothing to back up.")
    parent = _parent_for(data, out)
    _clear_abandoned(parent)
    partial = Path(tempfile.mkdtemp(".partial", _PARTIAL, parent))
    try:
        with locks.working_in(partial / _LOCK):
            found = _fill(partial, data)
        (partial / _LOCK).unlink()
        sync_folder(partial)
        stem = f"edge-screen-backup-{timestamp()[:10]}"
        folder = unused_path(out, stem, "") if out.is_dir() else out
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    sync_folder(parent)
    with open_store(data) as db:
        return Backup(folder, found, witness.loss_warning(db, data))


def _parent_for(data: Path, out: Path) -> Path:
    if out.resolve().is_relative_to(data.resolve()):
        raise CallError("A backup in the data folder is lost with it: name one on another disk.")
    if (out / FILE_NAME).exists() or (os.path.lexists(out) and not out.is_dir()):
        raise CallError(f"{out} already exists, and a backup replaces nothing: name a new folder.")
    check_folder_of(out)
    return out if out.is_dir() else out.parent


def _clear_abandoned(parent: Path) -> None:
    """What a backup that was cut off has left, which is as large as the store."""
    for partial in parent.glob(f"{_PARTIAL}*.partial"):
        if (partial / _LOCK).exists() and not locks.is_held(partial / _LOCK):
            shutil.rmtree(partial, ignore_errors=True)


def _fill(partial: Path, data: Path) -> Audit:
    with open_store(data) as db, snapshot(db):
        _check_room(db, data, partial)
        head = chain.head(db)[1]
        _copy_store(db, partial / FILE_NAME)
    installed_bundles.copy_all(data, partial)
    for path in filter(Path.is_file, partial.rglob("*")):
        if path.name != _LOCK:
            flush_and_forget(path)
    found = verify_backup(partial)
    if (found.problems or bytes.fromhex(found.head) != head) and not _is_damaged(data, found):
        raise StoreError(
            f"The copy in {partial.parent} does not read back as it was written, and is"
            " discarded: back up to another disk."
        )
    return found


def _is_damaged(data: Path, copy: Audit) -> bool:
    """Whether the original has the copy's faults. Such a copy is still worth keeping."""
    places = {problem.slide for problem in copy.problems}
    return bool(copy.head and places) and places <= {p.slide for p in verify_data(data).problems}


def _check_room(db: sqlite3.Connection, data: Path, partial: Path) -> None:
    (needed,) = db.execute(
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    bundles = installed_bundles.installed(data)
    needed += sum(path.stat().st_size for bundle in bundles for path in bundle.iterdir())
    if (free := shutil.disk_usage(partial).free) < needed:
        raise StoreError(
            f"The backup needs {needed / 1e6:.1f} MB and {partial.parent} has {free / 1e6:.1f} MB"
            " free: use a larger disk."
        )


def _copy_store(db: sqlite3.Connection, path: Path) -> None:
    """Table by table, so that no page of an account ever reaches the other disk."""
    parts = db.execute("SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'")
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            # Nobody reads it before it is whole. With no log, it opens on a read-only disk too.
            copy.execute("PRAGMA journal_mode = OFF")
            copy.execute("BEGIN")
            for kind, name, sql in sorted(parts, key=lambda part: part["type"] != "table"):
                copy.execute(sql)
                if kind == "table" and name not in ACCOUNTS:
                    rows = db.execute(f"SELECT * FROM {name}")
                    marks = ", ".join("?" * len(rows.description))
                    copy.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
            copy.execute(f"PRAGMA user_version = {version_of(db)}")
            copy.execute("COMMIT")
    except sqlite3.Error as error:
        if is_damage(error):
            raise DamageError(
                f"The store is too damaged to back up ({error}): stop edge-screen, copy the data"
                " folder as it is, and run `edge-screen verify`."
            ) from error
        raise StoreError(
            f"The backup cannot be written to {path.parent.parent} ({error}): that disk is full or"
            " failing, or is FAT32 and holds no file over 4 GB."
        ) from error
