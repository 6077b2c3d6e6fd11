"""A stored slide's gallery."""

import cmath
import math
from collections.abc import Iterator
from functools import lru_cache

from edge.bundle.manifest import slide_rule_in
from edge.imaging.registration.positions import lay_out
from edge.rules.gallery import (
    FARTHEST_UM,
    Candidate,
    Suspicion,
    Tile,
    by_kind,
    is_cut,
    suspicion_of,
    tiles_of,
)
from edge.store.database import Database, Part
from edge.store.frames import Frames
from edge.store.records import StoredSlide
from edge.store.slides import Slides

# Making one reads every cell of the slide, and each of a reviewer's pages needs it.
GALLERIES_KEPT = 4


class Galleries(Part):
    def __init__(self, database: Database, slides: Slides, frames: Frames) -> None:
        super().__init__(database)
        self._slides, self._frames = slides, frames
        self._kept = lru_cache(GALLERIES_KEPT)(self._made)

    def tiles(self, slide: StoredSlide) -> dict[Suspicion, list[Tile]]:
        """Of the cells that count, under each kind that has any. Do not change the lists."""
        version = slide.uid, slide.frame_count, slide.history.corrections
        return self._kept(slide.id, version)

    def _made(self, slide_id: int, _version: object) -> dict[Suspicion, list[Tile]]:
        with self._reading():
            return by_kind(tiles_of([*self._candidates(self._slides.stored(slide_id))]))

    def _candidates(self, slide: StoredSlide) -> Iterator[Candidate]:
        rule = slide_rule_in(self._slides.scan_record(slide.id).manifest)
        positions = self._frames.positions(slide.id)
        for field_id, place in zip(positions, lay_out([*positions.values()]), strict=True):
            field, corner = self._frames.field(field_id), complex(place.x_um, place.y_um)
            turn = cmath.rect(field.um_per_px, math.radians(place.degrees))
            for found in field.cells:
                if not isinstance(found.id, int) or found.dropped:
                    continue
                cell = found.cell
                cut = is_cut(cell, field.width, field.height, field.um_per_px)
                part, at = place.part, corner + turn * complex(cell.x, cell.y)
                if slide.field_size:
                    # One verdict is one tile, so a field's cells go to one place, far from others.
                    box = field.box_around(cell, slide.field_size)
                    cut, part, at = False, field_id, complex(*box[:2]) * FARTHEST_UM
                suspicion = suspicion_of(cell, slide.abnormal, rule)
                yield Candidate(found.id, suspicion, cell.abnormality, cut, part, at)
