"""The digest of rows of the store. It is part of the stored format, and never changes."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping


def _of_blob(blob: bytes) -> list[str]:
    return [hashlib.sha256(blob).hexdigest()]


def digest_of(content: object) -> bytes:
    """SHA-256 of the content as JSON, in which a BLOB stands as its own SHA-256."""
    text = json.dumps(content, default=_of_blob, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).digest()


def filled(row: sqlite3.Row | Mapping[str, object]) -> Mapping[str, object]:
    """Without its NULLs, so that a later schema can add a column and leave every digest true."""
    return {name: value for name, value in dict(row).items() if value is not None}
