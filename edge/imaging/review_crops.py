"""The picture of each cell that is kept for the reviewer."""

from dataclasses import dataclass

from edge.base.records import Cell
from edge.imaging.crops import crop_nucleus
from edge.imaging.jpeg import jpeg_of
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale

# Wider than the members' crop, because a reader weighs the nucleus against its cytoplasm.
REVIEW_CROP_UM = 40.0
REVIEW_CROP_PX = 160
# A crop that is a little larger is kept as it is: resizing would blur it, and save little room.
MAX_UNRESIZED_PX = 200
# A superficial cell is up to 70 µm across.
WHOLE_CELL_UM = 72.0
# A dry objective resolves about 0.4 µm, so finer pixels show no more.
FINEST_UM_PER_PX = 0.2
JPEG_QUALITY = 85


@dataclass(frozen=True)
class ReviewCrop:
    jpeg: bytes
    um_per_px: float


def review_crop(pixels: Pixels, cell: Cell, um_per_px: float) -> ReviewCrop:
    crop = crop_nucleus(pixels, cell.x, cell.y, REVIEW_CROP_UM, um_per_px)
    side = len(crop) if REVIEW_CROP_PX <= len(crop) <= MAX_UNRESIZED_PX else REVIEW_CROP_PX
    jpeg = jpeg_of(rescale(crop, side / len(crop)), JPEG_QUALITY)
    return ReviewCrop(jpeg, len(crop) * um_per_px / side)


def whole_cell_crop(pixels: Pixels, cell: Cell, um_per_px: float) -> ReviewCrop:
    crop = crop_nucleus(pixels, cell.x, cell.y, WHOLE_CELL_UM, um_per_px)
    kept = rescale(crop, min(1, um_per_px / FINEST_UM_PER_PX))
    return ReviewCrop(jpeg_of(kept, JPEG_QUALITY), len(crop) * um_per_px / len(kept))
