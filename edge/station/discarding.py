"""A scan that never read a picture leaves no slide behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge.base import locks
from edge.base.errors import StoreError
from edge.rules.corrections import Change
from edge.scanning.scan import Scan
from edge.store.store import Store


def discard_if_unread(store: Store, slide_id: int) -> bool:
    """Free the ID of a slide of which no picture was read, unless it is signed or being scanned."""
    with store.transaction():
        slide = store.slides.stored(slide_id)
        if store.frames.any_read(slide_id) or slide.received or slide.history.voided:
            return False
        if store.waiting.count(slide_id):
            return False
        if store.reviews.signoffs(slide_id) or locks.is_being_scanned(store.folder, slide_id):
            return False
        store.corrections.record(
            slide_id, Change.DISCARD, before=slide.barcode, after=slide.barcode
        )
    return True


@contextmanager
def entered(scan: Scan) -> Iterator[Scan]:
    """However the block ends, its slide is discarded if nothing was read."""
    try:
        with scan:
            yield scan
    finally:
        with suppress(StoreError):
            discard_if_unread(scan.store, scan.slide_id)


def discard_unread_holders(store: Store, barcode: str) -> None:
    """Before a new slide is given the ID. A power cut, or a page that was left, leaves one."""
    for holder in store.slides.holders(barcode):
        discard_if_unread(store, holder)
