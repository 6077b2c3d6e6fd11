"""Merging a backup's slides into the store. Each comes in whole or not at all, and only adds."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

from edge.base import locks
from edge.base.errors import BundleError, CallError, DamageError, NoRoomError, NotStoredError
from edge.base.i18n import _
from edge.base.records import Status
from edge.imaging.review_crops import ReviewCrop
from edge.store.slide_record import FrameRecord, ScanRecord, SlideCopy, Whereabouts
from edge.store.store import Store
from edge.transfer.backup.reading import UNREADABLE, Backup, lost_pictures_of
from edge.transfer.backup.recalling import bring_back
from edge.transfer.backup.verifying import lacks_pictures
from edge.transfer.merging_corrections import has_mark, settle_barcodes, take_corrections
from edge.transfer.merging_reviews import take_review
from edge.transfer.merging_scans import (
    add_slide,
    extend,
    is_further,
    is_same_scan,
    may_lack_planes,
    take_planes,
)
from edge.transfer.needed_room import check_room_for
from edge.transfer.receipts import Receipt, receipt_for, refusal
from edge.transfer.record_checks import checked_frame
from edge.transfer.record_files import DAMAGE
from edge.transfer.steps import Progress, unwatched


def restore_slides(
    store: Store, backup: Backup, same_rig: bool, progress: Progress = unwatched
) -> Iterator[Receipt]:
    """Each receipt comes once its slide is durable. Restoring again changes nothing."""
    slides = backup.slides()
    for at, (number, barcode) in enumerate(slides.items()):
        progress(at / len(slides))
        try:
            copy = backup.slide(number)
            barcode, known = copy.record.barcode, store.slides.with_uid(copy.record.uid)
            news = []
            if backup.is_archive and known and store.archived.whereabouts(known):
                bring_back(store, known, copy)
                news.append(_("Its pictures are back."))
            with store.transaction():
                receipt = _restore(store, copy, same_rig, news)
            for doubt in backup.doubts(number):
                receipt = replace(
                    receipt, message=f"{receipt.message} {doubt}", needs_attention=True
                )
        except (DamageError, NotStoredError, *DAMAGE):
            receipt = refusal(barcode, _why_unfit(backup, number))
        except (CallError, BundleError, NoRoomError) as error:
            receipt = refusal(barcode, error)
        yield receipt
    settle_barcodes(store)


def _why_unfit(backup: Backup, number: int) -> str:
    try:
        lost_pictures_of(backup.slide(number))
    except (NotStoredError, *UNREADABLE):
        return _("It is damaged in the backup: restore another one as well.")
    return _("It does not fit what this store has of it: run `edge-screen verify`.")


def _restore(store: Store, copy: SlideCopy, same_rig: bool, news: list[str]) -> Receipt:
    record, scan = copy.record, copy.record.scan
    if scan is None:
        raise ValueError("it has no scan")
    before = None
    if known := store.slides.with_uid(record.uid):
        before = store.reviews.standing(store.slides.stored(known))
        slide_id, (caught_up, lost) = known, _catch_up(store, known, copy, scan)
        news += caught_up
    elif record.archived:
        slide_id, lost = add_slide(store, record, scan), 0
        _add_as_archived(store, slide_id, copy, scan, record.archived)
        news = [_("Added. Its pictures stay in archive %(disk)s.") % {"disk": record.archived.disk}]
    else:
        slide_id = add_slide(store, record, scan)
        news, lost = [_("Added.")], extend(store, slide_id, copy, scan)
    if len(store.frames.ids(slide_id)) == len(record.frames):  # An older list may be out of date.
        held = set(store.chosen_files.listed(slide_id))
        store.chosen_files.add(slide_id, [each for each in record.chosen if each not in held])
    if same_rig and not scan.received:
        store.slides.count_as_own(slide_id)
    news += take_corrections(store, slide_id, record)
    slide = store.slides.stored(slide_id)
    news += take_review(store, slide, record, from_backup=True)
    lacking = lacks_pictures(lost) + " " + _("Restore another one as well.")
    renamed = slide.barcode != record.barcode and (not known or has_mark(slide))
    receipt = receipt_for(store, slide, before, news, renamed, [lacking] if lost else [])
    return replace(receipt, lost_pictures=lost)


def _add_as_archived(
    store: Store, slide_id: int, copy: SlideCopy, scan: ScanRecord, where: Whereabouts
) -> None:
    """The backup may have its pictures, but years of them would not fit on the rig."""

    def bare(at: int) -> FrameRecord:
        if not (field := (frame := copy.frame(at)).field):
            return frame
        picture, crops = (
            replace(field.picture, jpeg=b""),
            (ReviewCrop(b"", 0.0),) * len(field.crops),
        )
        return replace(frame, field=replace(field, picture=picture, crops=crops, stacks=()))

    extend(store, slide_id, replace(copy, frame=bare), scan)
    local = store.reviews.numbers(slide_id).local
    store.archived.note(slide_id, where, [replace(k, cell=local(k.cell)) for k in copy.record.kept])
    store.archived.free(slide_id)


def _catch_up(
    store: Store, slide_id: int, copy: SlideCopy, scan: ScanRecord
) -> tuple[list[str], int]:
    """What was done, and how many pictures the new frames lack."""
    if not is_same_scan(store, slide_id, copy.record):
        raise CallError(
            _(
                "Its scan went on differently here and in the backup: restore that into an empty"
                " data folder to read both."
            )
        )
    mended = 0 if store.archived.whereabouts(slide_id) else _mend_pictures(store, slide_id, copy)
    news = [_("Damaged pictures replaced: %(count)d.") % {"count": mended}] if mended else []
    if may_lack_planes(store, slide_id) and take_planes(store, slide_id, copy):
        news.append(_("Focal planes were added."))
    if not is_further(store, slide_id, copy.record, scan):
        return news, 0
    ours = store.slides.stored(slide_id)
    with (
        locks.slide_lock(store.folder, slide_id, ours.barcode) if ours.resumable else nullcontext()
    ):
        return [*news, _("More of its scan was added.")], extend(store, slide_id, copy, scan)


def _mend_pictures(store: Store, slide_id: int, copy: SlideCopy) -> int:
    resumable, mended = store.slides.scan_record(slide_id).resumable, 0
    for at, frame_id in enumerate(store.frames.ids(slide_id)[: len(copy.record.frames)]):
        record = store.frames.record(slide_id, frame_id)
        ours, placed = record.field, resumable and record.frame.status is Status.SCREENED
        damaged = ours and (ours.lost_pictures or (placed and not ours.footprint))
        if damaged and (theirs := checked_frame(copy, at, fields_before=at).field):
            check_room_for(store, [replace(record, field=theirs)])
            mended += store.pictures.mend(slide_id, frame_id, theirs)
            mended += store.focal_planes.take(slide_id, frame_id, theirs.stacks)
    return mended
