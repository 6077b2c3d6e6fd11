"""The one way to write a result: in the caller's transaction, with its digest beside it."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from edge.store import chain, checksums
from edge.store.chain import Key, Kind
from edge.store.reading import checked_rows

Values = Mapping[str, object]


def as_json(record: Any) -> str:
    """A dataclass, for a column of text."""
    return json.dumps(record, default=vars, allow_nan=False)


def insert(db: sqlite3.Connection, table: str, values: Values, verb: str = "INSERT") -> int:
    """Returns the row's number. The caller enters the row in the chain, with those beside it."""
    return db.execute(_inserting(verb, table, *values), [*values.values()]).lastrowid or 0


@cache
def _inserting(verb: str, table: str, *columns: str) -> str:
    return f"{verb} INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def update(db: sqlite3.Connection, table: str, number: int, values: Values) -> None:
    """Within `changing`."""
    changes = ", ".join(f"{column} = ?" for column in values)
    db.execute(f"UPDATE {table} SET {changes} WHERE rowid = ?", [*values.values(), number])


def append(db: sqlite3.Connection, slide_id: int, kind: Kind, table: str, values: Values) -> int:
    """Add a row that is an entry of the chain by itself."""
    number = insert(db, table, values)
    chain.enter(db, slide_id, kind, number)
    return number


def put_large_rows(
    db: sqlite3.Connection, table: str, keys: list[Key], values: Values, lost: bool = False
) -> None:
    """The same under each key. A `lost` row stands for a missing picture, and reads as damaged."""
    query = _inserting("REPLACE", table, checksums.KEY_COLUMNS[table], *values)
    db.executemany(query, [(key, *values.values()) for key in keys])
    written = checksums.checksum_of(table, checksums.row_of(db, table, keys[0]))
    query = _inserting("REPLACE", "checksums", "of_table", "key", "digest")
    db.executemany(query, [(table, key, checksums.LOST if lost else written) for key in keys])


def note_later_pictures(db: sqlite3.Connection, slide_id: int) -> None:
    """Pictures are outside the chain, which is how a backup knows what is new."""
    append(db, slide_id, Kind.PICTURES, "later_pictures", {"slide_id": slide_id})


def discard_large_row(db: sqlite3.Connection, table: str, key: Key) -> None:
    db.execute(f"DELETE FROM {table} WHERE {checksums.KEY_COLUMNS[table]} = ?", (key,))
    db.execute("DELETE FROM checksums WHERE of_table = ? AND key = ?", (table, key))


@contextmanager
def changing(db: sqlite3.Connection, slide_id: int) -> Iterator[None]:
    """Around any change to a slide's own row or its place on the worklist.

    They are checked first, or damage would be entered along with the change.
    """
    checked_rows(db, slide_id, Kind.SLIDE, slide_id)
    yield
    chain.enter(db, slide_id, Kind.SLIDE, slide_id)
