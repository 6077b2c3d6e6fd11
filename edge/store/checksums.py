"""Checksums of the store's large rows. They stand apart from the chain, to be read one by one."""

import sqlite3
from collections.abc import Mapping

from edge.store.chain import Key
from edge.store.digests import digest_of, filled

KEY_COLUMNS = {
    "fields": "frame_id",
    "crops": "cell_id",
    "footprints": "frame_id",
    "focal_planes": "cell_id",
    "kept_pictures": "cell",
    "calibrations": "objective",
}
# Recorded for a picture that a backup lacked, or that is archived. No row has this checksum.
LOST = b""


def row_of(db: sqlite3.Connection, table: str, key: Key) -> sqlite3.Row | None:
    query = f"SELECT * FROM {table} WHERE {KEY_COLUMNS[table]} = ?"
    row: sqlite3.Row | None = db.execute(query, (key,)).fetchone()
    return row


def checksum_of(table: str, row: sqlite3.Row | Mapping[str, object] | None) -> bytes | None:
    """Without the row's key, so that a picture has the same checksum in every store."""
    return digest_of({**filled(row), KEY_COLUMNS[table]: None}) if row else None


def recorded(db: sqlite3.Connection, table: str, key: Key) -> bytes | None:
    query = "SELECT digest FROM checksums WHERE of_table = ? AND key = ?"
    row = db.execute(query, (table, key)).fetchone()
    return row[0] if row else None


def is_sound(db: sqlite3.Connection, table: str, key: Key) -> bool:
    row = row_of(db, table, key)
    return row is not None and checksum_of(table, row) == recorded(db, table, key)
