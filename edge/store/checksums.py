"""Checksums of the store's large rows. They stand apart from the chain, to be read one by one."""

import sqlite3

from edge.base.errors import DamageError
from edge.base.i18n import _
from edge.store.chain import Key
from edge.store.digests import digest_of, filled

KEY_COLUMNS = {
    "fields": "frame_id",
    "crops": "cell_id",
    "footprints": "frame_id",
    "calibrations": "objective",
}


def row_of(db: sqlite3.Connection, table: str, key: Key) -> sqlite3.Row | None:
    query = f"SELECT * FROM {table} WHERE {KEY_COLUMNS[table]} = ?"
    row: sqlite3.Row | None = db.execute(query, (key,)).fetchone()
    return row


def checksum_of(table: str, row: sqlite3.Row | None) -> bytes | None:
    """Without the row's key, so that a picture has the same checksum in every store."""
    return digest_of({**filled(row), KEY_COLUMNS[table]: None}) if row else None


def recorded(db: sqlite3.Connection, table: str, key: Key) -> bytes | None:
    query = "SELECT digest FROM checksums WHERE of_table = ? AND key = ?"
    row = db.execute(query, (table, key)).fetchone()
    return row[0] if row else None


def record(db: sqlite3.Connection, table: str, key: Key) -> None:
    """Within the transaction that wrote the row."""
    digest = checksum_of(table, row_of(db, table, key))
    db.execute("INSERT OR REPLACE INTO checksums VALUES (?, ?, ?)", (table, key, digest))


def put(db: sqlite3.Connection, table: str, key: Key, values: dict[str, object]) -> None:
    """Write another store's row under this store's key."""
    values = values | {KEY_COLUMNS[table]: key}
    marks = ", ".join("?" * len(values))
    db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", [*values.values()])
    record(db, table, key)


def record_all(db: sqlite3.Connection) -> None:
    """For rows that were stored before there were checksums."""
    for table, column in KEY_COLUMNS.items():
        for (key,) in db.execute(f"SELECT {column} FROM {table}"):
            record(db, table, key)


def discard(db: sqlite3.Connection, table: str, key: Key) -> None:
    db.execute(f"DELETE FROM {table} WHERE {KEY_COLUMNS[table]} = ?", (key,))
    db.execute("DELETE FROM checksums WHERE of_table = ? AND key = ?", (table, key))


def is_sound(db: sqlite3.Connection, table: str, key: Key) -> bool:
    row = row_of(db, table, key)
    return row is not None and checksum_of(table, row) == recorded(db, table, key)


def checked_row(db: sqlite3.Connection, table: str, key: Key) -> sqlite3.Row | None:
    """None only if no such row was stored. Raises DamageError if it has changed or gone."""
    row = row_of(db, table, key)
    if checksum_of(table, row) == recorded(db, table, key):
        return row
    if table == "calibrations":
        message = _("The calibration of objective %(name)s is damaged: calibrate it again.")
        raise DamageError(message % {"name": key})
    raise DamageError(_("A stored picture is damaged: run `edge-screen verify`."))
