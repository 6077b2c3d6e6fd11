"""A stored slide's gallery."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from edge.base.recent import Recent
from edge.base.records import Cell
from edge.imaging.cuts import field_of
from edge.rules.gallery import (
    FARTHEST_UM,
    Candidate,
    Suspicion,
    Tile,
    by_kind,
    is_cut,
    tiles_of,
)
from edge.store.database import Database, Part
from edge.store.frames import Frames
from edge.store.layouts import KINDS, Layouts
from edge.store.records import StoredSlide

# Making one goes through every cell of the slide, and each of a reviewer's pages needs it.
# This is two whole smears, in about 25 MB.
TILES_KEPT = 160_000


def _size(kinds: dict[Suspicion, list[Tile]]) -> int:
    return 100 + sum(map(len, kinds.values()))


class Galleries(Part):
    def __init__(self, database: Database, frames: Frames, layouts: Layouts) -> None:
        super().__init__(database)
        self._frames, self._layouts = frames, layouts
        self._kept = Recent[dict[Suspicion, list[Tile]]](TILES_KEPT, _size)

    def tiles(self, slide: StoredSlide) -> dict[Suspicion, list[Tile]]:
        """Of the cells that count, under each kind that has any. Do not change the lists."""
        version = slide.id, slide.uid, slide.frame_count, slide.history.corrections
        return self._kept.made(version, partial(self._made, slide))

    def _made(self, slide: StoredSlide) -> dict[Suspicion, list[Tile]]:
        with self._reading():
            return by_kind(tiles_of([*self._candidates(slide)]))

    def _candidates(self, slide: StoredSlide) -> Iterator[Candidate]:
        layout, states = self._layouts.of(slide), self._frames.states(slide.id)
        scale, size = slide.um_per_px, slide.field_size
        for field_id, field in layout.outlines.items():
            dropped = states[field_id].dropped if field_id in states else ()
            part, move = layout.places[field_id].part, layout.places[field_id].move
            boxes = size.boxes(field.width, field.height, scale) if size else None
            for number, (cell_id, x, y, abnormality, kind) in enumerate(field.cells.tolist()):
                if number in dropped:
                    continue
                cut = is_cut(Cell("", 0.0, False, {}, None, x, y), field.width, field.height, scale)
                at = move.apply(complex(x, y) * scale)
                if boxes is not None:
                    # One verdict is one tile, so a field's cells go to one place, far from others.
                    left, top, *_size = boxes[field_of(boxes, np.array([(x, y)]))[0]].tolist()
                    cut, part, at = False, field_id, complex(left, top) * FARTHEST_UM
                yield Candidate(cell_id, KINDS[kind], abnormality, cut, part, at)
