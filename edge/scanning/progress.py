"""How far a scan has come: read from the store once, and then kept in step with it."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from edge.base.errors import DamageError
from edge.base.faults import FrameFault
from edge.base.records import Status
from edge.bundle.manifest import slide_rule_in
from edge.imaging.field_pictures import FieldCompressor
from edge.imaging.registration.footprint import Footprint
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.views import Views
from edge.rules.tally import Effect, Tally
from edge.scanning.kept_detail import FrameCells, KeptDetail
from edge.scanning.slide_map import SlideMap
from edge.store.records import StoredField
from edge.store.slide_record import FrameKey, FrameRecord
from edge.store.store import Store


class Progress:
    """`frames` has the stored frames' keys by number, and `fields` the screened ones' places among
    them. `screened` has their digests, even if withdrawn: adding such a picture again is the same
    mistake again.

    The `rule` and the `site` are those that the slide was begun with.
    """

    def __init__(self, store: Store, slide_id: int) -> None:
        self._store, self._slide_id = store, slide_id
        record = store.slides.scan_record(slide_id)
        self.folder, self.um_per_px, self.last_run = store.folder, record.um_per_px, 0
        self.rule, self.site = (
            slide_rule_in(record.manifest),
            store.learned.site(record.slide.learned),
        )
        self.history = store.slides.history(slide_id)
        self.ledger = store.corrections.ledger(slide_id)
        self.ledger.tally = replace(record.tally, finished=False)
        self.compressor = FieldCompressor(*store.pictures.field_sizes(slide_id))
        self.detail = KeptDetail(store.slides.stored(slide_id).abnormal, self.rule)
        self.frames: dict[int, FrameKey] = {}
        self.frame_ids: list[int] = []
        self.fields: list[int] = []
        # Not a method: in a cycle, the map's megabytes would outlive the scan until a collection.
        self.footprint = partial(_footprint, store, slide_id, self.frame_ids, self.fields)
        self.map = SlideMap(record.um_per_px, self.footprint)
        self.screened: set[bytes | None] = set()
        self.faults: dict[int, FrameFault] = {}
        for frame_id in store.frames.ids(slide_id):
            self.add(frame_id, store.frames.record(slide_id, frame_id, pictures=False))

    @property
    def tally(self) -> Tally:
        return self.ledger.tally

    def is_current(self) -> bool:
        """Whether nobody else has added a frame or a correction since."""
        store, last = self._store, self.frame_ids[-1] if self.frame_ids else None
        same_frames = last == store.frames.last_id(self._slide_id)
        return same_frames and self.history == store.slides.history(self._slide_id)

    def add(self, frame_id: int, record: FrameRecord) -> None:
        """Once the frame is in the store and in the ledger."""
        at, field = len(self.frames), record.field
        self.frames[frame_id] = record.key
        self.frame_ids.append(frame_id)
        if record.frame.fault:
            self.faults[at] = record.frame.fault
        if field and field.position.tracked:
            self.last_run = max(self.last_run, field.position.tracked.run)
        if field is None or record.frame.status is not Status.SCREENED:
            return
        self.fields.append(at)
        self.screened.add(record.digest)
        footprint = field.footprint or self.footprint(len(self.fields) - 1)
        if self.ledger.state(at).withdrawn:
            self.map.add(footprint, field.position, withdrawn=True)
            return
        if record.frame.fault is None:
            size = field.picture.source_width, field.picture.source_height
            self.detail.add(FrameCells(record.frame.cells, *size, self.um_per_px))
        for replaced in (record.effect or Effect()).replaces:
            self._forget(self.fields.index(replaced.frame), replaced.cells)
        self.map.add(footprint, field.position)
        self._forget_those_left_to_withdrawn(field.position)

    def places(self) -> Iterator[tuple[int, Footprint | None, FieldPosition, complex]]:
        """Each field with its footprint, and each open gap with none, and their sizes in µm."""
        fields = {at: field for field, at in enumerate(self.fields)}
        for at in sorted({*fields, *self.ledger.open_gaps}):
            record = self._store.frames.record(self._slide_id, self.frame_ids[at], pictures=False)
            if kept := record.field:
                size = complex(kept.picture.source_width, kept.picture.source_height)
                footprint = self.footprint(fields[at]) if at in fields else None
                yield at, footprint, kept.position, size * self.um_per_px

    def is_sound_field(self, at: int) -> bool:
        return at not in self.faults and not self.ledger.state(at).withdrawn

    def stored_field(self, field: int) -> StoredField:
        return self._store.frames.field(self.frame_ids[self.fields[field]])

    def dropped_from(self, field: int) -> tuple[int, ...]:
        return self.ledger.state(self.fields[field]).dropped

    def kept_views(self, at: int) -> Views:
        """Of the picture that was kept of a frame."""
        picture = self._store.pictures.field(self.frame_ids[at])
        pixels = np.asarray(Image.open(io.BytesIO(picture.jpeg), formats=["JPEG"]))
        return Views(pixels, picture.um_per_px)

    def _forget_those_left_to_withdrawn(self, position: FieldPosition) -> None:
        """A cell that a withdrawn field had counted must count when it is next seen."""
        for overlap in position.overlaps:
            if self.ledger.state(self.fields[overlap.field]).withdrawn:
                cells = range(len(self.stored_field(overlap.field).cells))
                self._forget(overlap.field, cells, only_in=len(self.fields) - 1)

    def _forget(self, field: int, cells: Iterable[int], only_in: int | None = None) -> None:
        stored = self.stored_field(field).cells
        nuclei = np.array([(stored[n].cell.x, stored[n].cell.y) for n in cells]).reshape(-1, 2)
        self.map.forget(field, nuclei, only_in)


def _footprint(
    store: Store, slide_id: int, frame_ids: list[int], fields: list[int], field: int
) -> Footprint:
    with store.snapshot():
        if footprint := store.pictures.footprint(frame_ids[fields[field]]):
            return footprint
        store.slides.check_resumable(slide_id)  # Sealing drops the footprints.
    raise DamageError("This scan cannot find its fields again: run `edge-screen verify`.")
