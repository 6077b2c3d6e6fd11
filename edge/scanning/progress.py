"""How far a scan has come: read from the store once, and then kept in step with it."""

from dataclasses import replace

from edge.base.errors import BundleError, DamageError
from edge.base.records import Status
from edge.bundle.manifest import parse_manifest
from edge.imaging.field_pictures import FieldCompressor
from edge.imaging.registration.footprint import Footprint
from edge.rules.outcome import Tally
from edge.scanning.slide_map import SlideMap
from edge.store.slide_record import FrameRecord
from edge.store.store import Store


class Progress:
    """`frames` has the keys of the stored frames by number, and `screened` the fields' digests.

    The `rule` and the `site` are those that the slide was begun with.
    """

    def __init__(self, store: Store, slide_id: int) -> None:
        self._store, self._slide_id = store, slide_id
        record = store.slides.scan_record(slide_id)
        rule = parse_manifest(record.manifest.encode()).slide_rule
        if rule is None:
            raise BundleError("This slide's bundle has no rule for judging slides.")
        self.rule, self.site = rule, store.learned.site(record.slide.learned)
        self.tally = replace(record.tally, finished=False)
        self.frames = store.frames.keys(slide_id)
        self.screened = {k.digest for k in self.frames.values() if k.status is Status.SCREENED}
        positions = store.frames.positions(slide_id)
        self._field_ids = list(positions)
        self.compressor = FieldCompressor(len(positions), store.pictures.field_bytes(slide_id))
        self.map = SlideMap(record.um_per_px, self._footprint)
        for field, position in enumerate(positions.values()):
            self.map.add(self._footprint(field), position)

    @property
    def last_id(self) -> int | None:
        return next(reversed(self.frames), None)

    def add(self, frame_id: int, record: FrameRecord, tally: Tally) -> None:
        """Once the frame is in the store."""
        self.frames[frame_id], self.tally = record.key, tally
        if record.field and record.field.footprint:
            self.screened.add(record.digest)
            self._field_ids.append(frame_id)
            self.map.add(record.field.footprint, record.field.position)

    def _footprint(self, field: int) -> Footprint:
        with self._store.snapshot():
            if footprint := self._store.pictures.footprint(self._field_ids[field]):
                return footprint
            self._store.slides.check_resumable(self._slide_id)  # Sealing drops the footprints.
        raise DamageError("This scan cannot find its fields again: run `edge-screen verify`.")
