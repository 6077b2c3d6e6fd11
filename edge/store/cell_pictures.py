"""A cell's picture as a person should see it."""

import io
import sqlite3

from PIL import Image

from edge.store.gallery import crop_of, stored_cells, stored_field

OUTSIDE_THE_FIELD = (205, 210, 214)
JPEG_QUALITY = 92


def shown_crop(db: sqlite3.Connection, cell_id: int) -> bytes:
    """A JPEG, grey wherever the crop reaches past the field's edge.

    The stored crop is mirrored there, as the models see it. A person would take the mirror image
    for a second nucleus.
    """
    jpeg, crop_um_per_px = crop_of(db, cell_id)
    (found,) = stored_cells(db, [cell_id])
    field = stored_field(db, found.field_id)
    x, y = found.cell.x, found.cell.y
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as crop:
        side, zoom = crop.width, field.um_per_px / crop_um_per_px
        left, top, right, bottom = (
            min(max(round(side / 2 + offset * zoom), 0), side)
            for offset in (-x, -y, field.width - x, field.height - y)
        )
        if (left, top, right, bottom) == (0, 0, side, side):
            return jpeg
        shown, content = Image.new("RGB", crop.size, OUTSIDE_THE_FIELD), io.BytesIO()
        shown.paste(crop.crop((left, top, right, bottom)), (left, top))
    shown.save(content, "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()
