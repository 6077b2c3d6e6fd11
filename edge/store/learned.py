"""The versions that a site has learnt, and which is in use with each bundle. None is deleted."""

import json
import sqlite3
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError, StoreError
from edge.screening.site import Site, parse_site
from edge.store import chain
from edge.store.chain import NO_SLIDE, Kind
from edge.store.checks import check, check_some
from edge.store.database import snapshot, transaction


@dataclass(frozen=True)
class Version:
    version: str
    learned_at: str
    in_use: bool
    trial: dict[str, Any]


def version_in_use(db: sqlite3.Connection, bundle: str) -> str | None:
    query = "SELECT id, version FROM learned_in_use WHERE bundle = ? ORDER BY id DESC LIMIT 1"
    with snapshot(db):
        row = db.execute(query, (bundle,)).fetchone()
        # A later row that is damaged may have been for this bundle. An earlier one is past.
        later = [n for n in chain.keys_entered(db, NO_SLIDE, Kind.IN_USE) if not row or n > row[0]]
        if not all(chain.holds(db, NO_SLIDE, Kind.IN_USE, n) for n in (*later, *(row or ())[:1])):
            raise DamageError(
                "The record of which learned version is in use is damaged: run"
                " `edge-screen learn --undo`."
            )
    return row[1] if row else None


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


def use(db: sqlite3.Connection, bundle: str, version: str | None) -> None:
    """Within the caller's transaction."""
    query = "INSERT INTO learned_in_use (bundle, version) VALUES (?, ?) RETURNING id"
    ((number,),) = db.execute(query, (bundle, version))
    chain.enter(db, NO_SLIDE, Kind.IN_USE, number)


def keep(db: sqlite3.Connection, row: dict[str, Any]) -> bool:
    """Within the caller's transaction. Says whether the version was lacking, or was damaged."""
    if chain.holds(db, NO_SLIDE, Kind.LEARNED, row["version"]):
        return False
    db.execute(
        "INSERT OR REPLACE INTO learned_versions"
        " VALUES (:version, :bundle, :parent, :hyperboxes, :trial, :learned_at)",
        row,
    )
    chain.enter(db, NO_SLIDE, Kind.LEARNED, row["version"])
    return True


def adopt(db: sqlite3.Connection, bundle: str, site: Site, trial: dict[str, Any]) -> None:
    """Store a version and put it in use, both or neither."""
    with transaction(db):
        # A damaged version that is learnt anew could otherwise become its own ancestor.
        is_new = site.version not in chain.keys_entered(db, NO_SLIDE, Kind.LEARNED)
        in_use = version_in_use(db, bundle)
        row = {"version": site.version, "bundle": bundle, "parent": in_use if is_new else None}
        content = {"hyperboxes": site.content, "trial": json.dumps(trial)}
        keep(db, row | content | {"learned_at": timestamp()})
        use(db, bundle, site.version)


def undo(db: sqlite3.Connection, bundle: str) -> str | None:
    """Go back to the version before the one in use, and name it. None is the bundle alone."""
    with transaction(db):
        parent: str | None = None
        # Where the way back is damaged, the bundle alone is what remains.
        with suppress(DamageError):
            if (version := version_in_use(db, bundle)) is None:
                raise CallError("No learned version is in use, so there is nothing to undo.")
            check_some(db, NO_SLIDE, Kind.LEARNED, [version])
            query = "SELECT parent FROM learned_versions WHERE version = ?"
            (parent,) = db.execute(query, (version,)).fetchone()
        use(db, bundle, parent)
    return parent


def versions(db: sqlite3.Connection, bundle: str) -> list[Version]:
    """Oldest first."""
    check(db, NO_SLIDE, Kind.LEARNED)
    in_use = version_in_use(db, bundle)
    query = "SELECT version, learned_at, trial FROM learned_versions WHERE bundle = ?"
    rows = db.execute(f"{query} ORDER BY rowid", (bundle,))
    return [Version(name, at, name == in_use, json.loads(trial)) for name, at, trial in rows]
