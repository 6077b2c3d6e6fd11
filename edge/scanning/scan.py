"""Scanning one slide. Each frame takes four steps, which `Scan.add` shows in order."""

import hashlib
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

import numpy as np

from edge.base import locks
from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import BundleError, CallError
from edge.base.faults import FrameFault
from edge.base.names import checked_barcode, storable
from edge.base.records import Frame, Slide, Status
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.imaging.calibration import FlatField
from edge.imaging.decoding import Pixels
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.review_crops import review_crop
from edge.imaging.views import Views
from edge.rules.outcome import Tally, judge_slide
from edge.scanning.new_cells import NucleusMatches
from edge.scanning.progress import Progress
from edge.scanning.steps import Findings, JudgedFrame, PlacedFrame, PreparedFrame
from edge.screening.preparing import checked_frame
from edge.screening.screener import Detections, Screener
from edge.store import room
from edge.store.slide_record import FieldRecord, FrameRecord, ScanRecord
from edge.store.store import Store


def pixel_digest(pixels: Pixels) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest()


def unreadable(source: str, why: str) -> PreparedFrame:
    """Its slide stays incomplete until a frame of that source has been read."""
    return PreparedFrame(storable(source), None, FrameFault.UNREADABLE, storable(why))


def begin_scan(store: Store, barcode: str, setup: Setup, bundle: Bundle) -> "Scan":
    """The slide is in the store from now on, as incomplete until its scan is finished."""
    barcode, rule = checked_barcode(barcode), bundle.manifest.slide_rule
    if rule is None:
        raise BundleError("This bundle has no rule for judging slides: convert it again.")
    with store.transaction():
        learned = store.learned.in_use(bundle.identity)
        store.learned.site(learned)  # If it is damaged, that must not use up the barcode.
        kind = setup.specimen, setup.origin
        record = ScanRecord(
            slide=judge_slide(barcode, bundle.identity, Tally(), rule, *kind, learned),
            tally=Tally(),
            started_at=timestamp(),
            clock_trusted=clock_is_trusted(),
            um_per_px=setup.um_per_px,
            calibration=setup.calibration,
            manifest=bundle.manifest_text.decode(),
            resumable=True,
            received=False,
        )
        return Scan(store, store.slides.add(uuid.uuid4().hex, record))


