"""The versions that a site has learnt, and which is in use with each bundle. None is deleted."""

import json
import sqlite3
import zipfile
from dataclasses import dataclass
from typing import Any

from edge.errors import CallError, StoreError
from edge.learning.site import Site, parse_site
from edge.store.database import transaction


@dataclass(frozen=True)
class Version:
    version: str
    learned_at: str
    in_use: bool
    trial: dict[str, Any]


def version_in_use(db: sqlite3.Connection, bundle: str) -> str | None:
    query = "SELECT version FROM learned_in_use WHERE bundle = ? ORDER BY id DESC LIMIT 1"
    row = db.execute(query, (bundle,)).fetchone()
    return row[0] if row else None


def site_of(db: sqlite3.Connection, version: str | None) -> Site | None:
    if version is None:
        return None
    query = "SELECT hyperboxes FROM learned_versions WHERE version = ?"
    row = db.execute(query, (version,)).fetchone()
    try:
        site = parse_site(row[0]) if row else None
    except (zipfile.BadZipFile, EOFError, KeyError, NotImplementedError, OSError, ValueError):
        site = None
    if site is None or site.version != version:
        raise StoreError(
            f"The learned version {version} is missing or damaged: run `edge-screen learn --undo`."
        )
    return site


def _use(db: sqlite3.Connection, bundle: str, version: str | None) -> None:
    db.execute("INSERT INTO learned_in_use (bundle, version) VALUES (?, ?)", (bundle, version))


def adopt(db: sqlite3.Connection, bundle: str, site: Site, trial: dict[str, Any]) -> None:
    """Store a version and put it in use, both or neither."""
    with transaction(db):
        before = version_in_use(db, bundle)
        db.execute(
            "INSERT OR IGNORE INTO learned_versions (version, bundle, parent, hyperboxes, trial)"
            " VALUES (?, ?, ?, ?, ?)",
            (site.version, bundle, before, site.content, json.dumps(trial)),
        )
        _use(db, bundle, site.version)


def undo(db: sqlite3.Connection, bundle: str) -> str | None:
    """Go back to the version before the one in use, and name it. None is the bundle alone."""
    with transaction(db):
        query = "SELECT parent FROM learned_versions WHERE version = ?"
        row = db.execute(query, (version_in_use(db, bundle),)).fetchone()
        if row is None:
            raise CallError("No learned version is in use, so there is nothing to undo.")
        parent: str | None = row[0]
        _use(db, bundle, parent)
    return parent


def versions(db: sqlite3.Connection, bundle: str) -> list[Version]:
    """Oldest first."""
    in_use = version_in_use(db, bundle)
    query = "SELECT version, learned_at, trial FROM learned_versions WHERE bundle = ?"
    rows = db.execute(f"{query} ORDER BY rowid", (bundle,))
    return [Version(name, at, name == in_use, json.loads(trial)) for name, at, trial in rows]
