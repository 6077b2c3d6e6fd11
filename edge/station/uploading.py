"""A slide whose images arrive one by one, from any number of browsers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.records import Frame, Origin
from edge.scanning.scan import Scan
from edge.scanning.uploads import Upload, add_missing_upload, add_upload
from edge.station.calibrating import Calibrating
from edge.station.microscope import Microscope
from edge.station.models import Models
from edge.station.scan_requests import ScanOptions, ScanRequest, plan_scan
from edge.store.store import Store

# The scans of so many slides stay in memory between uploads, at some 5 MB each. Reading one from
# the store takes as long as it has frames.
SCANS_KEPT = 4


class Uploading:
    def __init__(
        self, store: Store, microscope: Microscope, models: Models, calibrating: Calibrating
    ) -> None:
        self._store, self._microscope = store, microscope
        self._models, self._calibrating = models, calibrating
        self._scans: dict[int, Scan] = {}
        # Held from naming an upload until it is stored, so that no two get the same name.
        self._in_hand = threading.Lock()

    def begin(self, barcode: str, **options: Unpack[ScanOptions]) -> int:
        """Returns the slide's number. `Scanning.finish` ends it."""
        request = ScanRequest(barcode, **options)
        with self._microscope.alone():
            plan = plan_scan(self._store, self._calibrating, request, Origin.FILES)
            return plan.open(self._models.screener.bundle, frames=1).slide_id

    def check_open(self, slide_id: int) -> None:
        """Raises unless the slide takes uploads."""
        if self._store.slides.get(slide_id).origin is not Origin.FILES:
            raise CallError(_("Images cannot be added to a slide that a camera scanned."))
        self._store.slides.check_resumable(slide_id)

    def add(self, slide_id: int, upload: Upload, path: Path) -> Frame:
        with self._scan(slide_id) as scan, self._microscope.alone():
            return add_upload(scan, upload, path, self._models.screener)

    def add_missing(self, slide_id: int, upload: Upload, why: str) -> Frame:
        """Needs neither rig nor models, whose being busy or broken may be why it is missing."""
        with self._scan(slide_id) as scan:
            return add_missing_upload(scan, upload, why)

    def unread(self, slide_id: int) -> tuple[str, ...]:
        """The sources that keep the slide incomplete."""
        return self._store.slides.scan_record(slide_id).tally.unreadable

    @contextmanager
    def held_back(self, slide_id: int) -> Iterator[None]:
        """Once any upload in hand is stored, and with the slide's scan out of memory."""
        with self._in_hand:
            self._scans.pop(slide_id, None)
            yield

    @contextmanager
    def _scan(self, slide_id: int) -> Iterator[Scan]:
        with self._in_hand:
            self.check_open(slide_id)
            scan = self._scans.pop(slide_id, None) or Scan(self._store, slide_id)
            self._scans = dict([*self._scans.items(), (slide_id, scan)][-SCANS_KEPT:])
            with scan:
                yield scan
