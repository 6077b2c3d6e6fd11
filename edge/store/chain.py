"""The hash chain over results, marks, sign-offs and what a site has learnt.

SQLite has no checksums, and reads a flipped byte as another value. So whatever writes such rows
enters their digest here in the same transaction, and `reading.py` compares before they are shown.
"""

import sqlite3
from enum import StrEnum

from edge.base.clock import timestamp
from edge.store.digests import digest_of, filled

NO_SLIDE = 0
Key = int | str


class Kind(StrEnum):
    """What an entry vouches for. Those whose rows can change are then entered anew."""

    SETUP = "setup"
    FRAME = "frame"
    # A part of FRAME again, so that a whole slide is ranked without reading every vote.
    RANKS = "ranks"
    MARK = "cell-mark"
    RELEASED_MARK = "mark"
    CONTEST = "contest"
    FURTHER = "further"
    SIGNOFF = "signoff"
    SECOND_READ = "second-read"
    TAUGHT = "taught"
    RIG = "rig"
    CORRECTION = "correction"
    DIAGNOSIS = "diagnosis"
    RESCREEN = "rescreen"
    STATE = "state"
    CHOSEN = "chosen"
    PICTURES = "pictures"
    ARCHIVED = "archived"
    SLIDE = "slide"
    SCHEMA = "schema"
    LEARNED = "learned"
    IN_USE = "in-use"
    LABORATORY = "laboratory"


STORE_KINDS = (Kind.SCHEMA, Kind.LEARNED, Kind.IN_USE, Kind.LABORATORY)
# What whoever was sent a slide's result must hear of.
_NEWS = (Kind.SLIDE, Kind.MARK, Kind.SIGNOFF, Kind.CORRECTION, Kind.SECOND_READ)
SLIDE_KINDS = tuple(kind for kind in Kind if kind not in STORE_KINDS)

# The rows under one key. They have every column, so that a new one is covered unasked.
_ROWS = {
    Kind.SETUP: (
        "SELECT * FROM bundles WHERE identity = (SELECT bundle FROM slides WHERE id = :key)",
        "SELECT * FROM slide_calibrations WHERE slide_id = :key",
    ),
    Kind.FRAME: (
        "SELECT * FROM frames WHERE id = :key",
        "SELECT * FROM cells WHERE frame_id = :key ORDER BY id",
        "SELECT source_width, source_height FROM fields WHERE frame_id = :key",
    ),
    Kind.RANKS: ("SELECT id, abnormality FROM cells WHERE frame_id = :key ORDER BY id",),
    Kind.MARK: ("SELECT * FROM cell_marks WHERE id = :key",),
    Kind.RELEASED_MARK: ("SELECT * FROM marks WHERE id = :key",),
    Kind.CONTEST: ("SELECT * FROM contested_signoffs WHERE id = :key",),
    Kind.FURTHER: ("SELECT * FROM further_scans WHERE id = :key",),
    Kind.SIGNOFF: ("SELECT * FROM signoffs WHERE id = :key",),
    Kind.SECOND_READ: ("SELECT * FROM second_reads WHERE id = :key",),
    Kind.TAUGHT: ("SELECT * FROM taught_slides WHERE id = :key",),
    Kind.RIG: ("SELECT * FROM slide_rigs WHERE slide_id = :key",),
    Kind.CORRECTION: ("SELECT * FROM corrections WHERE id = :key",),
    Kind.DIAGNOSIS: ("SELECT * FROM known_diagnoses WHERE id = :key",),
    Kind.RESCREEN: ("SELECT * FROM rescreens WHERE id = :key",),
    Kind.STATE: ("SELECT * FROM frame_states WHERE frame_id = :key",),
    Kind.CHOSEN: ("SELECT * FROM chosen_files WHERE slide_id = :key ORDER BY id",),
    Kind.PICTURES: ("SELECT * FROM later_pictures WHERE id = :key",),
    Kind.ARCHIVED: ("SELECT slide_id, record FROM archived_slides WHERE slide_id = :key",),
    Kind.SLIDE: (
        "SELECT * FROM slides WHERE id = :key",
        "SELECT * FROM worklist WHERE slide_id = :key",
        "SELECT * FROM received_slides WHERE slide_id = :key",
    ),
    Kind.SCHEMA: ("SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'",),
    Kind.LEARNED: ("SELECT * FROM learned_versions WHERE version = :key",),
    Kind.IN_USE: ("SELECT * FROM learned_in_use WHERE id = :key",),
    Kind.LABORATORY: ("SELECT * FROM laboratory_names WHERE id = :key",),
}
_KEYS = {
    Kind.SETUP: "SELECT :slide",
    Kind.FRAME: "SELECT id FROM frames WHERE slide_id = :slide ORDER BY 1",
    Kind.RANKS: "SELECT id FROM frames WHERE slide_id = :slide AND status = 'screened' ORDER BY 1",
    Kind.MARK: "SELECT id FROM cell_marks WHERE slide_id = :slide ORDER BY 1",
    Kind.RELEASED_MARK: "SELECT id FROM marks WHERE slide_id = :slide ORDER BY 1",
    Kind.CONTEST: "SELECT id FROM contested_signoffs WHERE slide_id = :slide ORDER BY 1",
    Kind.FURTHER: "SELECT id FROM further_scans WHERE slide_id = :slide ORDER BY 1",
    Kind.SIGNOFF: "SELECT id FROM signoffs WHERE slide_id = :slide ORDER BY 1",
    Kind.SECOND_READ: "SELECT id FROM second_reads WHERE slide_id = :slide ORDER BY 1",
    Kind.TAUGHT: "SELECT id FROM taught_slides WHERE slide_id = :slide ORDER BY 1",
    Kind.RIG: "SELECT slide_id FROM slide_rigs WHERE slide_id = :slide",
    Kind.CORRECTION: "SELECT id FROM corrections WHERE slide_id = :slide ORDER BY 1",
    Kind.DIAGNOSIS: "SELECT id FROM known_diagnoses WHERE slide_id = :slide ORDER BY 1",
    Kind.RESCREEN: "SELECT id FROM rescreens WHERE slide_id = :slide ORDER BY 1",
    Kind.STATE: "SELECT frame_id FROM frame_states WHERE slide_id = :slide ORDER BY 1",
    Kind.CHOSEN: "SELECT DISTINCT slide_id FROM chosen_files WHERE slide_id = :slide",
    Kind.PICTURES: "SELECT id FROM later_pictures WHERE slide_id = :slide ORDER BY 1",
    # A slide that has been brought back has an entry still, which vouches that it has no row.
    Kind.ARCHIVED: "SELECT slide_id FROM archived_slides WHERE slide_id = :slide"
    " UNION SELECT key FROM chain WHERE slide_id = :slide AND kind = 'archived'",
    Kind.SLIDE: "SELECT :slide",
    Kind.SCHEMA: "SELECT 0",
    Kind.LEARNED: "SELECT version FROM learned_versions ORDER BY 1",
    Kind.IN_USE: "SELECT id FROM learned_in_use ORDER BY 1",
    Kind.LABORATORY: "SELECT id FROM laboratory_names ORDER BY 1",
}


