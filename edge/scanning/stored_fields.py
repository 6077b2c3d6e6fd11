"""A stored slide as a source of fields, to be screened once more."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from edge.capture.source import SourceField
from edge.imaging.pixels import Pixels
from edge.imaging.review_crops import FINEST_UM_PER_PX
from edge.imaging.shown_crops import restored_field
from edge.scanning.kept_detail import COARSE_UM_PER_PX
from edge.store.records import StoredField, StoredSlide
from edge.store.store import Store


class StoredFields:
    """Its fields and gaps, but for those withdrawn. `coarse` names some of those read so far."""

    def __init__(self, store: Store, slide: StoredSlide) -> None:
        self._store, self.um_per_px = store, max(slide.um_per_px, FINEST_UM_PER_PX)
        frames = store.frames.stored(slide.id, store.frames.ids(slide.id))
        self._ids = [each.id for each in frames if each.has_picture and not each.state.withdrawn]
        self.coarse: set[int] = set()

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[SourceField]:
        for number in self._ids:
            field = self._store.frames.field(number)
            pixels = field.width * field.height * (field.um_per_px / self.um_per_px) ** 2
            kept = self._store.frames.record(field.slide_id, number, pictures=False).field
            at = kept.position.tracked if kept else None
            read, tile = partial(self._read, field), at if at and at.exact else None
            yield SourceField(field.source, read, pixels / 1e6, tracked=tile)

    def _read(self, field: StoredField) -> Pixels:
        store = self._store
        with store.snapshot():
            picture = store.pictures.field(field.id)
            patches = [
                (each.cell.x, each.cell.y, store.pictures.crop(each.id))
                for each in field.cells
                if isinstance(each.id, int)
            ]
        if picture.um_per_px > max(COARSE_UM_PER_PX, 1.01 * field.um_per_px):
            self.coarse.add(field.id)
        zoom = field.um_per_px / self.um_per_px
        return np.asarray(restored_field(picture, patches, zoom, self.um_per_px))
