"""Scanning one slide. Each frame takes four steps: prepare, place, judge and commit."""

import uuid
import weakref
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from edge.base import locks
from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError
from edge.base.faults import FrameFault
from edge.base.memory import give_back_after
from edge.base.names import checked_barcode
from edge.base.records import Cell, Frame, Slide, Status
from edge.bundle.files import Bundle
from edge.bundle.manifest import slide_rule_in
from edge.capture.setup import Setup
from edge.imaging.calibration import Calibration
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.pixels import Pixels
from edge.imaging.registration.positions import FieldPosition, MapPlace, Tracked, placed_cells
from edge.imaging.review_crops import NO_CROP, ReviewCrop
from edge.imaging.views import Views
from edge.rules.chosen_files import NOT_ARRIVED, FileState
from edge.rules.corrections import Change
from edge.rules.outcome import judged, unscanned
from edge.rules.tally import Cover, Effect, Tally
from edge.scanning.gaps import Gaps
from edge.scanning.kept_detail import FrameCells, kept_pictures
from edge.scanning.new_cells import NucleusMatches, likely_new
from edge.scanning.preparer import Preparer, unreadable
from edge.scanning.progress import Progress
from edge.scanning.retakes import Retake, softer_fields
from edge.scanning.steps import Findings, PlacedFrame, PreparedFrame
from edge.screening.screener import Detections, Screener
from edge.store import room
from edge.store.slide_record import FieldRecord, FrameRecord, ScanRecord
from edge.store.store import Store


def begin_scan(store: Store, barcode: str, setup: Setup, bundle: Bundle) -> "Scan":
    """The slide is in the store from now on, as incomplete until its scan is finished."""
    barcode = checked_barcode(barcode)
    slide_rule_in(bundle.manifest_text.decode())
    with store.transaction():
        learned = store.learned.in_use(bundle.identity)
        site = store.learned.site(learned)  # If it is damaged, that must not use up the barcode.
        record = ScanRecord(
            slide=unscanned(barcode, bundle.identity, setup.specimen, setup.origin, learned),
            tally=Tally(lines=site.lines if site else {}),
            started_at=timestamp(),
            clock_trusted=clock_is_trusted(),
            um_per_px=setup.um_per_px,
            calibration=setup.calibration,
            manifest=bundle.manifest_text.decode(),
            resumable=True,
            received=False,
        )
        return Scan(store, store.slides.add(uuid.uuid4().hex, record))


