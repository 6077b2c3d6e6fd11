"""Slides by the month in which they were begun, in UTC. A month is written `2031-05`."""

import json
import re
from dataclasses import dataclass

from edge.base.records import Slide
from edge.rules.signoff import State
from edge.store.chain import Kind
from edge.store.database import Part
from edge.store.reading import checked_rows
from edge.store.slides import slide_from
from edge.store.worklist import DISCARDED, REFERENCE

MONTH = re.compile(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])")


@dataclass(frozen=True)
class Scanned:
    """A slide's own row alone, which is quick to read. `traits` are those of its `Tally`.

    One that is `apart` is void, or is a reference slide.
    """

    slide: Slide
    traits: dict[str, float]
    started_at: str
    received: bool
    apart: bool


class Months(Part):
    def with_slides(self) -> list[str]:
        """The latest first. It takes one step along an index for each."""
        query, months, before = "SELECT max(started_at) FROM slides WHERE started_at < ?", [], "~"
        with self._reading() as db:
            while isinstance(latest := db.execute(query, (before,)).fetchone()[0], str):
                months.append(before := latest[:7])
        return [month for month in months if MONTH.fullmatch(month)]

    def slide_ids(self, month: str) -> list[int]:
        """Unchecked: only to find which to ask for."""
        query = "SELECT id FROM slides WHERE started_at >= ? AND started_at < ? ORDER BY started_at"
        with self._reading() as db:
            return [slide_id for (slide_id,) in db.execute(query, (month, f"{month}~"))]

    def scanned(self, slide_id: int) -> Scanned:
        with self._reading() as db:
            (row,), (listed,), received = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
        apart = listed["state"] in (State.VOIDED, DISCARDED, REFERENCE)
        traits = json.loads(row["tally"]).get("traits", {})
        return Scanned(slide_from(row), traits, row["started_at"], bool(received), apart)
