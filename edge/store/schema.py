"""Making a store's tables, or bringing a released store up to them."""

import sqlite3
from pathlib import Path

from edge.store import chain, schema_2
from edge.store.chain import NO_SLIDE, Kind
from edge.store.reading import snapshot

SCHEMA_VERSION = 3
OLDEST_VERSION = 2
_SCRIPTS = ("results.sql", "reviews.sql", "learning.sql", "people.sql", "integrity.sql")


def version_of(db: sqlite3.Connection) -> int:
    """0 for a file that has no tables yet."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def check_layout(db: sqlite3.Connection) -> None:
    if not chain.holds(db, NO_SLIDE, Kind.SCHEMA, 0):
        raise sqlite3.DatabaseError("its tables are not laid out as they were")


def bring_up_to_date(db: sqlite3.Connection) -> None:
    """All at once or not at all. Another program may be doing the same."""
    while version_of(db) < SCHEMA_VERSION:
        # Read apart from the writing: a transaction that has met a damaged page may write no more.
        with snapshot(db):
            state = _state(db)
            changes = schema_2.changes(db) if state[0] == OLDEST_VERSION else []
        db.execute("BEGIN IMMEDIATE")
        with db:
            if _state(db) != state or state[0] >= SCHEMA_VERSION:
                continue
            if state[0]:
                check_layout(db)
                schema_2.migrate(db, changes)
            else:
                _create_tables(db)
            chain.enter(db, NO_SLIDE, Kind.SCHEMA, 0)
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _state(db: sqlite3.Connection) -> tuple[int, object]:
    version = version_of(db)
    return version, chain.head(db) if version else None


def _create_tables(db: sqlite3.Connection) -> None:
    """Statement by statement, because `executescript` would commit the open transaction."""
    statement = ""
    for name in _SCRIPTS:
        for line in Path(__file__).with_name(name).read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                db.execute(statement)
                statement = ""
