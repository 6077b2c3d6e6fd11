"""A store's choices and reminders, each under a name."""

import json
from contextlib import suppress
from typing import TypeVar

from edge.base.typed_json import from_json
from edge.store.database import Part
from edge.store.writing import as_json, insert

T = TypeVar("T")


class Settings(Part):
    def get(self, name: str, kind: type[T]) -> T | None:
        """A damaged one is as if it had never been made."""
        with self._reading() as db:
            row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        with suppress(ValueError):
            return from_json(kind, json.loads(row["value"])) if row else None
        return None

    def put(self, name: str, value: object) -> None:
        with self._writing() as db:
            insert(db, "settings", {"name": name, "value": as_json(value)}, "REPLACE")