class Scan:
    """The scan of a stored, unfinished slide. Within `with`, no other scan can have that slide.

    It can be entered again later, and reads the slide's frames anew only if another scan has added
    some meanwhile.
    """

    progress: Progress

    def __init__(self, store: Store, slide_id: int) -> None:
        self._store, self.slide_id = store, slide_id
        self.setup = store.slides.setup(slide_id)
        self.slide = store.slides.get(slide_id)
        self._flat_field = FlatField(self.setup.calibration) if self.setup.calibration else None
        self._loaded = False

    def __enter__(self) -> Self:
        store = self._store
        with ExitStack() as held:
            held.enter_context(store.connected())
            store.slides.check_resumable(self.slide_id)
            held.enter_context(locks.slide_lock(store.folder, self.slide.barcode))
            with store.snapshot():
                if not self._loaded or self.progress.last_id != store.frames.last_id(self.slide_id):
                    self.progress, self._loaded = Progress(store, self.slide_id), True
                self.slide = store.slides.get(self.slide_id)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        if self.slide.complete:
            locks.discard_slide_lock(self._store.folder, self.slide.barcode)

    def add(self, source: str, raw: Pixels, screener: Screener) -> Frame:
        prepared = self.prepare(source, raw)
        placed = self.place(prepared)
        judged = self.judge(placed, screener)
        return self.commit(judged)

    def prepare(self, source: str, raw: Pixels) -> PreparedFrame:
        """Correct, reduce and check the pixels. Any thread may do this.

        Raises ImageError for a grey smear, or one of another size than was calibrated.
        """
        source, digest = storable(source), pixel_digest(raw)
        if digest in self.progress.screened:
            return PreparedFrame(source, digest, FrameFault.ALREADY_SEEN)
        checked = checked_frame(source, raw, self.setup.um_per_px, self._flat_field)
        if checked.fault:
            return PreparedFrame(source, digest, checked.fault)
        views = checked.views
        return PreparedFrame(source, digest, views=views, landmarks=FrameLandmarks(views.texture))

    def place(self, prepared: PreparedFrame) -> PlacedFrame:
        """Find it on the slide's map. That holds until the next frame is committed."""
        if prepared.landmarks is None:
            return PlacedFrame(prepared)
        if prepared.digest not in self.progress.screened:
            placement = self.progress.map.place(prepared.landmarks)
            if not placement.is_duplicate:
                return PlacedFrame(prepared, placement)
        return PlacedFrame(PreparedFrame(prepared.source, prepared.digest, FrameFault.ALREADY_SEEN))

    def judge(
        self, placed: PlacedFrame, screener: Screener, ahead: Findings | None = None
    ) -> JudgedFrame:
        """Run the networks on the cells that the slide has not counted, unless they ran `ahead`."""
        prepared, placement, views = placed.prepared, placed.placement, placed.prepared.views
        if placement is None or views is None:
            return _set_aside(prepared)
        self.check_bundle(screener.bundle)
        detections = ahead.detections if ahead else screener.locate(views)
        nuclei = NucleusMatches(self.progress.map, placement, detections, views, screener.crop_um)
        findings = ahead or self._examine(views, screener, detections, nuclei.wanted)
        new = nuclei.count(findings, self.progress.rule)
        field = FieldRecord(
            picture=self.progress.compressor.compress(views),
            crops=new.crops,
            position=FieldPosition(placement.overlaps_found, *prepared.position_um or ()),
            footprint=placement.landmarks.footprint(new.sightings),
        )
        frame = Frame(prepared.source, Status.SCREENED, new.cells)
        area_mm2 = placement.new_share * views.width * views.height * (views.um_per_px / 1000) ** 2
        record = FrameRecord(frame, prepared.digest, field)
        return JudgedFrame(record, new.tally_bits, area_mm2, detections.oddities)

    def commit(self, judged: JudgedFrame) -> Frame:
        """Store the frame and the slide as it stands with it. Both are durable on return."""
        progress, frame = self.progress, judged.record.frame
        tally = progress.tally.plus(
            frame, judged.tally_bits, judged.new_area_mm2, progress.rule, judged.oddities
        )
        room.check_reserve(self._store.folder, self.slide.barcode)
        with self._store.transaction():
            slide = self._update_slide(tally)
            frame_id = self._store.frames.add(self.slide_id, judged.record)
        self.slide = slide
        progress.add(frame_id, judged.record, tally)
        return frame

    def finish(self) -> Slide:
        """It is then complete, unless a source is still unread."""
        with self._store.transaction():
            slide = self._update_slide(replace(self.progress.tally, finished=True))
        self.slide = slide
        return slide

    def add_unreadable(self, source: str, why: str) -> Frame:
        return self.commit(_set_aside(unreadable(source, why)))

    def stored_frame(self, frame_id: int) -> Frame:
        return self._store.frames.get(self.slide_id, frame_id)

    def examine_ahead(self, views: Views, screener: Screener) -> Findings:
        """Every nucleus, for a frame that is not placed yet. Any thread may do this."""
        detections = screener.locate(views)
        return self._examine(views, screener, detections, range(len(detections.nuclei)))

    def check_bundle(self, bundle: Bundle) -> None:
        if self.slide.bundle != bundle.identity:
            raise CallError(
                f"Slide {self.slide.barcode} was begun with another bundle"
                f" ({self.slide.bundle[:12]}): resume it with that one, or scan it again under a"
                " new ID."
            )

    def _examine(
        self, views: Views, screener: Screener, detections: Detections, wanted: Iterable[int]
    ) -> Findings:
        nuclei = list(wanted)
        cells = screener.judge(views, detections, nuclei, self.progress.site)
        return Findings(
            detections,
            {
                at: (cell, review_crop(views.pixels, cell, views.um_per_px))
                for at, cell in zip(nuclei, cells, strict=True)
                if cell
            },
        )

    def _update_slide(self, tally: Tally) -> Slide:
        was = self.slide
        kind = was.specimen, was.origin
        slide = judge_slide(was.barcode, was.bundle, tally, self.progress.rule, *kind, was.learned)
        self._store.slides.check_resumable(self.slide_id)
        self._store.slides.update(self.slide_id, slide, tally)
        return slide


def _set_aside(prepared: PreparedFrame) -> JudgedFrame:
    assert prepared.fault is not None
    frame = Frame.set_aside(prepared.source, prepared.fault, prepared.detail)
    return JudgedFrame(FrameRecord(frame, prepared.digest))
