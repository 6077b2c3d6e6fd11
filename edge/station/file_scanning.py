"""Scanning files: as one slide, or a day's folder as a slide each."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from edge.base.errors import CallError, DamageError, ImageError
from edge.base.i18n import _
from edge.base.names import checked_barcode
from edge.base.records import Frame, Slide, Status
from edge.capture.files import FileSource, PathName
from edge.capture.slide_folders import NamedSlide, slides_in
from edge.capture.source import FiniteSource
from edge.scanning.files import is_made_from, scan_source
from edge.scanning.finite import FiniteScan, OnFrame
from edge.scanning.large_files import OnProgress
from edge.scanning.workers import screeners_for
from edge.station.calibrating import Calibrating
from edge.station.discarding import entered
from edge.station.models import Models
from edge.station.scan_requests import ScanOptions, ScanRequest, check_as_stored, plan_scan
from edge.store.store import Store


@dataclass(frozen=True)
class SlideResult:
    """With a `failure` it is incomplete, or there is no `slide`. It may have been stored before."""

    barcode: str
    slide: Slide | None
    failure: str | None = None
    was_stored: bool = False


class FileScanning:
    def __init__(self, store: Store, models: Models, calibrating: Calibrating) -> None:
        self._store, self._models, self._calibrating = store, models, calibrating

    def scan(
        self,
        barcode: str,
        images: FiniteSource | PathName | Sequence[PathName],
        on_frame: OnFrame | None = None,
        all_models: bool = False,
        on_progress: OnProgress = lambda _: None,
        **options: Unpack[ScanOptions],
    ) -> Slide:
        """Screen all the images as one slide, and finish it. `on_frame` gets each once durable.

        An unfinished slide that was begun on these same images is resumed unasked.
        """
        source, request = _as_source(images), ScanRequest(barcode, **options)
        store, models = self._store, self._models
        # A bad bundle is refused before a store is made.
        held = store.slides.find(request.barcode) if store.exists else None
        bundle = models.bundle_for(held)
        screeners = screeners_for(source, bundle, models.threads, all_models)
        with store.connected():
            known = None if request.resume else store.slides.find(request.barcode)
            if known and self._is_unfinished(known) and is_made_from(store, known, source):
                request = replace(request, resume=True)
            stated = source.um_per_px
            if isinstance(source, FileSource) and not (request.resume or request.has_scale):
                stated = source.stated_scale()
            plan = plan_scan(store, self._calibrating, request, source.origin, False, stated)
            if plan.slide_id != held:  # The slide that had this ID has just been discarded.
                bundle = models.bundle_for(plan.slide_id)
                screeners = screeners_for(source, bundle, models.threads, all_models)
            with entered(plan.open(bundle, len(source))) as scan:
                scan_source(FiniteScan(scan, screeners, on_frame), source, on_progress)
                return scan.finish()

    def scan_each(
        self,
        slides: PathName | Sequence[NamedSlide],
        on_frame: OnFrame | None = None,
        all_models: bool = False,
        on_progress: OnProgress = lambda _: None,
        **options: Unpack[ScanOptions],
    ) -> Iterator[SlideResult]:
        """Screen each slide of a folder as this is looped over. One that fails ends no other.

        One that is stored and complete, from these same files, is left as it is.
        """
        named = slides_in(os.fspath(slides)) if isinstance(slides, str | os.PathLike) else slides
        ScanRequest("any", **options)
        for done, each in enumerate(named):

            def within_slide(share: float, done: int = done) -> None:
                on_progress((done + share) / len(named))

            within_slide(0)
            try:
                result = self._scan_named(each, on_frame, all_models, within_slide, options)
            except (CallError, ImageError, DamageError) as error:
                result = SlideResult(each.barcode, None, str(error))
            except OSError as error:
                result = SlideResult(
                    each.barcode,
                    None,
                    _("Its files cannot be read: %(cause)s.") % {"cause": error.strerror},
                )
            yield result

    def _is_unfinished(self, slide_id: int) -> bool:
        slides = self._store.slides
        return slides.can_resume(slide_id) and not slides.get(slide_id).complete

    def _stored_from(self, barcode: str, source: FileSource, options: ScanOptions) -> Slide | None:
        with self._store.connected():
            known = self._store.slides.find(barcode)
            if not known or self._is_unfinished(known):
                return None
            if not is_made_from(self._store, known, source, wholly=True):
                return None
            request = ScanRequest(barcode, **options)
            check_as_stored(self._store, self._calibrating, request, known)
            return self._store.slides.get(known)

    def _scan_named(
        self,
        named: NamedSlide,
        on_frame: OnFrame | None,
        all_models: bool,
        on_progress: OnProgress,
        options: ScanOptions,
    ) -> SlideResult:
        source, barcode, unread = named.source(), checked_barcode(named.barcode), list[str | None]()

        def note(frame: Frame) -> None:
            if frame.status is Status.UNREADABLE:
                unread.append(frame.reason)
            if on_frame:
                on_frame(frame)

        if stored := self._stored_from(barcode, source, options):
            return SlideResult(barcode, stored, was_stored=True)
        slide = self.scan(barcode, source, note, all_models, on_progress, **options)
        is_kept = self._store.slides.find(barcode) is not None
        return SlideResult(barcode, slide if is_kept else None, next(iter(unread), None))


def _as_source(images: FiniteSource | PathName | Sequence[PathName]) -> FiniteSource:
    if isinstance(images, str | os.PathLike):
        return FileSource(images)
    source = images if isinstance(images, FiniteSource) else FileSource(*images)
    if not len(source):
        raise CallError(_("There are no images to scan."))
    return source
