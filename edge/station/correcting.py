"""Putting a mistake right: a slide's ID, its specimen type, its fields, or the whole slide."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from edge.base import locks
from edge.base.errors import CallError, PinNeededError
from edge.base.i18n import _
from edge.base.names import barcode_key, checked_barcode
from edge.base.records import Slide, Specimen
from edge.rules.corrections import Change, History, checked_reason
from edge.station.catching_up import require_none_waiting
from edge.station.microscope import Microscope
from edge.station.review import Review, SlideKey
from edge.station.scanning import Scanning
from edge.store.records import StoredSlide
from edge.store.store import Store
from edge.store.worklist import Shelf


@dataclass(frozen=True)
class Grounds:
    """Why, and by whom if that is known. A slide that has been signed needs a reviewer's `pin`."""

    reason: str
    by: str | None = None
    pin: str | None = None


class Correcting:
    """Each change is kept with its reason, and returns the slide as it then stands.

    A sweep of that slide in the background is put aside first.
    """

    def __init__(
        self, store: Store, microscope: Microscope, review: Review, scanning: Scanning
    ) -> None:
        self._scanning = scanning
        self._store, self._microscope, self._review = store, microscope, review

    def history(self, slide: SlideKey) -> History:
        return self._review.stored(slide).history

    def needs_pin(self, slide: SlideKey) -> bool:
        return bool(self._store.reviews.signoffs(self._review.id_of(slide)))

    def rename(self, slide: SlideKey, barcode: str, grounds: Grounds) -> Slide:
        barcode = checked_barcode(barcode)
        if barcode == (stored := self._review.stored(slide)).barcode:
            raise CallError(_("That is its ID already."))
        self._store.slides.check_unused(barcode, but=stored.id)  # Before any sweep is stopped.
        with self._correcting(stored.id, grounds) as (stored, record):
            self._store.slides.check_unused(barcode, but=stored.id)
            record(Change.RENAME, before=stored.barcode, after=barcode)
        return self._review.slide(stored.id)

    def void(self, slide: SlideKey, grounds: Grounds) -> Slide:
        """It leaves the worklist and frees its ID. Nothing of it is deleted."""
        with self._correcting(slide, grounds) as (stored, record):
            record(Change.VOID, before=stored.barcode, after=stored.barcode)
        return self._review.slide(stored.id)

    def unvoid(self, slide: SlideKey, grounds: Grounds, barcode: str | None = None) -> Slide:
        """Under the ID that it had, unless it is given another `barcode`."""
        with self._correcting(self.voided_id(slide), grounds, voided=True) as (stored, record):
            had = stored.history.barcode or stored.barcode
            barcode = checked_barcode(barcode or had)
            self._store.slides.check_unused(barcode, but=stored.id)
            record(Change.UNVOID, before=had, after=barcode)
        return self._review.slide(stored.id)

    def voided_id(self, slide: SlideKey) -> int:
        """By the ID that it is listed under, or the one that it had if no other void slide did."""
        if isinstance(slide, int):
            return slide
        key, voided = barcode_key(slide.strip()), self._store.worklist.slides_on(Shelf.VOIDED)
        found = [
            stored
            for stored in map(self._store.slides.stored, voided)
            if key in (barcode_key(stored.barcode), barcode_key(stored.history.barcode or ""))
        ]
        if not found:
            raise CallError(
                f"No void slide has the ID {slide}: `edge-screen list --voided` shows them."
            )
        if len(found) > 1:
            names = " or ".join(stored.barcode for stored in found)
            raise CallError(f"Several void slides had the ID {slide}: name {names}.")
        return found[0].id

    def set_specimen(self, slide: SlideKey, specimen: Specimen, grounds: Grounds) -> Slide:
        if specimen not in tuple(Specimen) or specimen == self._review.slide(slide).specimen:
            raise CallError(_("Choose the other kind of specimen."))
        with self._correcting(slide, grounds) as (stored, record):
            record(Change.SPECIMEN, before=str(stored.slide.specimen), after=str(specimen))
        return self._review.slide(stored.id)

    def withdraw(self, slide: SlideKey, frames: Iterable[int], grounds: Grounds) -> Slide:
        """The frames, counted from 0, count for nothing from now on. Their pictures are kept."""
        with self._correcting(slide, grounds) as (stored, record):
            require_none_waiting(self._store, stored.id)  # They may be of the wrong slide too.
            record(Change.WITHDRAW, frames=self._checked(stored, frames, withdrawn=False))
        return self._review.slide(stored.id)

    def reinstate(self, slide: SlideKey, frames: Iterable[int], grounds: Grounds) -> Slide:
        with self._correcting(slide, grounds) as (stored, record):
            record(Change.REINSTATE, frames=self._checked(stored, frames, withdrawn=True))
        return self._review.slide(stored.id)

    def _checked(
        self, slide: StoredSlide, frames: Iterable[int], withdrawn: bool
    ) -> tuple[int, ...]:
        chosen, count = set(frames), slide.frame_count
        if not chosen or not all(0 <= at < count for at in chosen):
            message = _("Choose some of the slide's frames, of which it has %(count)d.")
            raise CallError(message % {"count": count})
        if not (
            changed := sorted(at for at in chosen if (at in slide.history.withdrawn) == withdrawn)
        ):
            raise CallError(_("That would change nothing: it may have been done already."))
        return tuple(changed)

    @contextmanager
    def _correcting(
        self, slide: SlideKey, grounds: Grounds, voided: bool = False
    ) -> Iterator[tuple[StoredSlide, Callable[..., None]]]:
        store, slide_id = self._store, self._review.id_of(slide)
        reason, by = checked_reason(grounds.reason), grounds.by
        if grounds.pin is not None:
            by = store.people.check_pin(by or "", grounds.pin).name
        barcode = store.slides.get(slide_id).barcode
        if (live := self._microscope.live) and live.barcode == barcode:
            live.end(finish=False)

        def record(change: Change, **what: Any) -> None:
            if grounds.pin is None and self.needs_pin(slide_id):
                raise PinNeededError(
                    _("This slide has been signed, so a reviewer must give a PIN.")
                )
            store.corrections.record(slide_id, change, reason, by, **what)

        with (
            self._scanning.uploads.held_back(slide_id),
            self._scanning.catching_up.held_back(slide_id),
            locks.slide_lock(store.folder, slide_id, barcode),
            store.transaction(),
        ):
            stored = store.slides.stored(slide_id)
            if stored.history.discarded:
                raise CallError(
                    _("No picture was read, so the slide was not kept: start it again.")
                )
            if stored.history.voided and not voided:
                raise CallError(_("This slide is void: bring it back first."))
            if voided and not stored.history.voided:
                raise CallError(_("This slide is not void."))
            yield stored, record
