"""A stored slide as a typed record, for parcels and backups."""

from dataclasses import replace

from edge.store.slide_record import SlideCopy, SlideRecord
from edge.store.store import Store


def copy_of(store: Store, slide_id: int) -> SlideCopy:
    """All that the store has of it. Use it within one of the store's snapshots."""
    slide, keys = store.slides.stored(slide_id), store.frames.keys(slide_id)
    shared = store.reviews.numbers(slide_id).shared
    record = SlideRecord(
        uid=slide.uid,
        barcode=slide.barcode,
        signoffs=store.reviews.signoffs(slide_id),
        corrections=slide.history.corrections,
        marks=store.reviews.mark_records(slide_id),
        scan=store.slides.scan_record(slide_id),
        frames=tuple(keys.values()),
        chosen=store.chosen_files.listed(slide_id),
        diagnoses=slide.known.entries,
        rereading=store.second_reads.of_slide(slide_id),
        taught=store.learned.taught_by(slide_id),
        rig=store.rigs.of_received(slide_id) if slide.received else store.rigs.own(),
        archived=slide.archived,
        kept=tuple(
            replace(each, cell=shared(each.cell)) for each in store.archived.kept_pictures(slide_id)
        ),
    )
    frame_ids = list(keys)
    return SlideCopy(record, lambda at: store.frames.record(slide_id, frame_ids[at]))
