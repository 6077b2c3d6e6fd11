"""The picture of a cell that is kept for the reviewer, where its field's picture will not do."""

import io
from dataclasses import dataclass

from PIL import Image

from edge.base.records import Cell
from edge.imaging.crops import crop_nucleus
from edge.imaging.jpeg import jpeg_of, steps_to_keep, width_of
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale

# Wider than the members' crop, because a reader weighs the nucleus against its cytoplasm.
REVIEW_CROP_UM = 40.0
REVIEW_CROP_PX = 160
# A superficial cell is up to 70 µm across.
WHOLE_CELL_UM = 72.0
# A dry objective resolves about 0.4 µm, so finer pixels show no more.
FINEST_UM_PER_PX = 0.2
# Pixels that are a little finer are kept as they are: resizing would blur them, and save little.
FINEST_UNRESIZED_UM_PER_PX = 0.15


@dataclass(frozen=True)
class ReviewCrop:
    """A square centred on its cell. An empty `jpeg` was lost."""

    jpeg: bytes
    um_per_px: float

    @property
    def side_um(self) -> float:
        """0 for `NO_CROP`."""
        side = width_of(self.jpeg)
        return side * self.um_per_px if side > 1 else 0.0


def _one_pixel() -> bytes:
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "JPEG", optimize=True)
    return file.getvalue()


NO_CROP = ReviewCrop(_one_pixel(), FINEST_UM_PER_PX)
"""Of a cell that is shown from its field's picture."""


def sharp_um_per_px(um_per_px: float) -> float:
    """The scale at which all the detail of such a frame is kept."""
    return um_per_px if um_per_px >= FINEST_UNRESIZED_UM_PER_PX else FINEST_UM_PER_PX


def review_crop(
    pixels: Pixels, cell: Cell, um_per_px: float, side_um: float = REVIEW_CROP_UM
) -> ReviewCrop:
    if not side_um:
        return NO_CROP
    crop = crop_nucleus(pixels, cell.x, cell.y, side_um, um_per_px)
    kept = rescale(crop, um_per_px / sharp_um_per_px(um_per_px))
    return ReviewCrop(jpeg_of(kept, steps_to_keep(um_per_px)), len(crop) * um_per_px / len(kept))
