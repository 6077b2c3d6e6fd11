"""The digest of rows of the store. It is part of the stored format, and never changes."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping


def _of_blob(blob: bytes) -> list[str]:
    return [hashlib.sha256(blob).hexdigest()]


_as_json = json.JSONEncoder(default=_of_blob, sort_keys=True, separators=(",", ":")).encode


def digest_of(content: object) -> bytes:
    """SHA-256 of the content as JSON, in which a BLOB stands as its own SHA-256."""
    return hashlib.sha256(_as_json(content).encode()).digest()


def filled(row: sqlite3.Row | Mapping[str, object]) -> Mapping[str, object]:
    """Without its NULLs, so that a later schema can add a column and leave every digest true."""
    columns = zip(row.keys(), row, strict=True) if isinstance(row, sqlite3.Row) else row.items()
    return {name: value for name, value in columns if value is not None}
