"""Exporting results, and taking in parcels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.periods import Period
from edge.capture.files import PathName
from edge.imaging.scaling import known_scale
from edge.station.microscope import Microscope
from edge.station.review import Review, SlideKey
from edge.store import room
from edge.store.store import Store
from edge.store.worklist import Shelf
from edge.transfer import formats, report, sealed_parcels, training_cells
from edge.transfer.formats import FORMATS, Format, Part
from edge.transfer.parcel import MAX_PARCEL_MB
from edge.transfer.parcel_file import ParcelFile
from edge.transfer.receipts import Receipt, most_pressing_first
from edge.transfer.receiving import receive

PARCELS = ("slides", "signatures")
# A receiver keeps what these told it, until they tell it otherwise.
UPDATES = ("signatures", "fhir")


@dataclass(frozen=True)
class Export:
    """A file for each of its `parts`. So many `archived` slides are left out of a parcel."""

    parts: list[Part]
    archived: int


class Transfer:
    """A format is named as in `edge-screen export`. With no `slides`, all are exported.

    With a `period`, only those are that were scanned, marked, signed or corrected in it.
    """

    def __init__(self, store: Store, microscope: Microscope, review: Review) -> None:
        self._store, self._microscope, self._review = store, microscope, review

    def chosen(
        self,
        kind: str,
        slides: Sequence[SlideKey] = (),
        only: Shelf | None = None,
        period: Period | None = None,
    ) -> list[int]:
        """The slides that an export would hold. Drawn cells are exported only if asked for."""
        store, slides = self._store, [slides] if isinstance(slides, str) else slides
        with store.snapshot():
            named = list(dict.fromkeys(map(self._review.id_of, slides)))
            chosen = named or store.slides.ids()
            if only:
                shelf = set(store.worklist.slides_on(Shelf(only)))
                shelf |= self._unsettled() if only == Shelf.SIGNED and kind in UPDATES else set()
                chosen = [slide_id for slide_id in chosen if slide_id in shelf]
            if not named:
                voided = store.worklist.slides_on(Shelf.VOIDED) if kind in PARCELS else []
                chosen = sorted({*chosen, *voided})
            if period:
                worked_on = store.changes.worked_on(*period.timestamps)
                chosen = [slide_id for slide_id in chosen if slide_id in worked_on]
            return [n for n in chosen if named or self._is_wanted(kind, n, only)]

    def _unsettled(self) -> set[int]:
        """Those whose signature no longer stands. Whoever has the result must hear of that."""
        shelves = map(self._store.worklist.slides_on, (Shelf.AWAITING, Shelf.VOIDED))
        return {n for shelf in shelves for n in shelf if self._store.reviews.signoffs(n)}

    def _is_wanted(self, kind: str, slide_id: int, only: Shelf | None) -> bool:
        """Word of a void slide goes wherever the slide, or its result, may have gone before."""
        slide = self._store.slides.stored(slide_id)
        if slide.history.discarded or (kind == "cells" and slide.synthetic):
            return False
        # A health record holds an archive slide's real result, and awaits none from here.
        if kind == "fhir" and not only and self._review.summary(slide_id).reference:
            return False
        told = kind in PARCELS or only is Shelf.VOIDED or self._store.reviews.signoffs(slide_id)
        return not slide.history.voided or bool(told)

    def plan(
        self,
        kind: str,
        slides: Sequence[SlideKey] = (),
        only: Shelf | None = None,
        period: Period | None = None,
        most_mb: float = MAX_PARCEL_MB,
    ) -> Export:
        """Nothing is written yet. A named slide whose pictures are needed must be here."""
        store, format_ = self._store, _format(kind)
        if format_.sealed:
            store.keys.ring().require_current()
        with store.snapshot():
            chosen = self.chosen(kind, slides, only, period)
            away = store.archived.ids() & {*chosen} if kind == "slides" else set()
            away = {n for n in away if not store.slides.history(n).voided}
            for slide_id in away if slides else ():
                store.archived.check_here(slide_id)
            parts = formats.split(store, format_, [n for n in chosen if n not in away], most_mb)
        numbered = enumerate(parts, 1)
        return Export([Part(format_, ids, n, len(parts)) for n, ids in numbered], len(away))

    def export_part(self, part: Part, out: PathName) -> Path:
        """Replace the file `out`, or if it is a folder, add a file to it. Returns the file."""
        return part.export(self._store, Path(out))

    def write_part(self, part: Part, file: IO[bytes]) -> str:
        """To an open file. Returns the start of the name that suits it."""
        return part.write(self._store, file)

    def export(
        self,
        kind: str,
        out: PathName,
        slides: Sequence[SlideKey] = (),
        only: Shelf | None = None,
        period: Period | None = None,
    ) -> Path:
        """All in one file, as `export_part` does it. What is too large for that needs a `plan`."""
        with self._store.snapshot():
            return self.export_part(self._whole(kind, slides, only, period), out)

    def write(
        self, kind: str, file: IO[bytes], slides: Sequence[SlideKey] = (), only: Shelf | None = None
    ) -> str:
        """Export to an open file, and return the name that suits it."""
        with self._store.snapshot():
            return self.write_part(self._whole(kind, slides, only), file) + _format(kind).ending

    def _whole(
        self,
        kind: str,
        slides: Sequence[SlideKey],
        only: Shelf | None,
        period: Period | None = None,
    ) -> Part:
        return self.plan(kind, slides, only, period, most_mb=float("inf")).parts[0]

    def export_cell_folder(
        self,
        out: PathName,
        slides: Sequence[SlideKey] = (),
        only: Shelf | None = None,
        um_per_px: float = training_cells.UM_PER_PX,
        period: Period | None = None,
    ) -> None:
        """The signed cells in a new folder, as `edge-convert train` reads them."""
        with self._store.snapshot():
            chosen = self.chosen("cells", slides, only, period)
            training_cells.write_cell_folder(self._store, chosen, Path(out), known_scale(um_per_px))

    def report_on_paper(self, slide: SlideKey) -> report.Report:
        """As much of it as fits on one page."""
        with self._store.snapshot():
            return report.report_of(self._store, self._review.summary(slide), on_paper=True)

    def report_in_full(self, slide: SlideKey) -> report.Report:
        with self._store.snapshot():
            return report.report_of(self._store, self._review.summary(slide))

    def check_room_for_upload(self, size_bytes: int, copies: int) -> None:
        room.check_room_to_upload(self._store.folder, size_bytes, copies)

    def take_in(self, parcel: IO[bytes], unsealed: bool = False) -> list[Receipt]:
        """One that has no seal comes in only if a person has allowed it to be `unsealed`."""
        # A large slide can hold the store for longer than a scan will wait to store its field.
        if self._microscope.live:
            raise CallError(_("A scan is under way: finish it or put it aside first."))
        store, file = self._store, ParcelFile(parcel).as_io()
        with store.connected(), sealed_parcels.opened(store, file, unsealed) as (plain, doubt):
            receipts = most_pressing_first(receive(store, plain))
        return [replace(r, message=f"{r.message} {doubt}") for r in receipts] if doubt else receipts


def _format(kind: str) -> Format:
    if kind not in FORMATS:
        raise CallError(f"A format is one of {', '.join(FORMATS)}, not {kind}.")
    return FORMATS[kind]
