"""Where a stored slide's fields, gaps and cells lie: what its gallery and its map start from."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.base.faults import FrameFault
from edge.base.recent import Recent
from edge.base.records import Status
from edge.bundle.manifest import slide_rule_in
from edge.imaging.registration.positions import FieldPosition, MapPlace, lay_out
from edge.rules.gallery import Suspicion, suspicion_of
from edge.rules.outcome import SlideRule
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.frame_cache import SLIDES_KEPT, FrameCache
from edge.store.frame_rows import cell_from, effect_from, frame_rows, position_from
from edge.store.records import StoredSlide
from edge.store.slides import Slides

KINDS = tuple(Suspicion)
# `kind` is a place in `KINDS`. As objects, a whole smear's cells would take a hundred megabytes.
CELL = np.dtype([("id", "i8"), ("x", "i8"), ("y", "i8"), ("abnormality", "f8"), ("kind", "u1")])


@dataclass(frozen=True, slots=True, eq=False)
class FieldOutline:
    """A frame that has a picture, in the pixels of its source. Its `cells` are of type `CELL`.

    It `replaces` the frames, counted from 0, of which it is a sharper retake.
    """

    screened: bool
    wrong_scale: bool
    width: int
    height: int
    position: FieldPosition
    cells: np.ndarray
    replaces: tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """Of all frames ever stored, by number and in order. Withdrawn ones are among them."""

    frame_ids: list[int]
    outlines: Mapping[int, FieldOutline]
    places: Mapping[int, MapPlace]


def _outline(
    db: sqlite3.Connection, slide: StoredSlide, rule: SlideRule, frame_id: int
) -> FieldOutline | None:
    row, rows, sizes = frame_rows(db, slide.id, frame_id)
    if not sizes:
        return None

    def kind(cell: sqlite3.Row) -> Suspicion:
        if not cell["flagged"]:  # Nearly all, so their votes are not even parsed.
            return Suspicion.UNFLAGGED
        return suspicion_of(cell_from(cell), slide.abnormal, rule)

    cells = [(c["id"], c["x"], c["y"], c["abnormality"], KINDS.index(kind(c))) for c in rows]
    effect = effect_from(row)
    return FieldOutline(
        screened=row["status"] == Status.SCREENED,
        wrong_scale=row["fault"] == FrameFault.WRONG_SCALE,
        width=sizes[0]["source_width"],
        height=sizes[0]["source_height"],
        position=position_from(db, row),
        cells=np.array(cells, CELL),
        replaces=tuple(each.frame for each in effect.replaces) if effect else (),
    )


class Layouts(Part):
    def __init__(self, database: Database, slides: Slides) -> None:
        super().__init__(database)
        self._slides, self._kept = slides, Recent[Layout](SLIDES_KEPT)
        self._outlines = FrameCache[FieldOutline | None](Kind.FRAME)

    def of(self, slide: StoredSlide) -> Layout:
        """Use it within the snapshot in which the slide was read."""
        return self._kept.made((slide.id, slide.uid, slide.frame_count), partial(self._made, slide))

    def _made(self, slide: StoredSlide) -> Layout:
        with self._reading() as db:
            rule = slide_rule_in(self._slides.scan_record(slide.id).manifest)
            frames = self._outlines.of(db, slide.id, partial(_outline, db, slide, rule))
        outlines = {n: outline for n, outline in frames.items() if outline}
        fields = {n: each.position for n, each in outlines.items() if each.screened}
        gaps = {n: each.position for n, each in outlines.items() if not each.screened}
        places = lay_out([*fields.values()], [*gaps.values()])
        return Layout([*frames], outlines, dict(zip([*fields, *gaps], places, strict=True)))
