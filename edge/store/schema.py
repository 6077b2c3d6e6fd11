"""Making a store's tables, or bringing a released store up to them."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from edge.store import chain
from edge.store.chain import NO_SLIDE, Kind
from edge.store.failures import is_damage

SCHEMA_VERSION = 3
OLDEST_VERSION = 2
_SCRIPTS = ("results.sql", "reviews.sql", "learning.sql", "people.sql", "integrity.sql")
# The tables that the oldest version lacks.
_NEW_SCRIPTS = (
    "corrections.sql",
    "chosen_files.sql",
    "marks.sql",
    "laboratory.sql",
    "diagnoses.sql",
    "rescreens.sql",
    "focal_planes.sql",
    "upkeep.sql",
    "quality.sql",
)

FollowUp = Callable[[sqlite3.Connection], None]
"""What a migration does last, within its transaction, once the tables are today's."""


def version_of(db: sqlite3.Connection) -> int:
    """0 for a file that has no tables yet."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def check_layout(db: sqlite3.Connection) -> None:
    if not chain.holds(db, NO_SLIDE, Kind.SCHEMA, 0):
        raise sqlite3.DatabaseError("its tables are not laid out as they were")


def bring_up_to_date(db: sqlite3.Connection, follow_up: FollowUp) -> None:
    """All at once or not at all. Another program may be doing the same."""
    if version_of(db) >= SCHEMA_VERSION:
        return
    try:
        _bring_up_to_date(db, follow_up, sound=True)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        # The indexes and the follow-up read rows, and one bad page must not lock every slide away.
        _bring_up_to_date(db, follow_up, sound=False)


def read_as_up_to_date(db: sqlite3.Connection) -> None:
    """For a released store that cannot be written: the tables that it lacks are empty."""
    db.execute("PRAGMA temp_store = MEMORY")
    for name in _NEW_SCRIPTS:
        _run_script(db, name, temporary=True)


def _bring_up_to_date(db: sqlite3.Connection, follow_up: FollowUp, sound: bool) -> None:
    db.execute("BEGIN IMMEDIATE")
    with db:
        if (version := version_of(db)) >= SCHEMA_VERSION:
            return
        if version:
            check_layout(db)
            for column in ("fault", "effect", "position"):
                db.execute(f"ALTER TABLE frames ADD COLUMN {column} TEXT")
            db.execute("ALTER TABLE cells ADD COLUMN not_squamous INTEGER")
        for name in _NEW_SCRIPTS if version else (*_SCRIPTS, *_NEW_SCRIPTS):
            _run_script(db, name)
        if sound:
            db.execute("CREATE INDEX frames_by_digest ON frames (digest)")
            db.execute("CREATE INDEX slides_by_start ON slides (started_at)")
        chain.enter(db, NO_SLIDE, Kind.SCHEMA, 0)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        if version and sound:
            follow_up(db)


def _run_script(db: sqlite3.Connection, name: str, temporary: bool = False) -> None:
    """Statement by statement, because `executescript` would commit the open transaction."""
    statement = ""
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines(keepends=True):
        statement += line.replace("CREATE TABLE", "CREATE TEMP TABLE") if temporary else line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
