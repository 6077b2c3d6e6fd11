"""Whether the live view lies on a stored field, though the two differ in scale and sharpness."""

import cmath
import math
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from edge.imaging.lit_part import LitPart
from edge.imaging.pixels import Plane
from edge.imaging.registration.move import MAX_TURN_DEGREES, MIN_TURN_LANDMARKS, Move, as_places
from edge.imaging.registration.positions import in_texture, overlap_of
from edge.imaging.registration.texture import (
    BLOCK_PX,
    TEXTURE_UM_PER_PX,
    Texture,
    agreeing_blocks,
    best_nearby,
    texture_of,
)
from edge.imaging.scaling import SCALE_TOLERANCE, shrink
from edge.imaging.views import TEXTURE_RIM_PX, WORKING_UM_PER_PX, Views
from edge.scanning.field_map import MIN_IDENTIFYING_BLOCKS, MIN_UNSHIFTED_SHARE

# An overlap is fitted in patches of about a cell's size, and no more than so many each way. Each is
# looked for as far off as a turn of three degrees takes a field's corner.
PATCH_PX, MAX_PATCHES, PATCH_REACH_PX = 40, 6, 9
# A patch that is in its place correlates above this, and lies within so many pixels of the fit.
MIN_PATCH_CORRELATION, MAX_PATCH_ERROR_PX = 0.6, 1.5
# Pictures whose pixels differ in size by less than this show the same detail.
DETAIL_STEP_UM = 0.5


def detail_um(um_per_px: float) -> float:
    """The size of the finest detail that a texture has of such a picture, as one of a few steps."""
    return max(TEXTURE_UM_PER_PX, round(um_per_px / DETAIL_STEP_UM) * DETAIL_STEP_UM)


class Textures:
    """A picture's texture, always at 1 µm a pixel, and as a coarser picture would give it too."""

    def __init__(self, grey: Plane, um_per_px: float, lit_part: LitPart | None = None) -> None:
        self.grey, self.um_per_px, self.lit_part = grey, um_per_px, lit_part
        self.size_um = complex(*grey.shape[::-1]) * um_per_px
        self.detail_um = detail_um(um_per_px)
        self._made: dict[float, Texture] = {}

    @classmethod
    def of(cls, views: Views) -> Self:
        textures = cls(views.grey, max(views.um_per_px, WORKING_UM_PER_PX), views.lit_part)
        if views.um_per_px <= TEXTURE_UM_PER_PX:
            textures._made[TEXTURE_UM_PER_PX] = views.texture
        return textures

    def at(self, detail_um: float) -> Texture:
        detail_um = max(detail_um, self.detail_um)
        if detail_um not in self._made:
            self._made[detail_um] = self._texture(max(detail_um, self.um_per_px))
        return self._made[detail_um]

    def _texture(self, um_per_px: float) -> Texture:
        grey = shrink(self.grey, self.um_per_px / um_per_px)
        if (zoom := um_per_px / TEXTURE_UM_PER_PX) > 1:
            grey = np.asarray(cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_CUBIC))
        texture = texture_of(grey, TEXTURE_UM_PER_PX)
        if self.lit_part:
            rim = np.ones((2 * TEXTURE_RIM_PX + 1,) * 2, np.uint8)
            texture[cv2.erode(self.lit_part.mask(texture.shape).view(np.uint8), rim) == 0] = 0
        return texture


@dataclass(frozen=True)
class Match:
    """`move` is in µm, from the view's corner to the field's, and so many `blocks` bear it out.

    It `identifies` the slide if no other slide could agree so well.
    """

    move: Move
    blocks: int
    identifies: bool


def in_um(move: Move) -> Move:
    """From a move between two textures. Its turn keeps any difference of scale."""
    return Move(overlap_of(0, move, TEXTURE_UM_PER_PX).move.shift, move.turn)


def match(view: Textures, field: Textures, about: Move, reach_um: float = 0) -> Match | None:
    """How the view lies on the field, if that is within reach of a move in µm."""
    new, old = view.at(field.detail_um), field.at(view.detail_um)
    move = in_texture(about, TEXTURE_UM_PER_PX)
    if reach_um:
        if not (best := best_nearby(new, old, move, math.ceil(reach_um / TEXTURE_UM_PER_PX))):
            return None
        move = best[0]
    move = _fitted(new, old, move)
    if not (blocks := agreeing_blocks(new, old, move, bool(view.lit_part or field.lit_part))):
        return None
    least: float = MIN_IDENTIFYING_BLOCKS
    if abs(move.shift) < BLOCK_PX:  # Dust on the camera agrees here, whatever the slide.
        least = max(least, MIN_UNSHIFTED_SHARE * min(new.size, old.size) / BLOCK_PX**2)
    return Match(in_um(move), blocks, blocks >= least)


def agrees_at(view: Textures, field: Textures, move: Move, at: complex) -> bool:
    """Whether the two show the same around a place of the view, or both show nothing there."""
    new, old = view.at(field.detail_um), field.at(view.detail_um)
    corner = at / TEXTURE_UM_PER_PX - PATCH_PX * (0.5 + 0.5j)
    left, top = max(0, round(corner.real)), max(0, round(corner.imag))
    found = _patch(new, old, in_texture(move, TEXTURE_UM_PER_PX), left, top, 2)
    return found is None or found[1] >= MIN_PATCH_CORRELATION


def _patch(
    new: Texture, old: Texture, move: Move, left: int, top: int, reach_px: int
) -> tuple[Move, float] | None:
    patch = new[top : top + PATCH_PX, left : left + PATCH_PX]
    return best_nearby(patch, old, Move(complex(left, top)).then(move), reach_px)


def _starts(span: slice) -> list[int]:
    count = min(MAX_PATCHES, (span.stop - span.start) // PATCH_PX)
    return [round(at) for at in np.linspace(span.start, span.stop - PATCH_PX, count).tolist()]


def _fitted(new: Texture, old: Texture, move: Move) -> Move:
    """With the turn of a slide that is put back, and the scale of another calibration."""
    rows, columns = move.shared(new.shape, old.shape)
    middle, pairs = (PATCH_PX - 1) * (0.5 + 0.5j), []
    for top, left in product(_starts(rows), _starts(columns)):
        found = _patch(new, old, move, left, top, PATCH_REACH_PX)
        if found and found[1] >= MIN_PATCH_CORRELATION:
            pairs.append((complex(left, top) + middle, found[0].apply(middle)))
    if len(pairs) < MIN_TURN_LANDMARKS:
        return move
    here, there = (np.column_stack([side.real, side.imag]) for side in np.array(pairs).T)
    fit, inliers = cv2.estimateAffinePartial2D(
        here, there, method=cv2.RANSAC, ransacReprojThreshold=MAX_PATCH_ERROR_PX
    )
    if np.count_nonzero(inliers) < MIN_TURN_LANDMARKS:
        return move
    turn, _, shift = as_places(fit.T).tolist()
    turned = abs(math.degrees(cmath.phase(turn / move.turn))) > MAX_TURN_DEGREES
    return move if turned or abs(abs(turn) - 1) > SCALE_TOLERANCE else Move(shift, turn)
