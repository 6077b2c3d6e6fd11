"""Reading each frame of a large slide once. A stored frame never changes."""

import sqlite3
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from edge.base.recent import Recent
from edge.store import chain
from edge.store.chain import Kind
from edge.store.reading import checked_keys

T = TypeVar("T")

# The slide under review, and the one that is being scanned.
SLIDES_KEPT = 2
_ENTRIES = "FROM chain WHERE slide_id = ? AND kind = ?"


@dataclass
class _Read(Generic[T]):
    """`link` is of the slide's last entry, which stands for all before it."""

    link: bytes | None = None
    digests: dict[int, bytes] = field(default_factory=dict)
    values: dict[int, T] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class FrameCache(Generic[T]):
    """Frames are known by their digests, since a rollback frees their numbers for others."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._slides = kind, Recent[_Read[T]](SLIDES_KEPT)

    def of(
        self, db: sqlite3.Connection, slide_id: int, read: Callable[[int], T]
    ) -> Mapping[int, T]:
        """By number and in order. `read` checks a frame, and uses only it and the slide's setup."""
        setup, entries = (
            chain.digest_entered(db, slide_id, Kind.SETUP, slide_id),
            (slide_id, self._kind),
        )
        known = self._slides.made((slide_id, setup), _Read)
        last = db.execute(f"SELECT link {_ENTRIES} ORDER BY key DESC LIMIT 1", entries).fetchone()
        with known.lock:
            if last is None or last["link"] != known.link:
                digests = dict(db.execute(f"SELECT key, digest {_ENTRIES}", entries))
                known.values = {
                    n: known.values[n] if known.digests.get(n) == digests[n] else read(n)
                    for n in checked_keys(db, slide_id, self._kind)
                }
                known.link, known.digests = last and last["link"], digests
            return known.values
