"""Finding slides, looking at their cells, marking them and signing."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError, DamageError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.base.locks import is_being_scanned
from edge.base.names import checked_barcode
from edge.base.records import Frame, Slide
from edge.imaging.registration.positions import MapPlace, lay_out
from edge.rules.bethesda import Statement
from edge.rules.signoff import CellLabel, Evidence, Signoff, check_statement
from edge.store.records import StoredCell, StoredField, StoredFrame, StoredSlide
from edge.store.slide_record import SignoffRecord
from edge.store.store import Store
from edge.store.worklist import Page, Shelf
from edge.transfer.cell_pictures import cell_picture
from edge.transfer.summary import SlideSummary, summary_of

SlideKey = str | int
"""A slide's barcode, or its number in this store."""


class Review:
    """Cells and fields go by their numbers in this store. Whatever is damaged raises."""

    def __init__(self, store: Store) -> None:
        self._store = store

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
            states = self._store.frames.states(slide_id := self.id_of(slide))
            return self._store.frames.stored(slide_id, (n for n in states if states[n].open_gap))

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
        with self._store.snapshot():
            return self._store.reviews.ranking(self.stored(slide))

    def cells(self, cell_ids: Iterable[int]) -> list[StoredCell]:
        return self._store.frames.cells(cell_ids)

    def field_ids(self, slide: SlideKey) -> list[int]:
        return self._store.frames.field_ids(self.id_of(slide))

    def field(self, field_id: int) -> StoredField:
        return self._store.frames.field(field_id)

    def field_places(self, slide: SlideKey) -> dict[int, MapPlace]:
        """Where each field lies on the slide, as far as its overlaps and its source tell."""
        positions = self._store.frames.positions(self.id_of(slide))
        return dict(zip(positions, lay_out([*positions.values()]), strict=True))

    def cell_picture(self, cell_id: int) -> bytes:
        """A JPEG."""
        return cell_picture(self._store, cell_id)

    def field_picture(self, field_id: int) -> bytes:
        """A JPEG."""
        return self._store.pictures.field(field_id).jpeg

    def marks(self, slide: SlideKey) -> dict[int, str]:
        """Each marked cell's present label."""
        return self._store.reviews.marks(self.id_of(slide))

    def mark(self, cell_id: int, label: str | None, by: str | None = None) -> None:
        """Confirm or correct a cell's label, or with None take the mark back."""
        with self._store.transaction():
            field = self.field(self.cells([cell_id])[0].field_id)
            if self._store.slides.history(field.slide_id).voided:
                raise CallError(_("This slide is void: bring it back first."))
            if self.stored_frame(field).state.withdrawn:
                raise CallError(_("This cell's frame has been withdrawn, so it takes no mark."))
            self._store.reviews.mark(cell_id, label, by)

    def version(self, slide: SlideKey) -> str:
        """Changes whenever the slide, its corrections, its marks or its sign-offs do."""
        with self._store.snapshot():
            stored = self.stored(slide)
            signed = [signoff.uid for signoff in self._store.reviews.standing(stored).history]
            seen = (
                stored.uid,
                stored.slide,
                stored.history,
                sorted(self.marks(stored.id).items()),
                signed,
            )
        return hashlib.sha256(ascii(seen).encode()).hexdigest()

    def sign(
        self, slide: SlideKey, statement: Statement, reviewer: str, pin: str, version: str
    ) -> Signoff:
        """Sign the slide with its cells' present marks, amending whatever was signed before.

        `version` is what `version` gave when the reviewer was shown the slide.
        """
        store = self._store
        person, clock_trusted = store.people.check_pin(reviewer, pin), clock_is_trusted()
        with store.transaction():
            stored = self.stored(slide)
            if is_being_scanned(store.folder, stored.id):
                raise CallError(_("This slide is still being scanned: finish the scan first."))
            if stored.history.voided:
                raise CallError(_("This slide is void: bring it back first."))
            if version != self.version(stored.id):
                raise CallError(_("The slide changed while this form was open: look at it again."))
            marks, amended = self.marks(stored.id), store.reviews.standing(stored).current
            abnormal_cells = any(map(stored.is_abnormal, marks.values()))
            check_statement(statement, stored.needs_glass, abnormal_cells, bool(amended))
            cells = enumerate(store.frames.cells_as_found(stored.id))
            digest = store.reviews.evidence_digest(stored, stored.field_count)
            corrections = tuple(correction.uid for correction in stored.history.corrections)
            signoff = Signoff(
                uid=uuid.uuid4().hex,
                amends=tuple(earlier.uid for earlier in amended),
                reviewer=person.name,
                signed_at=timestamp(),
                clock_trusted=clock_trusted,
                statement=statement,
                evidence=Evidence(
                    stored.field_count,
                    stored.needs_glass,
                    digest,
                    corrections,
                    stored.slide.gap_count,
                ),
                labels=tuple(CellLabel(at, marks[cell]) for at, cell in cells if cell in marks),
            )
            store.reviews.add_signoff(stored, SignoffRecord(signoff, False, False))
        return signoff
