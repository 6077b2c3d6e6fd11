"""Draws and blind reads in the store, and the marks of a read that is under way."""

import json
from collections.abc import Mapping
from contextlib import suppress

from edge.base.typed_json import from_json
from edge.rules.bethesda import Result
from edge.rules.marks import CellKey, in_order
from edge.rules.second_reads import BlindRead, CallOff, Draw, Rereading
from edge.rules.signoff import CellLabel
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.reviews import Reviews
from edge.store.second_read_rows import KINDS, rereading_of
from edge.store.slides import Slides
from edge.store.worklist import DUE
from edge.store.writing import append, as_json, insert

AnyEntry = Draw | CallOff | BlindRead


def _entries(rereading: Rereading) -> tuple[AnyEntry, ...]:
    return (*rereading.draws, *rereading.call_offs, *rereading.reads)


class SecondReads(Part):
    def __init__(self, database: Database, slides: Slides, reviews: Reviews) -> None:
        super().__init__(database)
        self._slides, self._reviews = slides, reviews

    def of_slide(self, slide_id: int) -> Rereading:
        with self._reading() as db:
            return rereading_of(db, slide_id)

    def awaited(self, slide_id: int) -> bool:
        """Whether its signed result stands, and someone has yet to read its pictures again."""
        with self._reading():
            if not (rereading := self.of_slide(slide_id)).open_draws:
                return False
            return rereading.awaited(self._reviews.standing(self._slides.stored(slide_id)))

    def due(self) -> list[int]:
        """Those that are awaited, oldest first. Unchecked: only to find which to ask for."""
        with self._reading() as db:
            return [slide_id for (slide_id,) in db.execute(f"SELECT slide_id FROM worklist {DUE}")]

    def add(self, slide_id: int, given: Rereading) -> Rereading:
        """Returns those that were new here."""
        with self._writing() as db:
            held = {entry.uid: entry for entry in _entries(self.of_slide(slide_id))}
            before = {*held}
            for entry in _entries(given):
                if entry.uid not in held:
                    values = {"slide_id": slide_id, "kind": KINDS[type(entry)]}
                    values["record"] = as_json(entry)
                    append(db, slide_id, Kind.SECOND_READ, "second_reads", values)
                if held.setdefault(entry.uid, entry) != entry:
                    raise ValueError("a second read contradicts the slide's history")
            if held.keys() - before:
                self._reviews.list_anew(self._slides.stored(slide_id))
        return Rereading(
            tuple(each for each in given.draws if each.uid not in before),
            tuple(each for each in given.call_offs if each.uid not in before),
            tuple(each for each in given.reads if each.uid not in before),
        )

    def latest_nilm_scores(self, most: int, but: int) -> list[float]:
        query = (
            "SELECT score FROM worklist WHERE NOT awaiting AND result = ? AND slide_id != ?"
            " ORDER BY last_signoff DESC LIMIT ?"
        )
        with self._reading() as db:
            return [score for (score,) in db.execute(query, (Result.NILM, but, most))]

    def readers_under_way(self, slide_id: int) -> list[str]:
        with self._reading() as db:
            query = "SELECT reader FROM blind_marks WHERE slide_id = ? ORDER BY 1"
            return [reader for (reader,) in db.execute(query, (slide_id,))]

    def marks(self, slide_id: int, reader: str) -> dict[CellKey, str]:
        """Damaged ones are as if they had not been made."""
        query = "SELECT record FROM blind_marks WHERE slide_id = ? AND reader = ?"
        with self._reading() as db:
            row = db.execute(query, (slide_id, reader)).fetchone()
        with suppress(ValueError, TypeError):
            labels = [from_json(CellLabel, each) for each in json.loads(row[0])] if row else []
            return {each.cell: each.label for each in labels}
        return {}

    def keep_marks(self, slide_id: int, reader: str, marks: Mapping[CellKey, str]) -> None:
        labels = [CellLabel(cell, marks[cell]) for cell in sorted(marks, key=in_order)]
        with self._writing() as db:
            query = "DELETE FROM blind_marks WHERE slide_id = ? AND reader = ?"
            db.execute(query, (slide_id, reader))
            if labels:
                values = {"slide_id": slide_id, "reader": reader, "record": as_json(labels)}
                insert(db, "blind_marks", values)