def _locate(prepared: PreparedFrame, screener: Screener) -> Detections:
    assert prepared.views is not None
    give_back_after(prepared.views.pixels.size // 3)
    detections = screener.locate(prepared.views)
    return detections.within(prepared.core) if prepared.core else detections


class Scan:
    """The scan of a stored, unfinished slide. Within `with`, no other scan can have that slide.

    It can be entered again later, and reads the slide's frames anew only if they have changed
    meanwhile. A `later` calibration of its objective takes the place of the one it was begun with.
    """

    def __init__(self, store: Store, slide_id: int, later: Calibration | None = None) -> None:
        self.store, self.slide_id = store, slide_id
        self.setup = store.slides.setup(slide_id)
        self.slide = store.slides.get(slide_id)
        self.queue = store.waiting.of(slide_id)
        # Weakly: in a cycle, the map's megabytes would outlive the scan until a collection.
        itself = weakref.proxy(self)
        self.preparer = Preparer(self.setup, later, lambda d: d in itself.progress.screened)
        self._loaded: tuple[Progress, Gaps] | None = None

    @property
    def progress(self) -> Progress:
        return self._load()[0]

    def __enter__(self) -> Self:
        store = self.store
        with ExitStack() as held:
            held.enter_context(store.connected())
            held.enter_context(locks.slide_lock(store.folder, self.slide_id, self.slide.barcode))
            with store.snapshot():
                store.slides.check_resumable(self.slide_id)
                self.slide = store.slides.get(self.slide_id)
                if not self.progress.is_current():
                    self._loaded = None
                    self._load()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        if self.slide.complete:
            locks.discard_slide_lock(self.store.folder, self.slide_id)

    def add(self, source: str, raw: Pixels, screener: Screener) -> Frame:
        return self.add_prepared(self.prepare(source, raw), screener)

    def add_prepared(
        self, prepared: PreparedFrame, screener: Screener, ahead: Findings | None = None
    ) -> Frame:
        placed = self.place(prepared)
        record = self.judge(placed, screener, ahead)
        return self.commit(record)

    def prepare(self, source: str, raw: Pixels) -> PreparedFrame:
        return self.preparer.prepare(source, raw)

    def place(self, prepared: PreparedFrame) -> PlacedFrame:
        """Find it on the slide's map. That holds until the next frame is committed."""
        if prepared.landmarks is None or prepared.views is None:
            return PlacedFrame(prepared)
        if prepared.digest not in self.progress.screened:
            give_back_after(prepared.views.width * prepared.views.height)
            placement = self.progress.map.place(prepared.landmarks, prepared.tracked)
            softer = softer_fields(self.progress, placement, prepared.views)
            if softer or not placement.is_duplicate:
                return PlacedFrame(prepared, placement, softer)
        return PlacedFrame(PreparedFrame(prepared.source, prepared.digest, FrameFault.ALREADY_SEEN))

    def counts_now(self, stored: Frame, again: PreparedFrame) -> bool:
        """Whether a frame that was set aside would now be screened.

        Its objective may have been calibrated again, or the field that it repeated withdrawn.
        """
        if again.fault or stored.status not in (Status.REJECTED, Status.DUPLICATE):
            return False
        if stored.status is Status.DUPLICATE and not self.progress.history.withdrawn:
            return False
        return self.place(again).placement is not None

    def judge(
        self, placed: PlacedFrame, screener: Screener, ahead: Findings | None = None
    ) -> FrameRecord:
        """Run the networks on the cells that the slide has not counted, unless they ran `ahead`."""
        prepared, placement, views = placed.prepared, placed.placement, placed.prepared.views
        if placement is None or views is None:
            return self._set_aside(prepared)
        self.check_bundle(screener.bundle)
        progress, crop_um = self.progress, screener.crop_um
        detections = ahead.detections if ahead else _locate(prepared, screener)
        retake = (
            Retake(progress, placement, placed.softer, views, crop_um) if placed.softer else None
        )
        outdated = retake.outdates if retake else None
        nuclei = NucleusMatches(progress.map, placement, detections, views, crop_um, outdated)
        findings = self._examine(views, screener, ahead or Findings(detections, {}), nuclei.wanted)
        new = nuclei.count(findings, progress.rule, fitted=bool(progress.tally.lines))
        position = self._position(prepared.position(placement.overlaps_found))
        gap = detections.fault is FrameFault.WRONG_SCALE
        picture, crops = self._pictures(prepared, new.cells, crop_um, gap)
        field = FieldRecord(picture, crops, position, placement.landmarks.footprint(new.sightings))
        effect = Effect(
            cells=new.effects,
            area_mm2=placement.new_share * views.area_mm2,
            oddities=detections.oddities,
            traits={n: round(v, 4) for n, v in (detections.traits | prepared.traits).items()},
            gap=gap,
            covers=self._covers(views, detections.fault),
            replaces=retake.replaces if retake else (),
        )
        cells = placed_cells(new.cells, position, views.um_per_px)
        frame = Frame(prepared.source, Status.SCREENED, cells, detections.fault)
        return FrameRecord(effect.shown_in(frame), prepared.digest, field, effect)

    def commit(self, record: FrameRecord) -> Frame:
        """Store the frame and the slide as it stands with it. Both are durable on return."""
        store, progress = self.store, self.progress
        room.check_reserve(store, self.slide.barcode)
        try:
            states = progress.ledger.enter(record.frame, record.effect)
            with store.transaction():
                slide = self._update_slide(progress.tally)
                frame_id = store.frames.add(self.slide_id, record)
                ids = [*progress.frame_ids, frame_id] if states else []
                store.frames.set_states(self.slide_id, {ids[at]: s for at, s in states.items()})
            progress.add(frame_id, record)
        except BaseException:
            self._loaded = None  # The ledger may be ahead of the store.
            raise
        self.slide = slide
        return record.frame

    def finish(self) -> Slide:
        """It is then complete, unless a file is still missing or too many fields are gaps."""
        if self.queue.numbers():
            raise CallError(f"Slide {self.slide.barcode} has fields that wait to be screened.")
        with self.store.transaction():
            files = self.store.chosen_files.file_list(self.slide_id)
            for source in files.sources(FileState.AWAITED):
                self.add_unreadable(source, NOT_ARRIVED)
            slide = self._update_slide(replace(self.progress.tally, finished=True))
        self.slide = slide
        self.store.space.trim()
        return slide

    def note_smear(self, smear_mm2: float | None) -> None:
        """The area within its outline, or None if that is not known."""
        ledger = self.progress.ledger
        if smear_mm2 != ledger.tally.smear_mm2:
            ledger.tally = replace(ledger.tally, smear_mm2=smear_mm2)
            with self.store.transaction():
                self.slide = self._update_slide(ledger.tally)

    def record(self, change: Change) -> None:
        """Something that happened during it, in the slide's history. Any thread may do this."""
        self.store.corrections.record(self.slide_id, change)

    def add_unreadable(self, source: str, why: str) -> Frame:
        return self.commit(self._set_aside(unreadable(source, why)))

    def stored_frame(self, frame_id: int) -> Frame:
        return self.store.frames.get(self.slide_id, frame_id)

    def examine_ahead(
        self, prepared: PreparedFrame, screener: Screener, earlier: Iterable[Tracked] = ()
    ) -> Findings | None:
        """For a frame that is not placed yet. Any thread may do this.

        Nuclei that frames at the `earlier` places showed whole are left, as they are seldom wanted.
        """
        if prepared.fault or (views := prepared.views) is None:
            return None
        found = Findings(_locate(prepared, screener), {})
        nuclei = likely_new(found.detections, views, prepared.tracked, earlier, screener.crop_um)
        return self._examine(views, screener, found, nuclei)

    def check_bundle(self, bundle: Bundle) -> None:
        if self.slide.bundle != bundle.identity:
            raise CallError(
                f"Slide {self.slide.barcode} was begun with another bundle"
                f" ({self.slide.bundle[:12]}): resume it with that one, or scan it again under a"
                " new ID."
            )

    def _examine(
        self, views: Views, screener: Screener, so_far: Findings, wanted: Iterable[int]
    ) -> Findings:
        if not (nuclei := [at for at in wanted if at not in so_far.cells]):
            return so_far
        cells = screener.judge(views, so_far.detections, nuclei, self.progress.site)
        return replace(so_far, cells={**so_far.cells, **dict(zip(nuclei, cells, strict=True))})

    def _pictures(
        self, prepared: PreparedFrame, cells: Sequence[Cell], crop_um: float, gap: bool
    ) -> tuple[FieldPicture, tuple[ReviewCrop, ...]]:
        views, compressor = prepared.views, self.progress.compressor
        assert views is not None
        give_back_after(views.width * views.height)
        if prepared.jpeg and not gap and (picture := compressor.as_it_came(views, prepared.jpeg)):
            return picture, (NO_CROP,) * len(cells)
        frame = FrameCells(cells, views.width, views.height, views.um_per_px)
        whole = self.progress.detail.whole(frame)
        return kept_pictures(views, cells, whole, crop_um, compressor, gap)

    def _position(self, position: FieldPosition) -> FieldPosition:
        """With its place as it is known now. The first field of a motorised scan has one too."""
        if place := self.progress.map.layout.place_of(position):
            return replace(position, place=MapPlace.of(place.part, place.move))
        if position.tracked and position.tracked.by_steps and not self.progress.fields:
            return replace(position, place=MapPlace(0, 0, 0, 0))
        return position

    def _set_aside(self, prepared: PreparedFrame) -> FrameRecord:
        assert prepared.fault is not None
        frame = Frame.set_aside(prepared.source, prepared.fault, prepared.detail)
        if prepared.views is None:
            return FrameRecord(frame, prepared.digest, None, Effect())
        picture = self.progress.compressor.compress(prepared.views, gap=True)
        field = FieldRecord(picture, (), prepared.position(), None)
        effect = Effect(gap=True, covers=self._covers(prepared.views, prepared.fault))
        return FrameRecord(effect.shown_in(frame), prepared.digest, field, effect)

    def _covers(self, views: Views, fault: FrameFault | None) -> tuple[Cover, ...]:
        return self._load()[1].covers(views, fault)

    def _load(self) -> tuple[Progress, Gaps]:
        if self._loaded is None:
            with self.store.snapshot():
                progress = Progress(self.store, self.slide_id)
            self._loaded = progress, Gaps(progress)
        return self._loaded

    def _update_slide(self, tally: Tally) -> Slide:
        slide = judged(self.slide, tally, self.progress.rule)
        self.store.slides.check_resumable(self.slide_id)
        self.store.slides.update(self.slide_id, slide, tally)
        return slide
