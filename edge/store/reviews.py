"""Marks on cells and sign-offs of slides in the store. Neither touches what the machine found."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict

from edge.base.clock import timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.rules.signoff import Signoff, Standing, standing_of
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.frames import Frames
from edge.store.reading import checked_keys, checked_rows
from edge.store.records import StoredSlide
from edge.store.slide_record import MarkRecord, SignoffRecord
from edge.store.slides import Slides
from edge.store.worklist import DISCARDED
from edge.store.writing import append, changing, update


class Reviews(Part):
    def __init__(self, database: Database, slides: Slides, frames: Frames) -> None:
        super().__init__(database)
        self._slides, self._frames = slides, frames

    def marks(self, slide_id: int) -> dict[int, str]:
        """Each marked cell's present label, unless its frame is withdrawn."""
        latest = {row["cell_id"]: row["label"] for row in self._rows(slide_id, Kind.MARK)}
        marks = {cell_id: label for cell_id, label in latest.items() if label is not None}
        return self._not_withdrawn(slide_id, marks)

    def ranking(self, slide: StoredSlide) -> list[int]:
        """The cells that count, and after them any other that a person has marked or signed."""
        with self._reading():
            signed = self.signed_labels(slide, self.standing(slide).current)
            ranking = self._frames.ranking(slide.id)
            return list(dict.fromkeys([*ranking, *self.marks(slide.id), *signed]))

    def mark_records(self, slide_id: int) -> tuple[MarkRecord, ...]:
        """Every mark that was ever made, oldest first."""
        with self._reading():
            rows = self._rows(slide_id, Kind.MARK)
            cells = self._frames.cells_as_found(slide_id) if rows else []
        places = {cell_id: at for at, cell_id in enumerate(cells)}
        return tuple(
            MarkRecord(places[row["cell_id"]], row["label"], row["marked_by"], row["marked_at"])
            for row in rows
        )

    def mark(self, cell_id: int, label: str | None, by: str | None, at: str | None = None) -> None:
        """Confirm or correct a cell's label, or with None take the mark back."""
        with self._writing() as db:
            slide_id = self._frames.cells([cell_id])[0].slide_id
            if label is not None and label not in self._slides.stored(slide_id).labels:
                raise CallError(_("That is not a label that this slide's cells can have."))
            mark = {"slide_id": slide_id, "cell_id": cell_id, "label": label}
            made = {"marked_by": by, "marked_at": at or timestamp()}
            append(db, slide_id, Kind.MARK, "marks", {**mark, **made})

    def signoffs(self, slide_id: int) -> tuple[SignoffRecord, ...]:
        """Oldest first."""
        records = []
        for row in self._rows(slide_id, Kind.SIGNOFF):
            content = json.loads(row["record"])
            contested = content.pop("contested", False)
            signoff = from_json(Signoff, content)
            records.append(SignoffRecord(signoff, bool(row["received"]), contested))
        return tuple(records)

    def standing(self, slide: StoredSlide) -> Standing:
        records = self.signoffs(slide.id)
        contested = {record.signoff.uid for record in records if record.contested}
        history = [record.signoff for record in records]
        return standing_of(
            history,
            slide.field_count,
            contested,
            slide.history,
            slide.slide.gap_count,
            slide.needs_glass,
        )

    def signed_labels(self, slide: StoredSlide, signoffs: Sequence[Signoff]) -> dict[int, str]:
        """Each cell's label under these sign-offs. Where they differ, an abnormal one prevails."""
        labels = [label for signoff in signoffs for label in signoff.labels]
        cells = self._frames.cells_as_found(slide.id) if labels else []
        labels.sort(key=lambda label: slide.is_abnormal(label.label))
        return self._not_withdrawn(slide.id, {cells[label.cell]: label.label for label in labels})

    def _not_withdrawn(self, slide_id: int, labels: dict[int, str]) -> dict[int, str]:
        """A withdrawn frame may be another patient's. Its labels return if it is reinstated."""
        with self._reading():
            if not labels or not (places := self._slides.history(slide_id).withdrawn):
                return labels
            frame_ids = self._frames.ids(slide_id)
            withdrawn, cells = {frame_ids[at] for at in places}, self._frames.cells(labels)
        return {cell.id: labels[cell.id] for cell in cells if cell.field_id not in withdrawn}

    def evidence_digest(self, slide: StoredSlide, field_count: int) -> str:
        """Ties a signature to the slide and to what was found in its first so many fields."""
        with self._reading():
            fields = self._frames.field_ids(slide.id)[:field_count]
            self._frames.keys(slide.id)  # Nothing is signed over a damaged frame of any kind.
            cells = [
                (cell.x, cell.y, cell.label, cell.abnormality)
                for field_id in fields
                for cell in self._frames.get(slide.id, field_id).cells
            ]
        return hashlib.sha256(json.dumps([slide.uid, *cells]).encode()).hexdigest()

    def add_signoff(self, slide: StoredSlide, record: SignoffRecord) -> None:
        signoff = record.signoff
        content = asdict(signoff) | ({"contested": True} if record.contested else {})
        with self._writing() as db:
            if db.execute("SELECT 1 FROM signoffs WHERE uid = ?", (signoff.uid,)).fetchone():
                raise ValueError("another sign-off has its uid")
            values = {"slide_id": slide.id, "uid": signoff.uid, "received": record.received}
            values["record"] = json.dumps(content)
            number = append(db, slide.id, Kind.SIGNOFF, "signoffs", values)
            with changing(db, slide.id):
                update(db, "worklist", slide.id, {"last_signoff": number})
            self.list_anew(slide)

    def list_anew(self, slide: StoredSlide) -> None:
        """Bring its line of the worklist up to date. A slide whose result stands is sealed."""
        with self._writing() as db:
            now = self.standing(slide)
            line = {
                "state": DISCARDED if slide.history.discarded else now.state,
                "awaiting": not (now.final or slide.history.voided),
                "result": now.final.statement.result if now.final else None,
            }
            with changing(db, slide.id):
                update(db, "worklist", slide.id, line)
            if now.final:
                self._slides.seal(slide.id)

    def _rows(self, slide_id: int, kind: Kind) -> list[sqlite3.Row]:
        with self._reading() as db:
            keys = checked_keys(db, slide_id, kind)
            return [checked_rows(db, slide_id, kind, key)[0][0] for key in keys]
