"""Marks on cells and sign-offs of slides in the store. Neither touches what the machine found."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.base.records import Outcome
from edge.base.typed_json import from_json
from edge.rules.marks import CellKey, Mark, gravest, unreplaced
from edge.rules.signing import contesting
from edge.rules.signoff import CellLabel, Signoff, Standing, current_of, standing_of
from edge.store import schema_2
from edge.store.cell_numbers import CellNumbers
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.frames import Frames
from edge.store.reading import checked_entries
from edge.store.records import StoredSlide
from edge.store.second_read_rows import note_due, rereading_of
from edge.store.slide_record import Extent, SignoffRecord
from edge.store.slides import Slides
from edge.store.waiting import Waiting
from edge.store.worklist import DISCARDED, IN_DOUBT, REFERENCE
from edge.store.writing import append, as_json, changing, update


class Reviews(Part):
    """Cells go by this store's numbers, except within a `Mark` or a `Signoff`."""

    def __init__(self, database: Database, slides: Slides, frames: Frames) -> None:
        super().__init__(database)
        self._waiting = Waiting(database)
        self._slides, self._frames = slides, frames

    def numbers(self, slide_id: int) -> CellNumbers:
        return CellNumbers(self._frames, slide_id)

    def mark_records(self, slide_id: int) -> tuple[Mark, ...]:
        """Every mark that was ever made. Each comes after those that it replaces."""
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.MARK)
            marks = [from_json(Mark, json.loads(row["record"])) for row in rows]
            if released := checked_entries(db, slide_id, Kind.RELEASED_MARK):
                uid = self._slides.stored(slide_id).uid
                marks[:0] = schema_2.marks_of(released, uid, self.numbers(slide_id).shared)
        return tuple(marks)

    def marks(self, slide_id: int) -> dict[CellKey, str]:
        """Each marked cell's present label, unless its frame is withdrawn."""
        with self._reading():
            labels = [(mark.cell, mark.label) for mark in unreplaced(self.mark_records(slide_id))]
            return self._labels(self._slides.stored(slide_id), labels) if labels else {}

    def mark(self, cell: CellKey, label: str | None, by: str | None) -> None:
        """Confirm or correct a cell's label, or with None take the mark back."""
        with self._writing():
            slide = self._slides.stored(self._frames.cells([cell])[0].slide_id)
            if label is not None and label not in slide.labels:
                raise CallError(_("That is not a label that this slide's cells can have."))
            shared = self.numbers(slide.id).shared(cell)
            held = [m for m in unreplaced(self.mark_records(slide.id)) if m.cell == shared]
            if ({mark.label for mark in held} or {None}) == {label}:
                return
            current = current_of([record.signoff for record in self.signoffs(slide.id)])
            known = tuple(mark.uid for mark in held), tuple(signoff.uid for signoff in current)
            self.add_marks(slide, [Mark(uuid.uuid4().hex, shared, label, by, timestamp(), *known)])

    def add_marks(self, slide: StoredSlide, marks: Sequence[Mark]) -> None:
        with self._writing() as db:
            for mark in marks:
                values = {"slide_id": slide.id, "record": as_json(mark)}
                append(db, slide.id, Kind.MARK, "cell_marks", values)
            if marks:
                self.list_anew(slide)

    def signoffs(self, slide_id: int) -> tuple[SignoffRecord, ...]:
        """In the order in which this store got them."""
        records = []
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.SIGNOFF)
            elsewhere = {row["uid"] for row in checked_entries(db, slide_id, Kind.CONTEST)}
        for row in rows:
            content = json.loads(row["record"])
            contested = content.pop("contested", False) or row["uid"] in elsewhere
            signoff = from_json(Signoff, content)
            records.append(SignoffRecord(signoff, bool(row["received"]), contested))
        return tuple(records)

    def standing(self, slide: StoredSlide) -> Standing:
        with self._reading() as db:
            records = self.signoffs(slide.id)
            arrived = [record.signoff for record in records]
            contested = {record.signoff.uid for record in records if record.contested}
            contested |= {s.uid for s in current_of(arrived) if self.contesting(slide, [s])}
            disagreed = bool(rereading_of(db, slide.id).unsettled(current_of(arrived)))
            known, history = self.extent(slide), slide.history
        return standing_of(
            arrived, known.fields, contested, history, known.gaps, slide.needs_glass, disagreed
        )

    def extent(self, slide: StoredSlide) -> Extent:
        """How far it has been scanned: here, or in another store that has told of more."""
        own = Extent(slide.frame_count, slide.field_count, slide.slide.gap_count)
        with self._reading() as db:
            rows = checked_entries(db, slide.id, Kind.FURTHER)
        told = (Extent(row["frames"], row["fields"], row["gaps"]) for row in rows)
        return max((extent for extent in told if extent.frames > own.frames), default=own)

    def hear_of(self, slide: StoredSlide, extent: Extent) -> None:
        with self._writing() as db:
            if extent.frames > self.extent(slide).frames:
                values = {"slide_id": slide.id, **asdict(extent)}
                append(db, slide.id, Kind.FURTHER, "further_scans", values)
                self.list_anew(slide)

    def contesting(self, slide: StoredSlide, signoffs: Sequence[Signoff]) -> dict[CellKey, str]:
        """The cells that are marked graver than these results, unknown to their signers."""
        with self._reading():
            marks = self.mark_records(slide.id)
            graver = (m for each in signoffs for m in contesting(each, marks, slide.abnormal))
            return self._labels(slide, ((mark.cell, mark.label) for mark in graver))

    def signed_labels(self, slide: StoredSlide, signoffs: Sequence[Signoff]) -> dict[CellKey, str]:
        """Each cell's label under these sign-offs."""
        return self.local_labels(slide, (label for each in signoffs for label in each.labels))

    def local_labels(self, slide: StoredSlide, labels: Iterable[CellLabel]) -> dict[CellKey, str]:
        return self._labels(slide, ((each.cell, each.label) for each in labels))

    def _labels(
        self, slide: StoredSlide, given: Iterable[tuple[CellKey, str | None]]
    ) -> dict[CellKey, str]:
        """A withdrawn frame may be another patient's. Its labels return if it is reinstated."""
        with self._reading():
            local = self.numbers(slide.id).local
            labels = {local(cell): label for cell, label in gravest(given, slide.abnormal).items()}
            if not (labels and slide.history.withdrawn):
                return labels
            frame_ids, cells = self._frames.ids(slide.id), self._frames.cells(labels)
        withdrawn = {frame_ids[at] for at in slide.history.withdrawn}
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
        with self._writing() as db:
            if db.execute("SELECT 1 FROM signoffs WHERE uid = ?", (signoff.uid,)).fetchone():
                raise ValueError("another sign-off has its uid")
            values = {"slide_id": slide.id, "uid": signoff.uid, "received": record.received}
            values["record"] = json.dumps(asdict(signoff))
            number = append(db, slide.id, Kind.SIGNOFF, "signoffs", values)
            with changing(db, slide.id):
                update(db, "worklist", slide.id, {"last_signoff": number})
            if record.contested:
                self.contest(slide, signoff)
            self.list_anew(slide)

    def contest(self, slide: StoredSlide, signoff: Signoff) -> None:
        """On the word of another store, which did not send the mark."""
        with self._writing() as db:
            values = {"slide_id": slide.id, "uid": signoff.uid}
            append(db, slide.id, Kind.CONTEST, "contested_signoffs", values)
            self.list_anew(slide)

    def list_anew(self, slide: StoredSlide) -> None:
        """Bring its line of the worklist up to date. A slide whose result stands is sealed."""
        with self._writing() as db:
            now = self.standing(slide)
            suspicious = slide.slide.outcome is Outcome.PRIORITY_REVIEW
            line = {
                "state": DISCARDED if slide.history.discarded else now.state,
                "awaiting": not (now.final or slide.history.voided),
                "result": now.final.statement.result if now.final else None,
                "priority": IN_DOUBT if now.state.in_doubt else int(suspicious),
            }
            if known := slide.reference_diagnosis(now):
                line |= {"state": REFERENCE, "result": known}
            with changing(db, slide.id):
                update(db, "worklist", slide.id, line)
            note_due(db, slide.id, rereading_of(db, slide.id).awaited(now))
            # A signature from elsewhere shuts out no captured field: the next one outdates it.
            if now.final and not self._waiting.count(slide.id):
                self._slides.seal(slide.id)

    def list_marked_anew(self) -> None:
        """For a migration: release 0.2.0 let a result stand over marks that were made later."""
        query = "SELECT slide_id FROM marks INTERSECT SELECT slide_id FROM signoffs"
        with suppress(DamageError), self._writing() as db:
            for (slide_id,) in db.execute(query).fetchall():
                with suppress(DamageError), self._reading():
                    if self.standing(slide := self._slides.stored(slide_id)).final is None:
                        self.list_anew(slide)
