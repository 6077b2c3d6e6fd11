"""Reading back how far a scan had come, so that it can go on from there."""

import json
import sqlite3

from edge.imaging.field_pictures import FieldCompressor
from edge.rules.outcome import Tally
from edge.scanning.slide_map import Footprint, Ground
from edge.store.checks import damage
from edge.store.checksums import checked_row
from edge.store.database import snapshot
from edge.store.gallery import field_numbers
from edge.store.results import OF_SLIDE, check_resumable, checked_frames, number_of


def tally_of(db: sqlite3.Connection, slide: str) -> Tally:
    (text,) = db.execute("SELECT tally FROM slides WHERE slide = ?", (slide,)).fetchone()
    counts = json.loads(text)
    # A tally from before triage has no such count: the members had judged every cell.
    counts.setdefault("judged", counts.get("cells", 0))
    return Tally(**counts | {"unreadable": tuple(counts.get("unreadable", ())), "finished": False})


def _footprint(db: sqlite3.Connection, slide: str, frame_id: int) -> Footprint:
    with snapshot(db):
        row = checked_row(db, "footprints", frame_id)
        if row is None:  # Sealing a slide drops its footprints.
            check_resumable(db, slide)
            raise damage(db, number_of(db, slide))
    return Footprint(*row[1:])


def ground_of(db: sqlite3.Connection, slide: str, um_per_px: float) -> Ground:
    ground = Ground(um_per_px, lambda frame_id: _footprint(db, slide, frame_id).texture)
    for frame_id in field_numbers(db, number_of(db, slide)):
        ground.add(frame_id, _footprint(db, slide, frame_id))
    return ground


def album_of(db: sqlite3.Connection, slide: str) -> FieldCompressor:
    query = "SELECT count(*), total(length(jpeg)) FROM frames JOIN fields ON frame_id = id"
    count, used_bytes = db.execute(f"{query} WHERE {OF_SLIDE}", (slide,)).fetchone()
    return FieldCompressor(count, int(used_bytes))


def frame_rows(db: sqlite3.Connection, slide: str) -> list[sqlite3.Row]:
    return checked_frames(db, number_of(db, slide))


def frame_count(db: sqlite3.Connection, slide: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM frames WHERE {OF_SLIDE}", (slide,)).fetchone()[0])
