"""Finding the stored slides that a table names."""

from collections.abc import Iterable
from contextlib import suppress

from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.base.names import barcode_key
from edge.rules.written_ids import WrittenIds
from edge.store.store import Store


class TableSlides:
    """An ID that a slide has given up still leads to it, unless another slide has it now."""

    def __init__(self, store: Store, written: Iterable[str]) -> None:
        self._store = store
        self._ids = {barcode: slide_id for slide_id, barcode in store.slides.barcodes().items()}
        held, self._former = {*map(barcode_key, self._ids)}, dict[str, int]()
        for slide_id in store.corrections.corrected_slides():
            with suppress(DamageError):
                given_up = store.slides.history(slide_id).given_up
                self._former |= {b: slide_id for b in given_up if barcode_key(b) not in held}
        self._written = WrittenIds([*self._ids, *self._former], written)

    def find(self, text: str) -> int | None:
        if not text:
            raise CallError(_("It has a diagnosis, and no slide."))
        meant = self._written.meant_by(text)
        if len({self._ids.get(barcode) or self._former[barcode] for barcode in meant}) > 1:
            message = _(
                "The ID %(text)s could mean %(slides)s. Write the right one in full with an"
                " apostrophe in front, or enter its diagnosis on the slide's page."
            )
            raise CallError(message % {"text": text, "slides": _(" or ").join(meant)})
        if held := [self._ids[barcode] for barcode in meant if barcode in self._ids]:
            return held[0]
        if not meant:
            return None
        slide = self._store.slides.stored(self._former[meant[0]])
        if not slide.history.voided:
            message = _("Slide %(old)s has been renamed %(new)s: check which slide is meant.")
            raise CallError(message % {"old": meant[0], "new": slide.barcode})
        return slide.id
