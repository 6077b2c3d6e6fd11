"""Scanning a slide: from a finite source, with the camera, or from files that are uploaded."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Unpack

from edge.base import locks
from edge.base.errors import CallError, CameraError
from edge.base.i18n import _
from edge.base.names import checked_barcode
from edge.base.records import Slide, Specimen
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.capture.source import opened
from edge.imaging.calibration import FlatField
from edge.scanning.scan import Scan
from edge.scanning.sweep import Sweep, same_barcode
from edge.screening.screener import Screener
from edge.station.batches import Batches
from edge.station.calibrating import Calibrating
from edge.station.catching_up import CatchingUp
from edge.station.discarding import discard_unread_holders, entered
from edge.station.file_jobs import FileJobs
from edge.station.file_scanning import FileScanning
from edge.station.live_scan import LiveScan
from edge.station.microscope import Microscope
from edge.station.models import Models
from edge.station.scan_requests import ScanOptions, ScanRequest, plan_scan
from edge.station.signing import reject
from edge.station.stage import MotorisedStage
from edge.station.uploading import Uploading
from edge.store.records import StoredSlide
from edge.store.room import SWEEP_FRAMES
from edge.store.store import Store


class Scanning:
    def __init__(
        self,
        store: Store,
        microscope: Microscope,
        models: Models,
        calibrating: Calibrating,
        stage: MotorisedStage,
    ) -> None:
        self._store, self._microscope, self._stage = store, microscope, stage
        self.catching_up = CatchingUp(store, models)
        self._models, self._calibrating = models, calibrating
        self.jobs, files = FileJobs(store, microscope), FileScanning(store, models, calibrating)
        self.uploads = Uploading(store, microscope, models, calibrating, self.jobs)
        self.batches = Batches(store, files, self.jobs)
        self.scan, self.scan_each = files.scan, files.scan_each

    def sweep(
        self,
        barcode: str,
        all_models: bool = False,
        motorised: bool = False,
        **options: Unpack[ScanOptions],
    ) -> AbstractContextManager[Sweep]:
        """A sweep with the camera, for this thread to `run`. It has the camera within the block.

        Nothing is stored unless both the camera and the slide can be had. One that is resumed
        captures nothing until it recognises a field, or `identify` is given the slide's barcode.
        A `motorised` one moves the stage by itself.
        """
        request = ScanRequest(barcode, **options)
        screener = Screener(self._bundle_for(request), self._models.threads, all_models)
        return self._sweep(request, screener, motorised)

    def start_sweep(
        self, barcode: str, motorised: bool = False, **options: Unpack[ScanOptions]
    ) -> LiveScan:
        """The same sweep in the background, until it is finished or put aside."""
        self.catching_up.start()
        with self._microscope.alone():
            request = ScanRequest(barcode, **options)
            screener = self._models.screener_of(self._bundle_for(request))
            sweep = self._sweep(request, screener, motorised)
            scan = self._microscope.last_scan = LiveScan(sweep)
        return scan

    def reject(
        self, barcode: str, specimen: Specimen, why: str, reviewer: str, pin: str
    ) -> StoredSlide:
        """Record a specimen that cannot be processed, such as a broken slide, and sign it so."""
        store = self._store
        name = store.people.check_pin(reviewer, pin).name
        discard_unread_holders(store, checked_barcode(barcode))
        return store.slides.stored(reject(store, self._models.bundle, barcode, specimen, why, name))

    def live(self, barcode: str) -> LiveScan | None:
        """The slide's sweep, if it is running in the background."""
        scan = self._microscope.live
        return scan if scan and same_barcode(scan.barcode, barcode) else None

    def failure_of(self, barcode: str) -> str | None:
        """Why the slide's sweep in the background has stopped, if it failed."""
        scan = self._microscope.last_scan
        return scan.failure if scan and scan.barcode == barcode else None

    def is_being_scanned(self, barcode: str) -> bool:
        """By this program or any other."""
        return locks.is_being_scanned(self._store.folder, self._store.slides.id_of(barcode))

    def waiting(self, slide_id: int) -> int:
        """How many of its captured fields are still to be screened."""
        return self._store.waiting.count(slide_id)

    def is_finishing(self, slide_id: int) -> bool:
        """Whether it will be finished once they are."""
        return self._store.waiting.of(slide_id).ends_slide

    def unfinished(self, most: int, start: int = 0) -> list[StoredSlide]:
        """So many from the `start`. Finished slides that can still take retakes come last."""
        return list(self._store.slides.unfinished(most, start))

    def setup(self, slide_id: int) -> Setup:
        """As the slide was begun."""
        return self._store.slides.setup(slide_id)

    def usual_specimen(self) -> Specimen:
        """That of the latest slide, for a form to offer."""
        return self._store.slides.latest_specimen() or Specimen.CONVENTIONAL

    def pause(self, barcode: str) -> None:
        if scan := self.live(barcode):
            scan.sweep.pause()

    def resume(self, barcode: str, motorised: bool = False) -> None:
        """A sweep that was paused, or that was put aside, failed or lost power.

        It captures nothing until it recognises a field, or the slide is identified.
        """
        if scan := self.live(barcode):
            scan.sweep.resume()
            return
        self.start_sweep(barcode, motorised, resume=True)

    def identify(self, barcode: str, scanned: str) -> bool:
        """Whether the `scanned` barcode is the slide's. Its sweep then goes on, or else pauses."""
        if scan := self.live(barcode):
            return scan.sweep.identify(scanned)
        return same_barcode(barcode, scanned)

    def put_aside(self, barcode: str) -> None:
        """Free the camera, and leave the slide to be resumed."""
        if scan := self.live(barcode):
            scan.end(finish=False)

    def finish(self, barcode: str) -> Slide:
        """Say that there are no more frames. Saying it twice does no harm.

        A slide with fields that still wait is finished in the background, once they are screened.
        """
        slide_id = self._store.slides.id_of(barcode := checked_barcode(barcode))
        if live := self.live(barcode):
            live.end(finish=True)
            if live.failure:
                raise CallError(live.failure)
        elif self.waiting(slide_id) or self.is_finishing(slide_id):
            with self.catching_up.held_back(slide_id), Scan(self._store, slide_id) as scan:
                scan.queue.end_slide(True)
            self.catching_up.start()
        elif not self._store.slides.get(slide_id).finished:
            with (
                self.uploads.held_back(slide_id),
                self.catching_up.held_back(slide_id),
                entered(Scan(self._store, slide_id)) as scan,
            ):
                scan.finish()
                scan.queue.tidy()
        return self._store.slides.get(slide_id)

    def _bundle_for(self, request: ScanRequest) -> Bundle:
        resumed = self._store.slides.find(request.barcode) if request.resume else None
        return self._models.bundle_for(resumed)

    @contextmanager
    def _sweep(self, request: ScanRequest, screener: Screener, motorised: bool) -> Iterator[Sweep]:
        (rig := self._microscope.rig).probe()
        with ExitStack() as held:
            held.callback(self.catching_up.wake)
            held.enter_context(self._store.connected())
            plan = plan_scan(self._store, self._calibrating, request, rig.origin, with_camera=True)
            calibration = plan.calibration
            held.enter_context(locks.camera_lock(self._store.folder))
            stage = held.enter_context(self._stage.opened()) if motorised else None
            camera = rig.on_smear(plan.barcode, calibration.exposure if calibration else None)
            held.enter_context(opened(camera))
            if calibration and camera.free_running:  # The wrong camera must not use up the ID.
                if (shot := camera.grab()) is None:
                    raise CameraError(_("The camera gives no picture: check its cable."))
                FlatField(calibration).check_size(shot.pixels)
            frames = 0 if request.resume else SWEEP_FRAMES
            scan = plan.open(screener.bundle, frames)
            held.enter_context(self.catching_up.held_back(scan.slide_id))
            held.enter_context(entered(scan))
            yield Sweep(scan, camera, screener, resumed=request.resume, stage=stage)