def keys_present(db: sqlite3.Connection, slide_id: int, kind: Kind) -> list[Key]:
    return [row[0] for row in db.execute(_KEYS[kind], {"slide": slide_id})]


def keys_entered(db: sqlite3.Connection, slide_id: int, kind: Kind) -> list[Key]:
    query = "SELECT DISTINCT key FROM chain WHERE slide_id = ? AND kind = ? ORDER BY 1"
    return [row[0] for row in db.execute(query, (slide_id, kind))]


def rows_present(db: sqlite3.Connection, kind: Kind, key: Key) -> list[list[sqlite3.Row]]:
    return [db.execute(query, {"key": key}).fetchall() for query in _ROWS[kind]]


def digest_of_rows(kind: Kind, tables: list[list[sqlite3.Row]]) -> bytes:
    content = [[*map(filled, rows)] for rows in tables]
    if kind is Kind.SCHEMA:  # SQLite promises no order for its tables.
        content[0].sort(key=repr)
    return digest_of(content)


def digest_present(db: sqlite3.Connection, kind: Kind, key: Key) -> bytes:
    return digest_of_rows(kind, rows_present(db, kind, key))


def digest_entered(db: sqlite3.Connection, slide_id: int, kind: Kind, key: Key) -> bytes | None:
    row = db.execute(
        "SELECT digest FROM chain WHERE slide_id = ? AND kind = ? AND key = ?"
        " ORDER BY id DESC LIMIT 1",
        (slide_id, kind, key),
    ).fetchone()
    return row[0] if row else None


def holds(db: sqlite3.Connection, slide_id: int, kind: Kind, key: Key) -> bool:
    return digest_present(db, kind, key) == digest_entered(db, slide_id, kind, key)


def all_hold(db: sqlite3.Connection, slide_id: int, kind: Kind) -> bool:
    """Whether the slide's rows of this kind are all there, and as they were written."""
    keys = keys_entered(db, slide_id, kind)
    present = keys == keys_present(db, slide_id, kind)
    return present and all(holds(db, slide_id, kind, key) for key in keys)


def head(db: sqlite3.Connection) -> tuple[int, bytes]:
    """The last entry's number and link, which stand for all that has been stored."""
    row = db.execute("SELECT id, link FROM chain ORDER BY id DESC LIMIT 1").fetchone()
    return (row[0], row[1]) if row else (0, b"")


def enter(db: sqlite3.Connection, slide_id: int, kind: Kind, key: Key) -> None:
    """Vouch for rows as they now are. Check rows before changing them, or damage is entered too."""
    digest = digest_present(db, kind, key)
    if digest != digest_entered(db, slide_id, kind, key):
        number, link = head(db)
        entry = (number + 1, slide_id, kind, key, digest)
        db.execute(
            "INSERT INTO chain VALUES (?, ?, ?, ?, ?, ?)", (*entry, digest_of([link, *entry]))
        )
        if kind in _NEWS:
            when = f"{(now := timestamp())[:14]}{int(now[14:16]) // 15 * 15:02}:00Z"
            db.execute("INSERT OR IGNORE INTO changed_slides VALUES (?, ?)", (when, slide_id))


def first_break(db: sqlite3.Connection) -> int | None:
    """The number of the first entry that does not follow from those before it."""
    before = b""
    for number, (*entry, link) in enumerate(db.execute("SELECT * FROM chain ORDER BY id"), 1):
        if link != digest_of([before, *entry]):
            return number
        before = link
    return None
