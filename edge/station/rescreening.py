"""Screening stored slides again with another bundle, to judge it on the site's own slides."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.base.records import Outcome, Slide
from edge.capture.setup import Setup
from edge.rules.bethesda import Result
from edge.scanning.finite import scan_fields
from edge.scanning.scan import begin_scan
from edge.scanning.stored_fields import StoredFields
from edge.screening.screener import Screener
from edge.station.models import Models
from edge.store.records import StoredSlide
from edge.store.rescreens import Rescreen
from edge.store.store import Store, scratch_store
from edge.transfer.summary import summary_of


@dataclass(frozen=True)
class SideBySide:
    """A slide's `first` result and a `second`, with its signed or known `diagnosis` if any."""

    first: Slide
    second: Rescreen
    diagnosis: Result | None

    @property
    def abnormal(self) -> bool | None:
        return None if self.diagnosis is None else self.diagnosis is not Result.NILM

    @property
    def priorities(self) -> tuple[bool, bool]:
        first, second = (r.outcome is Outcome.PRIORITY_REVIEW for r in (self.first, self.second))
        return first, second


def _basis(slide: StoredSlide) -> str:
    held = slide.frame_count, slide.slide.finished, slide.history.material
    return hashlib.sha256(ascii(held).encode()).hexdigest()[:12]


class Rescreening:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    def diagnosed(self, on_damage: Callable[[DamageError], None]) -> list[int]:
        """The slides with pictures that have a signed or known diagnosis, oldest first."""
        found = []
        for slide_id in sorted({*self._store.slides.ids()} - self._store.archived.ids()):
            try:
                summary = summary_of(self._store, slide_id)
            except DamageError as error:
                on_damage(error)
                continue
            stored = summary.stored
            if summary.diagnosis and stored.fields_counted and not stored.history.voided:
                found.append(slide_id)
        return found

    def earlier(self, slide_id: int) -> list[Rescreen]:
        return self._store.rescreens.of_slide(slide_id)

    def screeners(self, folder: Path) -> list[Screener]:
        bundle = self._models.check(folder)
        return [Screener(bundle) for _ in range(self._models.threads)]

    def rescreen(self, slide_id: int, screeners: Sequence[Screener]) -> SideBySide:
        """What a bundle has already made of these very frames is not worked out again."""
        store, bundle = self._store, screeners[0].bundle
        with store.snapshot():
            store.archived.check_here(slide_id)
            summary = summary_of(store, slide_id)
            stored, fields = summary.stored, StoredFields(store, summary.stored)
            unread = store.slides.scan_record(slide_id).tally.unreadable
        if not len(fields):
            raise CallError(
                _("Slide %(slide)s has no picture to screen again.") % {"slide": stored.barcode}
            )
        for earlier in self.earlier(slide_id):
            if (earlier.bundle, earlier.basis) == (bundle.identity, _basis(stored)):
                return SideBySide(stored.slide, earlier, summary.diagnosis)
        setup = Setup(fields.um_per_px, specimen=stored.slide.specimen)
        with scratch_store() as scratch, begin_scan(scratch, "again", setup, bundle) as scan:
            scan_fields(scan, fields, screeners)
            for source in unread:
                scan.add_unreadable(source, "It was never read.")
            slide = scan.finish() if stored.slide.finished or stored.slide.complete else scan.slide
        second = Rescreen(
            *(bundle.identity, timestamp(), _basis(stored), slide.outcome, slide.score),
            *(slide.cell_count, slide.flagged_count, len(fields.coarse)),
        )
        store.rescreens.add(slide_id, second)
        return SideBySide(stored.slide, second, summary.diagnosis)
