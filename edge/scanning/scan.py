"""Scanning one slide: each frame is screened and durable before its result is returned."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from edge.base import locks
from edge.base.errors import BundleError, CallError, ImageError
from edge.base.faults import FrameFault
from edge.base.records import Frame, Origin, Slide, Status
from edge.capture.setup import Setup
from edge.imaging.calibration import FlatField
from edge.imaging.decoding import Pixels, read_image, require_colour
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.frame_checks import check_frame
from edge.imaging.views import Views
from edge.rules.outcome import Tally, judge_slide
from edge.scanning.new_cells import screen_new_cells
from edge.scanning.slide_map import Placement
from edge.scanning.workup import Inspection, Workup, digest_of
from edge.screening.screener import Screener
from edge.store import learned, progress, results
from edge.store.database import folder_of

MAX_SLIDE_ID_LENGTH = 100


def checked_slide_id(slide: str) -> str:
    """Without the spaces around it, which a barcode reader may add."""
    slide = slide.strip()
    if not (0 < len(slide) <= MAX_SLIDE_ID_LENGTH and slide.isprintable()):
        raise CallError(f"A slide ID is 1 to {MAX_SLIDE_ID_LENGTH} printable characters.")
    return slide


def storable(text: str) -> str:
    """File names need not be valid Unicode, and the store's text must be."""
    return text.encode(errors="backslashreplace").decode()


def was_begun_on(db: sqlite3.Connection, slide: str, paths: Sequence[str]) -> bool:
    """Whether an unfinished slide's frames are among these files, so that it is the same slide."""
    rows = progress.frame_rows(db, slide) if results.can_resume(db, slide) else []
    named = {storable(path): path for path in paths}
    screened = [row for row in rows if row["status"] == Status.SCREENED]
    if not screened or any(row["source"] not in named for row in rows):
        return False
    try:
        # Cameras use their file names again, so the pictures themselves have to match.
        return all(
            digest_of(read_image(named[row["source"]])) == row["digest"]
            for row in (screened[0], screened[-1])
        )
    except ImageError:
        return False


