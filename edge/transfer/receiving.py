"""Taking in a parcel. Each slide comes in whole or not at all, and nothing is ever replaced."""

from dataclasses import replace
from typing import IO

from edge.base.errors import BundleError, CallError, DamageError, NoRoomError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH
from edge.rules.corrections import history_of
from edge.store.slide_record import ScanRecord, SlideCopy
from edge.store.store import Store
from edge.transfer.merging_corrections import has_mark, settle_barcodes, take_corrections
from edge.transfer.merging_reviews import part_that_fits, take_review
from edge.transfer.merging_scans import (
    add_slide,
    extend,
    is_further,
    is_same_scan,
    may_lack_planes,
    take_planes,
)
from edge.transfer.parcel import Parcel
from edge.transfer.receipts import Receipt, receipt_for, refusal
from edge.transfer.record_files import DAMAGE


def receive(store: Store, file: IO[bytes]) -> list[Receipt]:
    """Taking in the same parcel again changes nothing."""
    parcel, receipts = Parcel(file), []
    for number in range(parcel.slide_count):
        name = f"#{number + 1}"
        try:
            copy = parcel.slide(number)
            name = copy.record.barcode[:MAX_BARCODE_LENGTH]
            with store.transaction():
                receipt = _take(store, copy)
        except (CallError, BundleError, DamageError, NoRoomError) as error:
            receipt = refusal(name, error)
        except DAMAGE:
            receipt = Receipt(name, None, _("Refused as damaged: export it again."), True)
        receipts += [receipt] if receipt else []
    settle_barcodes(store)
    return receipts


def _take(store: Store, copy: SlideCopy) -> Receipt | None:
    """None for word of a correction to a slide that this store never had."""
    record, news, before = copy.record, [], None
    if record.frames and not record.scan:
        raise ValueError("it has frames and no scan")
    # Only the rig that has the glass may scan more of it.
    scan = record.scan and replace(record.scan, resumable=False)
    if known := store.slides.with_uid(record.uid):
        held = store.slides.stored(known)
        slide_id, before = known, store.reviews.standing(held)
        lacking = scan and held.received and may_lack_planes(store, known)
        if lacking and is_same_scan(store, known, record) and take_planes(store, known, copy):
            news.append(_("Focal planes were added."))
        if scan and held.received and is_further(store, known, record, scan):
            _extend(store, slide_id, copy, scan)
            news.append(_("More of its scan was added."))
    elif scan:
        _extend(store, slide_id := add_slide(store, record, scan), copy, scan)
        news.append(_("Added."))
    elif history_of(record.corrections).voided or not record.signoffs:
        return None
    else:
        raise CallError(_("These signatures are for a slide that is not in this store."))
    slide, warnings = store.slides.stored(slide_id), []
    if record.extent and record.extent.frames > slide.frame_count and slide.received:
        store.reviews.hear_of(slide, record.extent)
        record = part_that_fits(store, slide, record)
        warnings.append(_("The other store has more of its scan: have the slide itself sent."))
    news += take_corrections(store, slide_id, record)
    slide = store.slides.stored(slide_id)
    news += take_review(store, slide, record)
    signed = len(store.reviews.signoffs(slide_id)) > len(before.history if before else ())
    void = [_("It is void here, so that is no result.")] if signed and slide.history.voided else []
    renamed = slide.barcode != record.barcode and (not known or has_mark(slide))
    return receipt_for(store, slide, before, news, renamed, warnings + void)


def _extend(store: Store, slide_id: int, copy: SlideCopy, scan: ScanRecord) -> None:
    if not is_same_scan(store, slide_id, copy.record):
        raise ValueError("it is another scan")
    if extend(store, slide_id, copy, scan):
        raise ValueError("a picture is missing")
