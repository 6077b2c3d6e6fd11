"""Corrections in the store, and keeping a slide's row in step with them and with its frames."""

import uuid
from dataclasses import replace
from typing import Any

from edge.base.clock import timestamp
from edge.base.names import marked
from edge.bundle.manifest import slide_rule_in
from edge.rules.corrections import Change, Correction
from edge.rules.ledger import FrameState, Ledger
from edge.rules.outcome import judged
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.frames import Frames
from edge.store.reviews import Reviews
from edge.store.slides import Slides
from edge.store.writing import append, as_json


class Corrections(Part):
    def __init__(
        self, database: Database, slides: Slides, frames: Frames, reviews: Reviews
    ) -> None:
        super().__init__(database)
        self._slides, self._frames, self._reviews = slides, frames, reviews

    def add(self, slide_id: int, *corrections: Correction) -> int:
        """Returns how many were new here."""
        with self._writing() as db:
            held = {correction.uid for correction in self._slides.history(slide_id).corrections}
            new = {c.uid: c for c in corrections if c.uid not in held}
            frames = range(len(self._frames.ids(slide_id)))
            for correction in new.values():
                if not all(at in frames for at in correction.frames):
                    raise ValueError("a correction names a frame that the slide lacks")
                values = {"slide_id": slide_id, "record": as_json(correction)}
                append(db, slide_id, Kind.CORRECTION, "corrections", values)
            if new:
                self.settle(slide_id)
        return len(new)

    def record(
        self, slide_id: int, change: Change, reason: str = "", by: str | None = None, **what: Any
    ) -> None:
        """One that is made here and now."""
        with self._writing():
            step = self._slides.history(slide_id).next_step
            made = Correction(uuid.uuid4().hex, step, change, reason, by, timestamp(), **what)
            self.add(slide_id, made)

    def corrected_slides(self) -> list[int]:
        with self._reading() as db:
            return [
                n for (n,) in db.execute("SELECT DISTINCT slide_id FROM corrections ORDER BY 1")
            ]

    def ledger(self, slide_id: int) -> Ledger:
        """With all the slide's frames entered."""
        with self._reading():
            scan, history = self._slides.scan_record(slide_id), self._slides.history(slide_id)
            ledger = Ledger(slide_rule_in(scan.manifest), scan.tally.inherited, history.withdrawn)
            for frame, effect in self._frames.with_effects(slide_id):
                ledger.enter(frame, effect)
        return ledger

    def settle(self, slide_id: int) -> None:
        """Work out anew all that follows from its frames and corrections."""
        with self._writing():
            scan, history = self._slides.scan_record(slide_id), self._slides.history(slide_id)
            ledger, frame_ids = self.ledger(slide_id), self._frames.ids(slide_id)
            states = dict.fromkeys(self._frames.states(slide_id), FrameState())
            states |= {frame_ids[at]: state for at, state in ledger.states.items()}
            self._frames.set_states(slide_id, states)
            if history.material:
                changes = {correction.change for correction in history.corrections}
                kept = {n: getattr(scan.tally, n) for n in ("finished", "lines", "smear_mm2")}
                recount = replace(ledger.tally, **kept)
                tally = recount if Change.WITHDRAW in changes else scan.tally
                slide = replace(scan.slide, specimen=history.specimen or scan.slide.specimen)
                self._slides.update(
                    slide_id, judged(slide, tally, slide_rule_in(scan.manifest)), tally
                )
            self.settle_barcode(slide_id)
            self._reviews.list_anew(self._slides.stored(slide_id))

    def settle_barcode(self, slide_id: int) -> None:
        """A void slide's has a mark after it, and so has one that another slide here has."""
        with self._writing():
            slide = self._slides.stored(slide_id)
            if barcode := slide.history.barcode:
                if slide.history.voided:
                    barcode = marked(barcode, f"void {slide.uid[:6]}")
                elif {*self._slides.holders(barcode)} - {slide_id}:
                    barcode = marked(barcode, slide.uid[:6])
                self._slides.rename(slide_id, barcode)
