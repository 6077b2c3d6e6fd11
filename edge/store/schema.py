"""The store's tables, and bringing an older store up to them."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from edge.store import chain, checksums

# Step n brings a store from version n - 1 to n, by running these scripts and functions.
MIGRATIONS: tuple[tuple[str | Callable[[sqlite3.Connection], None], ...], ...] = (
    ("results.sql", "reviews.sql", "people.sql"),
    ("learning.sql", "integrity.sql", chain.begin_chain, checksums.record_all),
)
SCHEMA_VERSION = len(MIGRATIONS)


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Within the caller's transaction, so that every step is taken or none."""
    for step in MIGRATIONS[version_of(db) :]:
        for part in step:
            if isinstance(part, str):
                _run_script(db, Path(__file__).with_name(part))
            else:
                part(db)
    chain.enter(db, chain.NO_SLIDE, chain.Kind.SCHEMA, 0)
    db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _run_script(db: sqlite3.Connection, script: Path) -> None:
    """Statement by statement, because `executescript` would commit the open transaction."""
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
