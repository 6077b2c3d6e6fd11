"""The known diagnoses in the store. `Slides.stored` reads them."""

import uuid
from collections.abc import Iterable

from edge.base.clock import timestamp
from edge.rules.bethesda import Result
from edge.rules.diagnoses import Basis, DiagnosisEntry
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.reviews import Reviews
from edge.store.slides import Slides
from edge.store.writing import append, as_json


class Diagnoses(Part):
    def __init__(self, database: Database, slides: Slides, reviews: Reviews) -> None:
        super().__init__(database)
        self._slides, self._reviews = slides, reviews

    def add(self, slide_id: int, entries: Iterable[DiagnosisEntry]) -> list[DiagnosisEntry]:
        """Returns those that were new here."""
        with self._writing() as db:
            held = {entry.uid: entry for entry in self._slides.stored(slide_id).known.entries}
            new = []
            for entry in entries:
                if held.get(entry.uid) == entry:
                    continue
                if entry.uid in held or not held.keys() >= {*entry.replaces}:
                    raise ValueError("a known diagnosis contradicts the slide's history")
                values = {"slide_id": slide_id, "record": as_json(entry)}
                append(db, slide_id, Kind.DIAGNOSIS, "known_diagnoses", values)
                held[entry.uid] = entry
                new.append(entry)
            if new:
                self._reviews.list_anew(self._slides.stored(slide_id))
        return new

    def slide_ids(self) -> list[int]:
        """Those that were ever given one. Unchecked: only to find which to ask for."""
        query = "SELECT DISTINCT slide_id FROM known_diagnoses ORDER BY 1"
        with self._reading() as db:
            return [slide_id for (slide_id,) in db.execute(query)]

    def record(
        self,
        slide_id: int,
        result: Result | None,
        by: str | None = None,
        basis: Basis = Basis.GLASS,
    ) -> bool:
        """Give a slide its diagnosis, or with None take it back. Says whether that changed it."""
        with self._writing():
            slide = self._slides.stored(slide_id)
            known, history = slide.known, slide.history
            same = (known.result(history), known.basis) == (result, basis)
            if same if result else not known.given:
                return False
            seen = tuple(entry.uid for entry in known.current), history.renames
            entry = DiagnosisEntry(uuid.uuid4().hex, result, by, timestamp(), *seen, basis)
            self.add(slide_id, [entry])
        return True
