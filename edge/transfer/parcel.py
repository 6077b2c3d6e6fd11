"""A parcel carries slides, or only their signatures, from one store to another.

It is a file of records (`record_files.py`): an `Index` named "parcel", then the slides from "0".
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.base.names import barcode_key
from edge.rules.corrections import history_of
from edge.store.copies import copy_of
from edge.store.slide_record import RECORD_VERSION, FrameRecord, SlideCopy, SlideRecord
from edge.store.store import Store
from edge.transfer import parcel_format_1
from edge.transfer.record_files import DAMAGE, MAX_BYTES_MB, RecordReader, RecordWriter

SUFFIX = ".parcel"
FORMAT = 2
INDEX = "parcel"
# The largest file that a FAT32 stick holds is 4,295 MB.
MAX_PARCEL_MB = 4000


@dataclass(frozen=True)
class Index:
    """Every release reads these three, and so can say that a parcel is from a later one."""

    format: int
    schema: int
    slides: int


def write_slides(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """All that a reviewer elsewhere needs. Accounts stay behind.

    Of a void slide there is only word that it is void. Word of any other slide that has given up
    one of these IDs goes first, or the other store could go on holding it under that ID.
    """
    former = _former_holders(store, slide_ids)
    with zipfile.ZipFile(file, "w") as archive:
        records = RecordWriter(archive)
        records.put(INDEX, Index(FORMAT, RECORD_VERSION, len(former) + len(slide_ids)))
        for number, record in enumerate(former):
            records.put(str(number), record)
        for number, slide_id in enumerate(slide_ids, len(former)):
            copy = copy_of(store, slide_id)
            copy = replace(copy, record=replace(copy.record, chosen=(), archived=None, kept=()))
            if history_of(copy.record.corrections).voided:
                copy = replace(copy, record=replace(copy.record, scan=None, frames=()))
            records.put_slide(str(number), copy.record, _frames(copy, file))


def _former_holders(store: Store, slide_ids: Sequence[int]) -> list[SlideRecord]:
    sent, found = {barcode_key(store.slides.get(n).barcode) for n in slide_ids}, []
    for slide_id in sorted({*store.corrections.corrected_slides()} - {*slide_ids}):
        with suppress(DamageError):
            slide = store.slides.stored(slide_id)
            if sent & {*map(barcode_key, slide.history.given_up)}:
                found.append(SlideRecord(slide.uid, slide.barcode, (), slide.history.corrections))
    return found


def _frames(copy: SlideCopy, file: IO[bytes]) -> Iterator[FrameRecord]:
    for frame in map(copy.frame, range(len(copy.record.frames))):
        if frame.field and frame.field.lost_pictures:
            raise DamageError(_("A stored picture is damaged: run `edge-screen verify`."))
        yield replace(frame, field=frame.field and replace(frame.field, footprint=None))
        if file.tell() > MAX_PARCEL_MB * 1e6:
            message = _("These slides exceed a parcel's %(most)d MB: send fewer at a time.")
            raise CallError(message % {"most": MAX_PARCEL_MB})


def _review_of(store: Store, slide_id: int) -> SlideRecord:
    slide, reviews = store.slides.stored(slide_id), store.reviews
    signoffs, marks = reviews.signoffs(slide_id), reviews.mark_records(slide_id)
    corrections, extent = slide.history.corrections, reviews.extent(slide)
    record = SlideRecord(slide.uid, slide.barcode, signoffs, corrections, marks, extent=extent)
    rereading, taught = store.second_reads.of_slide(slide_id), store.learned.taught_by(slide_id)
    return replace(record, diagnoses=slide.known.entries, rereading=rereading, taught=taught)


def write_signatures(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """For the way back: the store that scanned the slides has their pictures."""
    reviews = [_review_of(store, slide_id) for slide_id in slide_ids]
    signed = [
        r for r in reviews if r.signoffs or r.corrections or r.marks or r.diagnoses or r.rereading
    ]
    if not signed:
        raise CallError(_("None of these slides has been signed, marked or corrected."))
    with zipfile.ZipFile(file, "w") as archive:
        records = RecordWriter(archive)
        records.put(INDEX, Index(FORMAT, RECORD_VERSION, len(signed)))
        for number, record in enumerate(signed):
            records.put(str(number), record)


class Parcel:
    """One being read. It may be damaged, or no parcel at all."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.seek(0, io.SEEK_END) > (MAX_PARCEL_MB + MAX_BYTES_MB) * 1e6:
            raise CallError(_("A parcel is at most %(most)d MB.") % {"most": MAX_PARCEL_MB})
        try:
            self._records = RecordReader(file)
            index = self._records.get(Index, INDEX)
            if index.format > FORMAT or index.schema > RECORD_VERSION:
                raise CallError(_("This parcel is from a later edge-screen: update this one."))
            if (index.format, index.schema) not in ((1, 2), (FORMAT, RECORD_VERSION)):
                raise ValueError("no release wrote a parcel of its version")
            if not 0 <= index.slides < len(self._records):
                raise ValueError("its count of slides is wrong")
        except DAMAGE as error:
            message = _("This file is not a parcel, or was not copied whole: export it again.")
            raise CallError(message) from error
        self._format, self.slide_count = index.format, index.slides

    def slide(self, number: int) -> SlideCopy:
        """Raises one of `DAMAGE`, as does reading its frames."""
        if self._format == 1:
            return parcel_format_1.read_slide(self._records, str(number))
        return self._records.slide(str(number))
