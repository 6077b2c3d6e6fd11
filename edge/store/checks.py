"""Refusing to show or build on rows that no longer match the chain."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from edge.base.errors import DamageError
from edge.base.i18n import _
from edge.store import chain
from edge.store.chain import NO_SLIDE, Key, Kind
from edge.store.database import snapshot


def name_of(db: sqlite3.Connection, slide_id: int) -> str:
    """As far as it can still be read."""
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


def check(db: sqlite3.Connection, slide_id: int, *kinds: Kind) -> None:
    with snapshot(db):
        if not all(chain.all_hold(db, slide_id, kind) for kind in kinds):
            raise damage(db, slide_id)


def check_some(db: sqlite3.Connection, slide_id: int, kind: Kind, keys: Iterable[Key]) -> None:
    with snapshot(db):
        if not all(chain.holds(db, slide_id, kind, key) for key in keys):
            raise damage(db, slide_id)


def slide_numbers(db: sqlite3.Connection) -> list[int]:
    """Those of damaged slides too: slides are numbered from 1, and none is ever deleted."""
    with snapshot(db):
        counts = (db.execute(f"SELECT count(*) FROM {table}") for table in ("slides", "worklist"))
        return list(range(1, max(count.fetchone()[0] for count in counts) + 1))
