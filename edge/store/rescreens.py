"""Second screenings of stored slides. They lie beside a slide's result, and alter nothing."""

import json
from dataclasses import dataclass

from edge.base.records import Outcome
from edge.base.typed_json import from_json
from edge.store.chain import Kind
from edge.store.database import Part
from edge.store.reading import checked_entries
from edge.store.writing import append, as_json


@dataclass(frozen=True)
class Rescreen:
    """`basis` changes whenever the slide gains or loses a frame.

    The stored pictures of `coarse_fields` were too small to show chromatin.
    """

    bundle: str
    at: str
    basis: str
    outcome: Outcome
    score: float
    cell_count: int
    flagged_count: int
    coarse_fields: int


class Rescreens(Part):
    def add(self, slide_id: int, rescreen: Rescreen) -> None:
        with self._writing() as db:
            values = {"slide_id": slide_id, "record": as_json(rescreen)}
            append(db, slide_id, Kind.RESCREEN, "rescreens", values)

    def of_slide(self, slide_id: int) -> list[Rescreen]:
        """Oldest first."""
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.RESCREEN)
        return [from_json(Rescreen, json.loads(row["record"])) for row in rows]
