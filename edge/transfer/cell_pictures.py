"""A stored cell's picture, as the pages and the reports show it."""

import numpy as np
from PIL import Image

from edge.imaging.jpeg import Steps, jpeg_of, picture_in
from edge.imaging.review_crops import FINEST_UM_PER_PX, WHOLE_CELL_UM
from edge.imaging.shown_crops import Patch, shown_crop
from edge.rules.marks import CellKey
from edge.store.records import StoredCell, StoredField
from edge.store.slide_record import KeptPicture
from edge.store.store import Store

# A cell with its neighbours, to compare it with.
SURROUNDINGS_UM = 180.0
# A picture from a coarser camera is enlarged to this, more smoothly than a browser would.
COARSEST_UM_PER_PX = 0.3
FIELD_PX = 640
# It adds less to what the stored picture has lost than quality 90 would, in as many bytes.
JPEG_QUALITY = Steps(4.4, 3.4, 0.1)


def cell_picture(store: Store, cell: CellKey, side_um: float = WHOLE_CELL_UM) -> bytes:
    """A JPEG, as sharp as the store has it."""
    if side_um == WHOLE_CELL_UM and (kept := store.archived.kept_picture(cell)):
        return kept.jpeg
    return jpeg_of(np.asarray(cell_square(store, cell, side_um)), JPEG_QUALITY)


def picture_to_keep(store: Store, cell: CellKey) -> KeptPicture:
    """What `cell_picture` is to go on giving once the cell's slide is archived."""
    square = cell_square(store, cell, WHOLE_CELL_UM)
    return KeptPicture(
        cell, WHOLE_CELL_UM / square.width, jpeg_of(np.asarray(square), JPEG_QUALITY)
    )


def judged_picture(store: Store, cell: CellKey) -> bytes:
    """A square JPEG of the cell, or of its field where the members judged whole fields."""
    with store.snapshot():
        (found,) = store.frames.cells([cell])
        size = store.slides.stored(found.slide_id).field_size
        if size is None:
            return cell_picture(store, cell)
        field, picture = store.frames.field(found.field_id), store.pictures.field(found.field_id)
    left, top, width, height = field.box_around(found.cell, size)
    zoom, middle = FIELD_PX / max(width, height), (left + width // 2, top + height // 2)
    whole = field.width, field.height
    shown = shown_crop(whole, picture, (), middle, FIELD_PX, zoom, field.um_per_px / zoom)
    return jpeg_of(np.asarray(shown), JPEG_QUALITY)


def cell_square(
    store: Store, cell: CellKey, side_um: float, um_per_px: float | None = None
) -> Image.Image:
    if side_um <= WHOLE_CELL_UM and (kept := store.archived.kept_picture(cell)):
        square, side_px = picture_in(kept.jpeg), round(side_um / (um_per_px or kept.um_per_px))
        rim = max(0, square.width - side_um / kept.um_per_px) / 2
        middle = rim, rim, square.width - rim, square.height - rim
        return square.resize((side_px, side_px), Image.Resampling.LANCZOS, middle)
    with store.snapshot():
        (found,) = store.frames.cells([cell])
        field, centre = store.frames.field(found.field_id), (found.cell.x, found.cell.y)
        patches = _patches(store, [found])
        whole = any(crop.side_um > side_um - field.um_per_px for *_at, crop in patches)
        picture = None if whole else store.pictures.field(field.id)
        if not whole:
            patches[:0] = _patches(store, _neighbours(field, found, side_um))
    scale = um_per_px or min(max(field.um_per_px, FINEST_UM_PER_PX), COARSEST_UM_PER_PX)
    size, side_px = (field.width, field.height), round(side_um / scale)
    return shown_crop(size, picture, patches, centre, side_px, field.um_per_px / scale, scale)


def _neighbours(field: StoredField, found: StoredCell, side_um: float) -> list[StoredCell]:
    """Those whose crops may reach into the square, the nearest last."""

    def apart_um(other: StoredCell) -> float:
        pixels = max(abs(other.cell.x - found.cell.x), abs(other.cell.y - found.cell.y))
        return pixels * field.um_per_px

    reach_um = (side_um + WHOLE_CELL_UM) / 2
    near = (each for each in field.cells if each.id != found.id and apart_um(each) < reach_um)
    return sorted(near, key=apart_um, reverse=True)


def _patches(store: Store, cells: list[StoredCell]) -> list[Patch]:
    return [
        (each.cell.x, each.cell.y, store.pictures.crop(each.id))
        for each in cells
        if isinstance(each.id, int)
    ]
