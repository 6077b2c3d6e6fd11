"""Bringing a slide's scan in from a parcel or a backup, within the caller's transaction."""

from dataclasses import replace

from edge.base.names import checked_barcode, marked
from edge.base.records import Status
from edge.store.slide_record import ScanRecord, SlideCopy, SlideRecord
from edge.store.store import Store
from edge.transfer.needed_room import check_room_for
from edge.transfer.record_checks import check_scan, checked_frame


def add_slide(store: Store, record: SlideRecord, scan: ScanRecord) -> int:
    """With none of its frames yet. Two rigs may each have an S1: the second gets a mark."""
    check_scan(record.uid, scan)
    barcode = checked_barcode(record.barcode)
    if store.slides.holders(barcode):
        barcode = marked(barcode, record.uid[:6])
    slide = replace(scan.slide, barcode=barcode)
    return store.slides.add(record.uid, replace(scan, slide=slide, received=True))


def is_same_scan(store: Store, slide_id: int, record: SlideRecord) -> bool:
    """Whether the two have the same frames as far as both go."""
    held = store.frames.keys(slide_id).values()
    return all(ours == theirs for ours, theirs in zip(held, record.frames, strict=False))


def is_further(store: Store, slide_id: int, record: SlideRecord, scan: ScanRecord) -> bool:
    """Whether the record has more frames than the store, or has finished with the same."""
    theirs = len(record.frames), scan.tally.finished
    return theirs > (len(store.frames.ids(slide_id)), store.slides.get(slide_id).finished)


def may_lack_planes(store: Store, slide_id: int) -> bool:
    """Whether its scan could still go on when this store last heard of it."""
    tally = store.slides.scan_record(slide_id).tally
    return not tally.finished or tally.may_need_retakes or not store.slides.get(slide_id).complete


def take_planes(store: Store, slide_id: int, copy: SlideCopy) -> int:
    """A scan takes focal planes last, of frames that the store may have. Returns how many came."""
    taken = 0
    for at, frame_id in enumerate(store.frames.ids(slide_id)[: len(copy.record.frames)]):
        if (field := copy.frame(at).field) and field.stacks:
            check_room_for(store, [checked_frame(copy, at, fields_before=at)])
            taken += store.focal_planes.take(slide_id, frame_id, field.stacks)
    return taken


def extend(store: Store, slide_id: int, copy: SlideCopy, scan: ScanRecord) -> int:
    """Add the frames that the store lacks, and the slide as it stands with them.

    Returns how many of their pictures the copy had lost.
    """
    fields, lost = len(store.frames.field_ids(slide_id)), 0
    can_go_on = scan.resumable and store.slides.scan_record(slide_id).resumable
    lacking = range(len(store.frames.ids(slide_id)), len(copy.record.frames))
    check_room_for(store, map(copy.frame, lacking))
    for at in lacking:
        frame = checked_frame(copy, at, fields)
        store.frames.add(slide_id, frame)
        fields += frame.frame.status is Status.SCREENED
        if frame.field:
            lost += frame.field.lost_pictures
            can_go_on &= bool(frame.field.footprint) or frame.frame.status is not Status.SCREENED
    store.slides.update(slide_id, scan.slide, scan.tally)
    if not can_go_on:
        store.slides.seal(slide_id)
    store.corrections.settle(slide_id)
    return lost
