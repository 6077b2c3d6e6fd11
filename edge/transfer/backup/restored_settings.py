"""What a backup holds besides slides: bundles, learnt versions and calibrations.

Bundles and versions are always kept, since slides name them. Nothing is put in use unless the
backup is this rig's own, and then only where this rig has not chosen for itself since.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from edge.store import calibrations, installed_bundles, learned
from edge.store.chain import NO_SLIDE, Kind
from edge.store.checks import check
from edge.store.database import FILE_NAME, explained, folder_of, transaction


def restore_bundles(db: sqlite3.Connection, source: Path, same_rig: bool) -> Iterator[str]:
    data = folder_of(db)
    for folder in installed_bundles.installed(source):
        if installed_bundles.keep(data, folder):
            yield f"Bundle {folder.name} is kept."
    if same_rig and not installed_bundles.has_chosen(data):
        current = installed_bundles.read_choice(source).current
        if current != installed_bundles.SHIPPED:
            installed_bundles.install(data, installed_bundles.folder_of(data, current))
            yield f"Bundle {current} is in use."


def restore_learning(
    db: sqlite3.Connection, backup: sqlite3.Connection, same_rig: bool
) -> Iterator[str]:
    check(backup, NO_SLIDE, Kind.LEARNED, Kind.IN_USE)
    versions = backup.execute("SELECT * FROM learned_versions ORDER BY rowid").fetchall()
    last = dict(backup.execute("SELECT bundle, version FROM learned_in_use ORDER BY id"))
    news = []
    with explained(folder_of(db) / FILE_NAME), transaction(db):
        for row in versions:
            if learned.keep(db, dict(row)):
                news.append(f"Learned version {row['version']} is kept.")
        chosen = {row[0] for row in db.execute("SELECT bundle FROM learned_in_use")}
        for bundle, version in last.items():
            if same_rig and version and bundle not in chosen:
                learned.use(db, bundle, version)
                news.append(f"Learned version {version} is in use.")
    yield from news


def restore_calibrations(db: sqlite3.Connection, backup: sqlite3.Connection) -> Iterator[str]:
    held = {row[0] for row in db.execute("SELECT objective FROM calibrations")}
    for calibration in calibrations.all_calibrations(backup):
        if calibration.objective not in held:
            with explained(folder_of(db) / FILE_NAME):
                calibrations.save_calibration(db, calibration)
            yield f"Objective {calibration.objective} is calibrated."


def has_settings(backup: sqlite3.Connection, source: Path) -> bool:
    query = "SELECT 1 FROM calibrations UNION ALL SELECT 1 FROM learned_in_use"
    return installed_bundles.has_chosen(source) or bool(backup.execute(query).fetchone())
