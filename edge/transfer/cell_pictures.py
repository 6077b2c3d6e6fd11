"""A stored cell's picture, as the pages and the reports show it."""

from contextlib import suppress

import numpy as np
from PIL import Image

from edge.base.errors import DamageError
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import jpeg_of
from edge.imaging.review_crops import FINEST_UM_PER_PX, WHOLE_CELL_UM
from edge.imaging.shown_crops import OUTSIDE_THE_FIELD, Patch, shown_crop
from edge.rules.marks import CellKey
from edge.store.records import StoredCell, StoredField
from edge.store.store import Store

# A cell with its neighbours, to compare it with.
SURROUNDINGS_UM = 180.0
# A picture from a coarser camera is enlarged to this, more smoothly than a browser would.
COARSEST_UM_PER_PX = 0.3
JPEG_QUALITY = 90


def cell_picture(store: Store, cell: CellKey, side_um: float = WHOLE_CELL_UM) -> bytes:
    """A JPEG, as sharp as the store has it."""
    return jpeg_of(np.asarray(cell_square(store, cell, side_um)), JPEG_QUALITY)


def cell_square(
    store: Store, cell: CellKey, side_um: float, um_per_px: float | None = None
) -> Image.Image:
    with store.snapshot():
        (found,) = store.frames.cells([cell])
        field, centre = store.frames.field(found.field_id), (found.cell.x, found.cell.y)
        picture, patches = _picture(store, field, found), _patches(store, field, found, side_um)
    scale = um_per_px or min(max(field.um_per_px, FINEST_UM_PER_PX), COARSEST_UM_PER_PX)
    return shown_crop(picture, patches, centre, round(side_um / scale), scale)


def _picture(store: Store, field: StoredField, found: StoredCell) -> FieldPicture:
    """If it is damaged, a cell that has a crop of its own is still shown, on grey."""
    try:
        return store.pictures.field(field.id)
    except DamageError:
        if found.missed:
            raise
    grey = jpeg_of(np.full((1, 1, 3), OUTSIDE_THE_FIELD, np.uint8), JPEG_QUALITY)
    return FieldPicture(field.width, field.height, 1, 1, field.um_per_px * field.width, grey)


def _patches(store: Store, field: StoredField, found: StoredCell, side_um: float) -> list[Patch]:
    """The crops that reach into the square, the nearest last. Only its own must be sound."""

    def apart_um(other: StoredCell) -> float:
        pixels = max(abs(other.cell.x - found.cell.x), abs(other.cell.y - found.cell.y))
        return pixels * field.um_per_px

    patches = []
    for other in sorted(field.cells, key=lambda each: (-apart_um(each), each.id == found.id)):
        if isinstance(other.id, int) and apart_um(other) < (side_um + WHOLE_CELL_UM) / 2:
            with suppress(*() if other.id == found.id else (DamageError,)):
                patches.append((other.cell.x, other.cell.y, store.pictures.crop(other.id)))
    return patches
