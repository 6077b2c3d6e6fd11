"""The one way to read a result: the rows that are returned are the rows that were checked.

Other queries only find out which keys to ask for.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge.base.errors import DamageError, NotStoredError
from edge.base.i18n import _
from edge.store import chain, checksums
from edge.store.chain import NO_SLIDE, Key, Kind


@contextmanager
def snapshot(db: sqlite3.Connection) -> Iterator[None]:
    """The block's reads agree with each other."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.rollback()  # A commit would fail after any read had met a damaged page.


def checked_rows(
    db: sqlite3.Connection, slide_id: int, kind: Kind, key: Key
) -> list[list[sqlite3.Row]]:
    """The rows of each of the kind's queries, which `chain.py` lists."""
    tables = chain.rows_present(db, kind, key)
    if chain.digest_of_rows(kind, tables) != chain.digest_entered(db, slide_id, kind, key):
        raise damage(db, slide_id)
    return tables


def checked_keys(db: sqlite3.Connection, slide_id: int, kind: Kind) -> list[int]:
    """The numbers of all the slide's entries of a kind, of which none has gone or come."""
    keys = chain.keys_entered(db, slide_id, kind)
    if keys != chain.keys_present(db, slide_id, kind):
        raise damage(db, slide_id)
    return [*map(int, keys)]


def checked_entries(db: sqlite3.Connection, slide_id: int, kind: Kind) -> list[sqlite3.Row]:
    """All of the slide's entries of a kind that has one row each, oldest first."""
    return [checked_rows(db, slide_id, kind, key)[0][0] for key in checked_keys(db, slide_id, kind)]


def checked_large_row(db: sqlite3.Connection, table: str, key: Key) -> sqlite3.Row | None:
    """A picture, footprint or calibration. None only if no such row was stored."""
    row = checksums.row_of(db, table, key)
    if checksums.checksum_of(table, row) == checksums.recorded(db, table, key):
        return row
    if table == "calibrations":
        message = _("The calibration of objective %(name)s is damaged: calibrate it again.")
        raise DamageError(message % {"name": key})
    raise DamageError(_("A stored picture is damaged: run `edge-screen verify`."))


def slide_ids(db: sqlite3.Connection) -> list[int]:
    """Those of damaged slides too: slides are numbered from 1, and none is ever deleted."""
    counts = (db.execute(f"SELECT count(*) FROM {table}") for table in ("slides", "worklist"))
    return list(range(1, max(count.fetchone()[0] for count in counts) + 1))


def name_of(db: sqlite3.Connection, slide_id: int) -> str:
    """A slide's barcode as far as it can still be read, for saying that it is damaged."""
    with suppress(sqlite3.DatabaseError):
        row = db.execute("SELECT slide FROM slides WHERE id = ?", (slide_id,)).fetchone()
        if row and isinstance(row[0], str):
            return row[0]
    return f"#{slide_id}"


def damage(db: sqlite3.Connection, slide_id: int = NO_SLIDE) -> DamageError:
    if slide_id == NO_SLIDE:
        return DamageError(_("The store is damaged: run `edge-screen verify`."))
    message = _("Slide %(slide)s is damaged in the store: run `edge-screen verify`.")
    return DamageError(message % {"slide": name_of(db, slide_id)})


def not_stored() -> NotStoredError:
    return NotStoredError(_("That is not in this store."))