class Scan:
    """A slide is in the store from the start, as incomplete until `finish` is called.

    No other scan can have the slide until this one is closed. Closed unfinished, it can be resumed.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        screener: Screener,
        slide: str,
        setup: Setup,
        resume: bool = False,
    ) -> None:
        rule = screener.bundle.manifest.slide_rule
        if rule is None:
            raise BundleError("This bundle has no rule for judging slides: convert it again.")
        self._db, self._screener, self._rule = db, screener, rule
        self._id, self.setup = checked_slide_id(slide), setup
        self._folder = folder_of(db)
        self._flat_field = FlatField(setup.calibration) if setup.calibration else None
        self.last_picture: FieldPicture | None = None
        check_id = results.check_resumable if resume else results.check_unused
        check_id(db, self._id)
        # A resumed slide goes on with the version that it began with.
        in_use = learned.version_in_use(db, screener.bundle.identity)
        self._learned = results.find_slide(db, self._id).learned if resume else in_use
        self._site = learned.site_of(db, self._learned)
        with ExitStack() as held:
            held.enter_context(locks.slide_lock(self._folder, self._id))
            if resume:
                self._check_unchanged()
            else:
                results.add_slide(db, self._judge(Tally()), screener.bundle, setup)
            self.tally = progress.tally_of(db, self._id)
            self._ground = progress.ground_of(db, self._id, setup.um_per_px)
            self._album = progress.album_of(db, self._id)
            rows = progress.frame_rows(db, self._id)
            self._held = held.pop_all()
        self._screened = {row["digest"] for row in rows if row["status"] == Status.SCREENED}
        self._before: dict[tuple[str, bytes | None], list[sqlite3.Row]] = defaultdict(list)
        for row in rows if setup.origin is Origin.FILES else ():
            self._before[row["source"], row["digest"]].append(row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    @property
    def slide(self) -> Slide:
        return self._judge(self.tally)

    @property
    def frame_count(self) -> int:
        return progress.frame_count(self._db, self._id)

    def add_file(self, path: str | Path, source: str | None = None) -> Frame:
        source = str(path) if source is None else source
        try:
            return self.add(source, read_image(path))
        except ImageError as error:
            return self.add_unreadable(source, str(error).replace(str(path), source))

    def add_unreadable(self, source: str, reason: str) -> Frame:
        """The slide stays incomplete until that source has been read."""
        frame = Frame.set_aside(storable(source), FrameFault.UNREADABLE, storable(reason))
        still_unread = frame.source in self.tally.unreadable
        stored = self._from_before(frame.source, None) if still_unread else None
        return stored or self._set_aside(frame, None)

    def add(self, source: str, raw: Pixels) -> Frame:
        """Raises ImageError, and stores nothing, for a grey smear or one of the wrong size."""
        return self.store(source, self.inspect(source, raw))

    def inspect(self, source: str, raw: Pixels, screener: Screener | None = None) -> Inspection:
        """The first half of `add`, which any thread may do. `screener` is that thread's own."""
        digest = digest_of(raw)
        if digest in self._screened:
            return Inspection(digest)
        if self._flat_field and self._flat_field.too_bright(raw):
            return Inspection(digest, FrameFault.TOO_BRIGHT)
        pixels = self._flat_field.correct(raw) if self._flat_field else raw
        views = Views(pixels, self.setup.um_per_px)
        if fault := check_frame(views):
            return Inspection(digest, fault)
        require_colour(raw[::2, ::2], storable(source))
        return Inspection(digest, None, Workup(views, screener or self._screener, self._site))

    def store(self, source: str, inspection: Inspection) -> Frame:
        """The second half of `add`."""
        source, digest, workup = storable(source), inspection.digest, inspection.workup
        # A file that has failed since it was stored needs a new row, to say that it has been read.
        if source not in self.tally.unreadable and (stored := self._from_before(source, digest)):
            return stored
        if inspection.fault:
            return self._set_aside(Frame.set_aside(source, inspection.fault), digest)
        if not (workup and (placement := self._place_if_new(inspection))):
            return self._set_aside(Frame.set_aside(source, FrameFault.ALREADY_SEEN), digest)

        views, new = workup.views, screen_new_cells(workup, self._rule, self._ground, placement)
        frame = Frame(source, Status.SCREENED, new.cells)
        kept = results.Keepsakes(
            [workup.crop(cell) for cell in new.cells],
            self._album.compress(views),
            placement.footprint(new.sightings),
        )
        area_mm2 = placement.new_share * views.width * views.height * (views.um_per_px / 1000) ** 2
        tally = self.tally.plus(frame, new.marks, area_mm2, self._rule, new.oddities)
        frame_id = results.add_frame(self._db, self._judge(tally), tally, frame, digest, kept)
        self.tally, self.last_picture = tally, kept.picture
        self._screened.add(digest)
        self._ground.add(frame_id, kept.footprint)
        return frame

    def objection_to(self, inspection: Inspection) -> str | None:
        """The reason for which `store` would set a frame aside, if any. Nothing is stored."""
        return inspection.fault or (
            None if self._place_if_new(inspection) else FrameFault.ALREADY_SEEN
        )

    def finish(self) -> Slide:
        tally = replace(self.tally, finished=True)
        results.finish_slide(self._db, self._judge(tally), tally)
        self.tally = tally
        self.close()
        if self.slide.complete:
            locks.discard_slide_lock(self._folder, self._id)
        return self.slide

    def _check_unchanged(self) -> None:
        results.check_resumable(self._db, self._id)
        begun_with = results.find_slide(self._db, self._id).bundle
        if begun_with != self._screener.bundle.identity:
            raise CallError(
                f"Slide {self._id} was begun with another bundle ({begun_with[:12]}): resume it"
                " with that one, or scan it again under a new ID."
            )
        begun = results.setup_of(self._db, self._id)
        if begun != self.setup:
            raise CallError(
                f"Slide {self._id} was begun as {begun.specimen}, from {begun.origin}, at"
                f" {begun.um_per_px:g} µm per pixel: resume it likewise, or use a new ID."
            )

    def _from_before(self, source: str, digest: bytes | None) -> Frame | None:
        """A file that was stored before the scan was resumed is not stored again."""
        rows = self._before.get((source, digest))
        return results.frame_from(self._db, rows.pop(0)) if rows else None

    def _place_if_new(self, inspection: Inspection) -> Placement | None:
        if not inspection.workup or inspection.digest in self._screened:
            return None
        placement = self._ground.place(inspection.workup.landscape)
        return None if placement.is_duplicate else placement

    def _judge(self, tally: Tally) -> Slide:
        bundle, setup = self._screener.bundle.identity, self.setup
        return judge_slide(
            self._id, bundle, tally, self._rule, setup.specimen, setup.origin, self._learned
        )

    def _set_aside(self, frame: Frame, digest: bytes | None) -> Frame:
        tally = self.tally.plus(frame, (), 0, self._rule)
        results.add_frame(self._db, self._judge(tally), tally, frame, digest, None)
        self.tally = tally
        return frame
