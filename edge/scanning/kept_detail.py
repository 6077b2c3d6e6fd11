"""Which parts of a screened frame are kept in full detail, and in which pictures."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from edge.base.records import Cell
from edge.imaging.field_pictures import FieldCompressor, FieldPicture
from edge.imaging.review_crops import (
    NO_CROP,
    REVIEW_CROP_UM,
    WHOLE_CELL_UM,
    ReviewCrop,
    review_crop,
)
from edge.imaging.views import WORKING_UM_PER_PX, Views
from edge.rules.gallery import (
    ROW_LENGTH,
    SCREEN_LENGTH,
    Candidate,
    is_cut,
    suspicion_of,
    tiles_of,
)
from edge.rules.outcome import SlideRule

# With some to spare, since a later field can merge tiles or replace their cells.
TOP_TILES = SCREEN_LENGTH + 2 * ROW_LENGTH
# A cell this near to one that is kept whole is all but whole in that one's picture.
SHARES_WITHIN_UM = 16
NUCLEUS_UM = 24.0
# Crops repeat the field and each other. Once they add up to this share of its area, one picture
# with the cells inlaid takes fewer bytes.
INLAID_ABOVE = 0.4
# Stored pictures are reduced by a whole number, so some just miss the working scale.
COARSE_UM_PER_PX = 1.2 * WORKING_UM_PER_PX


@dataclass(frozen=True)
class FrameCells:
    """A frame's cells, with its size in pixels."""

    cells: Sequence[Cell]
    width: int
    height: int
    um_per_px: float


class KeptDetail:
    """It follows a slide's frames, to know which cells may yet open its gallery."""

    def __init__(self, abnormal: Collection[str], rule: SlideRule) -> None:
        self._abnormal, self._rule = abnormal, rule
        self._top: list[tuple[bool, bool, float]] = []

    def add(self, frame: FrameCells) -> None:
        """Once it is stored."""
        ranks = (rank for rank, _at in self._tiles(frame))
        self._top = heapq.nlargest(TOP_TILES, [*self._top, *ranks])

    def whole(self, frame: FrameCells) -> list[int]:
        """Its flagged cells and those among the slide's top tiles so far, the gravest first."""
        tiles = list(self._tiles(frame))
        best = heapq.nlargest(TOP_TILES, [*self._top, *(rank for rank, _at in tiles)])
        # Among equals the gallery shows the earlier.
        beaten = self._top[-1:] if len(self._top) == TOP_TILES else []
        top = {at for rank, at in tiles if rank >= best[-1] and rank not in beaten}
        kept = (at for at, cell in enumerate(frame.cells) if cell.flagged or at in top)
        return sorted(kept, key=lambda at: self._candidate(frame, at).order)

    def _tiles(self, frame: FrameCells) -> Iterator[tuple[tuple[bool, bool, float], int]]:
        """The rank of each tile that the frame would have on its own, and the cell pictured."""
        if not any(self._may_lead(cell) for cell in frame.cells):
            return
        candidates = [self._candidate(frame, at) for at in range(len(frame.cells))]
        for at in (tile.cells[0] for tile in tiles_of(candidates)):
            cell = frame.cells[at]
            yield (cell.flagged, cell.flagged or not candidates[at].cut, cell.abnormality), at

    def _may_lead(self, cell: Cell) -> bool:
        return len(self._top) < TOP_TILES or (cell.flagged, True, cell.abnormality) > self._top[-1]

    def _candidate(self, frame: FrameCells, at: int) -> Candidate:
        cell = frame.cells[at]
        return Candidate(
            at,
            suspicion_of(cell, self._abnormal, self._rule),
            cell.abnormality,
            is_cut(cell, frame.width, frame.height, frame.um_per_px),
            part=0,
            at=complex(cell.x, cell.y) * frame.um_per_px,
        )


def kept_pictures(
    views: Views,
    cells: Sequence[Cell],
    whole: Sequence[int],
    crop_um: float,
    compressor: FieldCompressor,
    gap: bool = False,
) -> tuple[FieldPicture, tuple[ReviewCrop, ...]]:
    """The field's picture and each cell's crop.

    The `whole` cells keep all their detail. Others that the members judged keep it in the `crop_um`
    that the members saw, for `learn`. The rest need it only if the field's picture is coarse.
    """
    nucleus_um = min(max(NUCLEUS_UM, crop_um), REVIEW_CROP_UM)
    sides = [nucleus_um if cell.members else 0.0 for cell in cells]
    for at in whole:
        sides[at] = WHOLE_CELL_UM
    field_um2 = views.size_um.real * views.size_um.imag
    crowded = sum(side**2 for side in sides) > INLAID_ABOVE * field_um2
    if not gap and (crowded or views.picture_um_per_px == views.um_per_px):
        squares = [(c.x, c.y, side) for c, side in zip(cells, sides, strict=True) if side]
        if inlaid := compressor.inlay(views, squares):
            return inlaid, (NO_CROP,) * len(cells)
    picture = compressor.compress(views, gap)
    least_um = nucleus_um if gap or picture.um_per_px > COARSE_UM_PER_PX else 0.0
    for at in _sharing(cells, whole, views.um_per_px):
        sides[at] = REVIEW_CROP_UM
    return picture, tuple(
        review_crop(views.pixels, cell, views.um_per_px, side or least_um)
        for cell, side in zip(cells, sides, strict=True)
    )


def _sharing(cells: Sequence[Cell], whole: Sequence[int], um_per_px: float) -> Iterator[int]:
    """Those that lie within a graver cell's crop."""
    places = list[complex]()
    for at in whole:
        place = complex(cells[at].x, cells[at].y) * um_per_px
        if any(abs(place - other) <= SHARES_WITHIN_UM for other in places):
            yield at
        else:
            places.append(place)
