"""A store's choices and reminders, each under a name."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

from edge.base.typed_json import from_json
from edge.store.database import Part
from edge.store.writing import as_json, insert

T = TypeVar("T")
# The start of the names that stay out of backups.
OWN = "own "


class Settings(Part):
    def get(self, name: str, kind: type[T]) -> T | None:
        """A damaged one is as if it had never been made."""
        with self._reading() as db:
            row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        with suppress(ValueError):
            return from_json(kind, json.loads(row["value"])) if row else None
        return None

    def choices(self) -> dict[str, str]:
        """For a backup: all but what only this store's own past explains."""
        with self._reading() as db:
            rows = db.execute("SELECT name, value FROM settings ORDER BY name")
            return {name: value for name, value in rows if not name.startswith(OWN)}

    def adopt(self, choices: Mapping[str, str]) -> None:
        """Those that have not been made here."""
        with self._writing() as db:
            db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", choices.items())

    def put(self, name: str, value: object) -> None:
        with self._writing() as db:
            insert(db, "settings", {"name": name, "value": as_json(value)}, "REPLACE")
