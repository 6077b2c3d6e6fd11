"""Slides whose pictures have gone to another disk. Their results never leave the store.

A slide is noted as archived first, and its pictures are then deleted a few at a time, so that a
full disk can be emptied. On the way back they come first, and the note goes last.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence

from edge.base.errors import ArchivedError, DamageError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.rules.marks import CellKey, Spot
from edge.store import chain, checksums
from edge.store.chain import Key, Kind
from edge.store.database import Part
from edge.store.reading import checked_large_row, checked_rows, name_of
from edge.store.slide_record import KeptPicture, Whereabouts
from edge.store.writing import as_json, discard_large_row, insert, put_large_rows

KEPT = "kept_pictures"
# Some 10 MB of pictures, which is what SQLite's log may grow by while they are deleted.
FRAMES_AT_ONCE = 32
_SIZES = "frame_id, source_width, source_height, width, height, um_per_px"
_CELLS = "SELECT id FROM cells WHERE frame_id = :frame"
_FREEING = (
    f"DELETE FROM crops WHERE cell_id IN ({_CELLS})",
    f"DELETE FROM focal_planes WHERE cell_id IN ({_CELLS})",
    "DELETE FROM checksums WHERE of_table IN ('crops', 'focal_planes')"
    " AND key IN (SELECT +id FROM cells WHERE frame_id = :frame)",
    "DELETE FROM fields WHERE frame_id = :frame",
    "UPDATE checksums SET digest = :lost WHERE of_table = 'fields' AND key = :frame",
)


def _row(db: sqlite3.Connection, slide_id: int) -> sqlite3.Row | None:
    if chain.digest_entered(db, slide_id, Kind.ARCHIVED, slide_id) is None:
        return None
    (rows,) = checked_rows(db, slide_id, Kind.ARCHIVED, slide_id)
    return rows[0] if rows else None


def whereabouts_of(db: sqlite3.Connection, slide_id: int) -> Whereabouts | None:
    row = _row(db, slide_id)
    return from_json(Whereabouts, json.loads(row["record"])) if row else None


def check_not_archived(db: sqlite3.Connection, slide_id: int) -> None:
    if where := whereabouts_of(db, slide_id):
        message = _(
            "The pictures of slide %(slide)s are archived on %(disk)s: bring it back first."
        )
        raise ArchivedError(message % {"slide": name_of(db, slide_id), "disk": where.disk})


def kept_names(db: sqlite3.Connection, slide_id: int) -> list[str]:
    query = f"SELECT cell FROM {KEPT} WHERE slide_id = ? ORDER BY rowid"
    return [name for (name,) in db.execute(query, (slide_id,))]


def _cell_named(name: str) -> CellKey:
    cell = json.loads(name)
    return from_json(Spot, cell) if isinstance(cell, dict) else int(cell)


def _free_frames(db: sqlite3.Connection, frame_ids: Sequence[Key]) -> None:
    """A field keeps its row, since the hash chain covers the size of its source.

    The rows are written anew, or each would go on having a page to itself.
    """
    fields = list[sqlite3.Row]()
    for frame_id in frame_ids:
        fields += db.execute(f"SELECT {_SIZES} FROM fields WHERE frame_id = ?", (frame_id,))
        for statement in _FREEING:
            db.execute(statement, {"frame": frame_id, "lost": checksums.LOST})
    for field in fields:
        insert(db, "fields", {**dict(field), "jpeg": b""})


class Archived(Part):
    """A `KeptPicture` goes by this store's numbers here."""

    def whereabouts(self, slide_id: int) -> Whereabouts | None:
        with self._reading() as db:
            return whereabouts_of(db, slide_id)

    def check_here(self, slide_id: int) -> None:
        with self._reading() as db:
            check_not_archived(db, slide_id)

    def ids(self) -> set[int]:
        with self._reading() as db:
            return {slide_id for (slide_id,) in db.execute("SELECT slide_id FROM archived_slides")}

    def settled_and_here(self) -> list[int]:
        """The signed and void slides with pictures. Unchecked: only to find which to ask for."""
        query = (
            "SELECT slide_id FROM worklist WHERE NOT awaiting"
            " AND slide_id NOT IN (SELECT slide_id FROM archived_slides) AND EXISTS (SELECT 1 FROM"
            " frames JOIN fields ON frame_id = id WHERE frames.slide_id = worklist.slide_id)"
            " ORDER BY 1"
        )
        with self._reading() as db:
            return [slide_id for (slide_id,) in db.execute(query)]

    def kept_picture(self, cell: CellKey) -> KeptPicture | None:
        with self._reading() as db:
            row = checked_large_row(db, KEPT, as_json(cell))
        return KeptPicture(cell, row["um_per_px"], row["jpeg"]) if row else None

    def kept_pictures(self, slide_id: int) -> Iterator[KeptPicture]:
        """Those that are sound."""
        with self._reading() as db:
            names = kept_names(db, slide_id)
        for name in names:
            try:
                if picture := self.kept_picture(_cell_named(name)):
                    yield picture
            except (DamageError, ValueError):
                continue

    def note(self, slide_id: int, where: Whereabouts, kept: Sequence[KeptPicture]) -> None:
        """Only once the slide has been read back from there. `free` then deletes its pictures."""
        with self._writing() as db:
            check_not_archived(db, slide_id)
            values = {"slide_id": slide_id, "record": as_json(where), "freed": False}
            insert(db, "archived_slides", values)
            chain.enter(db, slide_id, Kind.ARCHIVED, slide_id)
            for each in kept:
                picture = {"slide_id": slide_id, "um_per_px": each.um_per_px, "jpeg": each.jpeg}
                put_large_rows(db, KEPT, [as_json(each.cell)], picture)

    def unfreed(self) -> list[int]:
        """Those whose archiving, or whose way back, was cut off."""
        query = "SELECT slide_id FROM archived_slides WHERE NOT freed"
        with self._reading() as db:
            return [slide_id for (slide_id,) in db.execute(query)]

    def free(self, slide_id: int) -> None:
        """Alone, and never beside its way back."""
        with self._reading() as db:
            frame_ids = chain.keys_present(db, slide_id, Kind.FRAME)
        for start in range(0, len(frame_ids) or 1, FRAMES_AT_ONCE):
            with self._writing() as db:
                if not _row(db, slide_id):
                    return
                _free_frames(db, frame_ids[start : start + FRAMES_AT_ONCE])
                if start + FRAMES_AT_ONCE >= len(frame_ids):
                    self._set_freed(slide_id, True)

    def begin_return(self, slide_id: int) -> None:
        self._set_freed(slide_id, False)

    def end_return(self, slide_id: int) -> None:
        """Once all its pictures are here again."""
        with self._writing() as db:
            if _row(db, slide_id):
                for name in kept_names(db, slide_id):
                    discard_large_row(db, KEPT, name)
                db.execute("DELETE FROM archived_slides WHERE slide_id = ?", (slide_id,))
                chain.enter(db, slide_id, Kind.ARCHIVED, slide_id)

    def _set_freed(self, slide_id: int, freed: bool) -> None:
        with self._writing() as db:
            db.execute("UPDATE archived_slides SET freed = ? WHERE slide_id = ?", (freed, slide_id))
