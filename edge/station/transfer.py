"""Exporting results, taking in parcels, and backing up, checking and restoring the data folder."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.capture.files import PathName
from edge.imaging.scaling import known_scale
from edge.station.microscope import Microscope
from edge.station.review import Review, SlideKey
from edge.store import room
from edge.store.audit import Audit
from edge.store.store import Store
from edge.store.worklist import Shelf
from edge.transfer import formats, report, training_cells
from edge.transfer.backup.reading import check_is_backup
from edge.transfer.backup.restoring import Step, restore
from edge.transfer.backup.verifying import verify_backup, verify_data
from edge.transfer.backup.writing import WrittenBackup, write_backup
from edge.transfer.formats import FORMATS, Format
from edge.transfer.receipts import Receipt, most_pressing_first
from edge.transfer.receiving import receive

PARCELS = ("slides", "signatures")
# A receiver keeps what these told it, until they tell it otherwise.
UPDATES = ("signatures", "fhir")


class Transfer:
    """A format is named as in `edge-screen export`. With no `slides`, all are exported."""

    def __init__(self, store: Store, microscope: Microscope, review: Review) -> None:
        self._store, self._microscope, self._review = store, microscope, review

    def chosen(
        self, kind: str, slides: Sequence[SlideKey] = (), only: Shelf | None = None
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
                chosen = [n for n in sorted({*chosen, *voided}) if self._is_wanted(kind, n, only)]
        return chosen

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

    def export(
        self, kind: str, out: PathName, slides: Sequence[SlideKey] = (), only: Shelf | None = None
    ) -> Path:
        """Replace the file `out`, or if it is a folder, add a file to it. Returns the file."""
        with self._store.snapshot():
            chosen = self.chosen(kind, slides, only)
            return formats.export(self._store, _format(kind), chosen, Path(out))

    def write(
        self, kind: str, file: IO[bytes], slides: Sequence[SlideKey] = (), only: Shelf | None = None
    ) -> str:
        """Export to an open file, and return the name that suits it."""
        with self._store.snapshot():
            chosen = self.chosen(kind, slides, only)
            _format(kind).write(self._store, chosen, file)
            return formats.file_name(self._store, _format(kind), chosen)

    def export_cell_folder(
        self,
        out: PathName,
        slides: Sequence[SlideKey] = (),
        only: Shelf | None = None,
        um_per_px: float = training_cells.UM_PER_PX,
    ) -> None:
        """The signed cells in a new folder, as `edge-convert train` reads them."""
        with self._store.snapshot():
            chosen = self.chosen("cells", slides, only)
            training_cells.write_cell_folder(self._store, chosen, Path(out), known_scale(um_per_px))

    def report_on_paper(self, slide: SlideKey) -> report.Report:
        """As much of it as fits on one page."""
        with self._store.snapshot():
            return report.report_of(self._store, self._review.summary(slide), on_paper=True)

    def check_room_for_upload(self, size_bytes: int, copies: int) -> None:
        room.check_room_to_upload(self._store.folder, size_bytes, copies)

    def take_in(self, parcel: IO[bytes]) -> list[Receipt]:
        """A large slide can hold the store for longer than a scan will wait to store its field."""
        if self._microscope.live:
            raise CallError(_("A scan is under way: finish it or put it aside first."))
        with self._store.connected():
            return most_pressing_first(receive(self._store, parcel))

    def back_up(self, out: PathName) -> WrittenBackup:
        return write_backup(self._store, Path(out))

    def check_restorable(self, backup: PathName) -> None:
        check_is_backup(Path(backup))
        if Path(backup).resolve() == self._store.folder.resolve():
            raise CallError(f"{backup} is the data folder itself: name a backup.")

    def restore(
        self,
        backup: PathName,
        same_rig: bool = False,
        on_step: Callable[[Step], None] | None = None,
    ) -> list[Step]:
        """`on_step` gets each step as soon as it is durable."""
        self.check_restorable(backup)
        steps = []
        with closing(restore(self._store, Path(backup), same_rig)) as taken:
            for step in taken:
                steps.append(step)
                if on_step:
                    on_step(step)
        return steps

    def verify(self, backup: PathName | None = None) -> Audit:
        """That backup, or the data folder."""
        return verify_data(self._store) if backup is None else verify_backup(Path(backup))

    def accept_loss(self) -> None:
        """Stop warning that the store has lost its latest work."""
        self._store.accept_loss()


def _format(kind: str) -> Format:
    if kind not in FORMATS:
        raise CallError(f"A format is one of {', '.join(FORMATS)}, not {kind}.")
    return FORMATS[kind]
