"""Finding slides, looking at their cells, marking them and signing."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from edge.base.errors import CallError, DamageError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.base.names import checked_barcode
from edge.base.records import Frame, Slide
from edge.imaging.registration.positions import MapPlace
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.rules.bethesda import Statement
from edge.rules.marks import CellKey, Spot
from edge.rules.signoff import Signoff
from edge.station import signing
from edge.station.gallery import Gallery
from edge.station.slide_maps import SlideMaps
from edge.store.records import StoredCell, StoredField, StoredFrame, StoredSlide
from edge.store.slide_record import FocalPlane
from edge.store.store import Store
from edge.store.worklist import Page, Shelf
from edge.transfer.cell_pictures import cell_picture, judged_picture
from edge.transfer.summary import SlideSummary, summary_of

SlideKey = str | int
"""A slide's barcode, or its number in this store."""
# A point this near to the middle of a nucleus lies on it, or on its rim.
ON_A_NUCLEUS_UM = 6


class Review:
    """Cells and fields go by their numbers in this store. Whatever is damaged raises."""

    def __init__(self, store: Store) -> None:
        self._store, self.maps = store, SlideMaps(store)

    def id_of(self, slide: SlideKey) -> int:
        return slide if isinstance(slide, int) else self._store.slides.id_of(checked_barcode(slide))

    def has(self, barcode: str) -> bool:
        return bool(self._store.slides.holders(barcode.strip()))

    def loss_warning(self) -> str | None:
        """To be shown beside any list of slides: the store may have lost its latest work."""
        return self._store.loss_warning()

    def slides(
        self, on_damage: Callable[[DamageError], None] | None = None, voided: bool = False
    ) -> list[Slide]:
        """Oldest first: the `voided` ones, or all the others.

        Given `on_damage`, a damaged slide is told to that and left out.
        """
        slides = []
        with self._store.snapshot():
            for slide_id in self._store.slides.ids():
                try:
                    slide, history = (
                        self._store.slides.get(slide_id),
                        self._store.slides.history(slide_id),
                    )
                    if history.voided == voided and not history.discarded:
                        slides.append(slide)
                except DamageError as error:
                    if on_damage is None:
                        raise
                    on_damage(error)
        return slides

    def worklist(self, shelf: Shelf = Shelf.AWAITING, page: int = 0) -> Page:
        return self._store.worklist.page(Shelf(shelf), page)

    def search(self, text: str, page: int = 0) -> Page:
        return self._store.worklist.search(text, page)

    def counts(self) -> dict[Shelf, int]:
        return self._store.worklist.counts()

    def slide(self, slide: SlideKey) -> Slide:
        return self._store.slides.get(self.id_of(slide))

    def stored(self, slide: SlideKey) -> StoredSlide:
        return self._store.slides.stored(self.id_of(slide))

    def summary(self, slide: SlideKey) -> SlideSummary:
        return summary_of(self._store, self.id_of(slide))

    def frames(self, slide: SlideKey) -> Iterator[Frame]:
        """In the order in which they were screened."""
        return self._store.frames.of_slide(self.id_of(slide))

    def stored_frames(
        self, slide: SlideKey, start: int = 0, most: int | None = None
    ) -> list[StoredFrame]:
        """So many of them from the `start`, each with what has become of it."""
        with self._store.snapshot():
            frame_ids = self._store.frames.ids(slide_id := self.id_of(slide))
            return self._store.frames.stored(slide_id, frame_ids[start:][:most])

    def frames_numbered(self, slide: SlideKey, frame_ids: Iterable[int]) -> list[StoredFrame]:
        return self._store.frames.stored(self.id_of(slide), frame_ids)

    def stored_frame(self, field: StoredField) -> StoredFrame:
        return self._store.frames.stored(field.slide_id, [field.id])[0]

    def frames_set_aside(self, slide: SlideKey, most: int) -> list[Frame]:
        """The latest that were not screened, and are neither open gaps nor withdrawn."""
        frames = self._store.frames
        with self._store.snapshot():
            others = {*frames.ids(slide_id := self.id_of(slide))} - {*frames.field_ids(slide_id)}
            states = frames.states(slide_id)
            others -= {n for n, state in states.items() if state.open_gap or state.withdrawn}
            return [frames.get(slide_id, n) for n in sorted(others, reverse=True)[:most]]

    def gaps_and_fields(self, slide: SlideKey) -> tuple[list[int], list[int]]:
        """The numbers of its open gaps, and of the other fields that still count."""
        frames = self._store.frames
        with self._store.snapshot():
            states = frames.states(slide_id := self.id_of(slide))
            gaps = [n for n, state in states.items() if state.open_gap]
            apart = {
                n
                for n, state in states.items()
                if state.open_gap
                or state.withdrawn
                or frames.get(slide_id, n).fault is FrameFault.WRONG_SCALE
            }
            return gaps, [n for n in frames.field_ids(slide_id) if n not in apart]

    def gaps(self, slide: SlideKey) -> list[StoredFrame]:
        """Those still open. Each has a picture, as a field has."""
        with self._store.snapshot():
            slide_id = self.id_of(slide)
            return self._store.frames.stored(slide_id, self._store.frames.open_gaps(slide_id))

    def sharing_pictures(self, slide: SlideKey) -> list[StoredSlide]:
        """The other slides that hold some of the very same pictures: one has the wrong ID."""
        others = []
        with self._store.snapshot():
            for other in self._store.frames.sharing_pictures(self.id_of(slide)):
                with suppress(DamageError):
                    others.append(self.stored(other))
        return [other for other in others if not other.history.voided]

    def ranking(self, slide: SlideKey) -> list[int]:
        """Its cells, most suspicious first."""
        return self._store.frames.ranking(self.id_of(slide))

    def gallery(self, slide: SlideKey) -> Gallery:
        return Gallery(self._store, self.stored(slide))

    def cell_at(
        self,
        field_id: int,
        x: int,
        y: int,
        reach_px: float = 0,
        marks: Collection[CellKey] | None = None,
    ) -> CellKey:
        """The nucleus nearest to a point of a field, or else the point itself as a missed cell.

        A blind reader's own `marks` take the place of the slide's.
        """
        with self._store.snapshot():
            field = self.field(field_id)
            marks = self.marks(field.slide_id) if marks is None else marks
            spots = [cell for cell in marks if isinstance(cell, Spot) and cell.frame == field_id]
            apart = {
                each.id: math.hypot(each.cell.x - x, each.cell.y - y)
                for each in (*field.cells, *self.cells(spots))
                if each.id in marks or not each.dropped
            }
            reach_px = max(reach_px, ON_A_NUCLEUS_UM / field.um_per_px)
            near = [cell for cell in apart if apart[cell] <= reach_px]
            return min(near, key=apart.__getitem__, default=Spot(field_id, x, y))

    def cells(self, cell_ids: Iterable[CellKey]) -> list[StoredCell]:
        return self._store.frames.cells(cell_ids)

    def field_ids(self, slide: SlideKey) -> list[int]:
        return self._store.frames.field_ids(self.id_of(slide))

    def field(self, field_id: int) -> StoredField:
        return self._store.frames.field(field_id)

    def field_places(self, slide: SlideKey) -> dict[int, MapPlace]:
        """Where each field lies on the slide, as far as its overlaps and its source tell."""
        with self._store.snapshot():
            layout = self._store.layouts.of(self.stored(slide))
        return {n: layout.places[n] for n, field in layout.outlines.items() if field.screened}

    def cell_picture(self, cell_id: CellKey, side_um: float = WHOLE_CELL_UM) -> bytes:
        """A JPEG."""
        return cell_picture(self._store, cell_id, side_um)

    def judged_picture(self, cell_id: CellKey) -> bytes:
        """A JPEG of what the members judged it by: itself, or its whole field."""
        return judged_picture(self._store, cell_id)

    def focal_planes(self, cell_id: CellKey) -> tuple[FocalPlane, ...]:
        """The lowest first. Only a motorised scan takes them, of its most suspicious cells."""
        return () if isinstance(cell_id, Spot) else self._store.focal_planes.of_cell(cell_id)

    def field_picture(self, field_id: int) -> bytes:
        """A JPEG."""
        return self._store.pictures.field(field_id).jpeg

    def marks(self, slide: SlideKey) -> dict[CellKey, str]:
        """Each marked cell's present label."""
        return self._store.reviews.marks(self.id_of(slide))

    def mark(self, cell_id: CellKey, label: str | None, by: str | None = None) -> None:
        """Confirm or correct a cell's label, or with None take the mark back."""
        with self._store.transaction():
            self.check_markable(cell_id)
            self._store.reviews.mark(cell_id, label, by)

    def check_markable(self, cell_id: CellKey) -> None:
        field = self.field(self.cells([cell_id])[0].field_id)
        if self._store.slides.history(field.slide_id).voided:
            raise CallError(_("This slide is void: bring it back first."))
        if self.stored_frame(field).state.withdrawn:
            raise CallError(_("This cell's frame has been withdrawn, so it takes no mark."))

    def contesting(self, slide: SlideKey) -> dict[CellKey, str]:
        """The cells that are marked graver than its signed result, unknown to the signer."""
        with self._store.snapshot():
            stored, reviews = self.stored(slide), self._store.reviews
            return reviews.contesting(stored, reviews.standing(stored).current)

    def version(self, slide: SlideKey) -> str:
        """Changes whenever the slide, its corrections, marks, sign-offs, reads or diagnosis do."""
        with self._store.snapshot():
            return signing.version_of(self._store, self.stored(slide))

    def sign(
        self,
        slide: SlideKey,
        statement: Statement,
        reviewer: str,
        pin: str,
        version: str,
        shown: Collection[str] = (),
        despite_marks: bool = False,
    ) -> Signoff:
        """Sign the slide with its cells' present marks, amending whatever was signed before.

        `version` is what `version` gave when the reviewer was shown the slide, and `shown` has
        the token of each of its gallery's `screens` that they saw. A result that is milder than a
        mark is signed only `despite_marks`.
        """
        person = self._store.people.check_pin(reviewer, pin)
        viewing = signing.Viewing(version, shown, despite_marks)
        return signing.sign(self._store, self.id_of(slide), statement, person.name, viewing)
