"""A slide's draws and blind reads, from their rows."""

import json
import sqlite3

from edge.base.typed_json import from_json
from edge.rules.second_reads import BlindRead, CallOff, Draw, Entry, Rereading, oldest_first
from edge.store.chain import Kind
from edge.store.reading import checked_entries

KINDS = {Draw: "draw", CallOff: "call-off", BlindRead: "read"}


def rereading_of(db: sqlite3.Connection, slide_id: int) -> Rereading:
    rows = checked_entries(db, slide_id, Kind.SECOND_READ)

    def those(kind: type[Entry]) -> tuple[Entry, ...]:
        records = (row["record"] for row in rows if row["kind"] == KINDS[kind])
        return oldest_first(from_json(kind, json.loads(record)) for record in records)

    return Rereading(those(Draw), those(CallOff), those(BlindRead))


def note_due(db: sqlite3.Connection, slide_id: int, due: bool) -> None:
    if due:
        db.execute("INSERT OR IGNORE INTO second_reads_due VALUES (?)", (slide_id,))
    else:
        db.execute("DELETE FROM second_reads_due WHERE slide_id = ?", (slide_id,))
