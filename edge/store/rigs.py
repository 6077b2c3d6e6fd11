"""Which rig scanned each slide, for a store that has slides from several."""

import re

from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.laboratory import Laboratory, checked_laboratory
from edge.store.reading import checked_entries
from edge.store.slide_record import RigName
from edge.store.writing import append

_ID_LENGTH = 6


class Rigs(Part):
    def __init__(self, database: Database, laboratory: Laboratory) -> None:
        super().__init__(database)
        self._laboratory = laboratory

    def own(self) -> RigName | None:
        """A rig goes by the uid of its first slide, which stays the same after a restore."""
        query = (
            "SELECT uid FROM slides WHERE id NOT IN (SELECT slide_id FROM received_slides)"
            " ORDER BY id LIMIT 1"
        )
        with self._reading() as db:
            row = db.execute(query).fetchone()
            return RigName(str(row[0])[:_ID_LENGTH], self._laboratory.name) if row else None

    def of_received(self, slide_id: int) -> RigName | None:
        """None if release 0.2.0 sent it."""
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.RIG)
        return RigName(rows[0]["rig"], rows[0]["laboratory"]) if rows else None

    def note(self, slide_id: int, rig: RigName) -> None:
        """The first word of it stays."""
        if not re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", rig.id):
            raise ValueError("its rig is malformed")
        values = {"rig": rig.id, "laboratory": checked_laboratory(rig.laboratory)}
        with self._writing() as db:
            if not self.of_received(slide_id):
                append(db, slide_id, Kind.RIG, "slide_rigs", {"slide_id": slide_id, **values})
