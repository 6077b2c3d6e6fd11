"""Bringing in corrections that were made elsewhere."""

from contextlib import suppress

from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.rules.wording import correction_text
from edge.store.records import StoredSlide
from edge.store.slide_record import SlideRecord
from edge.store.store import Store


def take_corrections(store: Store, slide_id: int, record: SlideRecord) -> list[str]:
    """Within the caller's transaction. Returns a sentence for each that was new here."""
    held, frames = store.slides.history(slide_id).corrections, len(store.frames.ids(slide_id))
    if any(at >= frames for correction in record.corrections for at in correction.frames):
        raise CallError(_("It was corrected on frames that this store does not have."))
    store.corrections.add(slide_id, *record.corrections)
    return [correction_text(each) for each in record.corrections if each not in held]


def has_mark(slide: StoredSlide) -> bool:
    """Whether it was given an ID that another slide here has."""
    return not slide.history.voided and slide.history.barcode not in (None, slide.barcode)


def settle_barcodes(store: Store) -> None:
    """After all the slides have come in: one may have given up the ID that another was given."""
    for slide_id in store.corrections.corrected_slides():
        with suppress(DamageError):
            if has_mark(store.slides.stored(slide_id)):
                store.corrections.settle_barcode(slide_id)
