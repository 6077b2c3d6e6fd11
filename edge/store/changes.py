"""What has been stored since some instant, which the hash chain tells without reading any slide."""

import json
from dataclasses import dataclass

from edge.store import chain, lost_work
from edge.store.chain import NO_SLIDE, Kind
from edge.store.database import Part

# Where each kind of work that a clinic would miss has its time.
_TIMES = {
    Kind.SETUP: "SELECT started_at FROM slides WHERE id = ?",
    Kind.SIGNOFF: "SELECT json_extract(record, '$.signed_at') FROM signoffs WHERE id = ?",
    Kind.SECOND_READ: "SELECT json_extract(record, '$.at') FROM second_reads WHERE id = ?",
    Kind.CORRECTION: "SELECT json_extract(record, '$.at') FROM corrections WHERE id = ?",
}
_WORKED_ON = (
    "SELECT id FROM slides WHERE started_at >= :start AND started_at < :end"
    " UNION SELECT slide_id FROM (SELECT slide_id, json_extract(record, '$.signed_at') AS at"
    " FROM signoffs UNION ALL SELECT slide_id, json_extract(record, '$.at') FROM corrections"
    " UNION ALL SELECT slide_id, json_extract(record, '$.at') FROM second_reads"
    " UNION ALL SELECT slide_id, json_extract(record, '$.at') FROM cell_marks"
    " UNION ALL SELECT slide_id, at FROM changed_slides)"
    " WHERE at >= :start AND at < :end"
)


@dataclass(frozen=True)
class Head:
    """An entry of the chain, which stands for all up to it. `link` is in hexadecimal."""

    number: int = 0
    link: str = ""


class Changes(Part):
    def head(self) -> Head:
        with self._reading() as db:
            number, link = chain.head(db)
        return Head(number, link.hex() if isinstance(link, bytes) else "")

    def has_passed(self, head: Head) -> bool:
        """Not so if it is another store's, or this one has since lost work."""
        with self._reading() as db:
            return not lost_work.is_behind(db, (head.number, bytes.fromhex(head.link)))

    def slides_since(self, head: Head) -> dict[int, bool]:
        """Those that have changed, each with whether it is new or has more frames or pictures."""
        query = (
            "SELECT slide_id, max(kind IN (SELECT value FROM json_each(?))) FROM chain NOT INDEXED"
            " WHERE id > ? AND slide_id != ? GROUP BY 1 ORDER BY 1"
        )
        scanned = json.dumps([Kind.SETUP, Kind.FRAME, Kind.PICTURES])
        with self._reading() as db:
            rows = db.execute(query, (scanned, head.number, NO_SLIDE))
            return {slide_id: bool(more) for slide_id, more in rows}

    def first_work_since(self, head: Head) -> str | None:
        """When the next slide was begun, signed or corrected, if any was."""
        query = (
            "SELECT kind, key FROM chain NOT INDEXED WHERE id > ?"
            " AND kind IN (SELECT value FROM json_each(?)) ORDER BY id LIMIT 1"
        )
        with self._reading() as db:
            entry = db.execute(query, (head.number, json.dumps([*_TIMES]))).fetchone()
            time = entry and db.execute(_TIMES[entry["kind"]], (entry["key"],)).fetchone()
        return str(time[0]) if time else None

    def worked_on(self, start: str, end: str) -> set[int]:
        """The slides that were begun, marked, signed or corrected, or whose news came, then."""
        with self._reading() as db:
            return {n for (n,) in db.execute(_WORKED_ON, {"start": start, "end": end})}
