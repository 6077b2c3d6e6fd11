"""A stored cell's picture, as the pages and the reports show it."""

from edge.imaging.shown_crops import shown_crop
from edge.store.store import Store


def cell_picture(store: Store, cell_id: int) -> bytes:
    with store.snapshot():
        crop, (found,) = store.pictures.crop(cell_id), store.frames.cells([cell_id])
        field, x, y = store.frames.field(found.field_id), found.cell.x, found.cell.y
    edges_px = (-x, -y, field.width - x, field.height - y)
    return shown_crop(crop, tuple(edge * field.um_per_px for edge in edges_px))
