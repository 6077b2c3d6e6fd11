"""A cell's picture as a person should see it."""

import io
import sqlite3

from PIL import Image

from edge.store.chain import Kind
from edge.store.checks import check
from edge.store.gallery import crop_of, stored_cells

OUTSIDE_THE_FIELD = (205, 210, 214)
JPEG_QUALITY = 92


def shown_crop(db: sqlite3.Connection, cell_id: int) -> bytes:
    """A JPEG, grey wherever the crop reaches past the field's edge.

    The stored crop is mirrored there, as the models see it. A person would take the mirror image
    for a second nucleus.
    """
    jpeg, crop_um_per_px = crop_of(db, cell_id)
    (found,) = stored_cells(db, [cell_id])
    check(db, found.slide_id, Kind.SLIDE)
    width, height, um_per_px = db.execute(
        "SELECT source_width, source_height, slides.um_per_px FROM fields, slides"
        " WHERE frame_id = ? AND slides.id = ?",
        (found.field_id, found.slide_id),
    ).fetchone()
    x, y = found.cell.x, found.cell.y
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as crop:
        side, zoom = crop.width, um_per_px / crop_um_per_px
        left, top, right, bottom = (
            min(max(round(side / 2 + offset * zoom), 0), side)
            for offset in (-x, -y, width - x, height - y)
        )
        if (left, top, right, bottom) == (0, 0, side, side):
            return jpeg
        shown, content = Image.new("RGB", crop.size, OUTSIDE_THE_FIELD), io.BytesIO()
        shown.paste(crop.crop((left, top, right, bottom)), (left, top))
    shown.save(content, "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()
